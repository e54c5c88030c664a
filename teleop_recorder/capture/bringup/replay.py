"""What to start to replay an episode."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.config.protocol import choose

PREFIX = "/replay"


def replay_nodes(
    path: Path, segment: str | None = None, rate: float = 1, loop: bool = False
) -> list[NodeSpec]:
    episode = Episode.at(path)
    segments = episode.timeline.segments
    if not 0 < rate <= 1000:
        raise TeleopError(f"the rate should be above 0 and at most 1000, not {rate}")
    parameters = {"bag": str(episode.folder), "rate": float(rate), "loop": loop}
    if segment:
        name = choose("segment", segment, (each.name for each in segments))
        chosen = [each for each in segments if each.name == name]
        start_ns, end_ns = chosen[0].start_ns, chosen[-1].end_ns
        parameters["start_ns"] = log_time_ns(episode.marks, start_ns)
        parameters["end_ns"] = 0 if end_ns is None else log_time_ns(episode.marks, end_ns)
    if not find_spec("rosbag2_py"):
        raise TeleopError("replay needs rosbag2_py, which the ROS wheels lack: source a full ROS 2")
    module = "teleop_recorder.capture.replay"
    return [NodeSpec("replay", module=module, namespace=PREFIX, parameters=parameters, final=True)]


def log_time_ns(marks: Sequence[Mark], stamp_ns: int) -> int:
    """Under simulation time a moment's place in the bag is not its stamp; marks have both."""
    pairs = sorted((mark.stamp_ns, mark.log_ns) for mark in marks)
    for (early_ns, early_log_ns), (late_ns, late_log_ns) in pairwise(pairs):
        if early_ns <= stamp_ns < late_ns:
            passed_ns = (late_log_ns - early_log_ns) * (stamp_ns - early_ns) // (late_ns - early_ns)
            return early_log_ns + passed_ns
    return pairs[-1][1] + stamp_ns - pairs[-1][0]

"""What to start to replay an episode."""

from importlib.util import find_spec
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.config.protocol import choose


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
        # Under simulation time a mark's place in the bag is not its stamp.
        log_ns = {mark.stamp_ns: mark.log_ns for mark in episode.marks}
        start_ns, end_ns = chosen[0].start_ns, chosen[-1].end_ns or 0
        parameters |= {"start_ns": log_ns[start_ns], "end_ns": log_ns.get(end_ns, end_ns)}
    if not find_spec("rosbag2_py"):
        raise TeleopError("replay needs rosbag2_py, which the ROS wheels lack: source a full ROS 2")
    module = "teleop_recorder.capture.replay"
    return [
        NodeSpec("replay", module=module, namespace="/replay", parameters=parameters, final=True)
    ]

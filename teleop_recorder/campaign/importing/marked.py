"""What a bag holds of ours: marks and headers, by episode and on the bag's clock."""

from dataclasses import dataclass, field
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.messages import ArmsState
from teleop_recorder.bags.cdr import STRING, decode_string
from teleop_recorder.bags.foreign.survey import Survey
from teleop_recorder.campaign.episode import HEADER, MARKS
from teleop_recorder.campaign.header import EpisodeHeader, SyncSet

SECOND_NS = 10**9
SAID_TOPICS = (MARKS.topic, HEADER.topic)
ARMS_TOPIC = f"/{ArmsState.TOPIC}"
_LATEST_MARK_NS = 2 * SECOND_NS
"""A press is sent at its release, so a mark is logged up to a hold after its stamp."""
_YEAR_2000_NS = 946_684_800 * SECOND_NS


def is_simulation_time(stamp_ns: int, log_ns: int) -> bool:
    return stamp_ns < _YEAR_2000_NS <= log_ns


@dataclass
class Said:
    namespace: str = ""
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    headers: dict[str, EpisodeHeader] = field(default_factory=dict)
    shift_ns: int = 0
    """What must be added to the marks' times to put them on the bag's clock."""
    logged_in_simulation: bool = False

    @property
    def renamed(self) -> dict[str, str]:
        """Live, our topics follow a namespace; in an episode they never do."""
        ours = (*SAID_TOPICS, ARMS_TOPIC, f"/{SyncSet.TOPIC}")
        return {self.namespace + topic: topic for topic in ours}

    def on_bag_clock(self, mark: Mark) -> Mark:
        if self.logged_in_simulation:
            return mark.model_copy(update={"wall_ns": None})
        name = "stamp_ns" if mark.wall_ns is None else "wall_ns"
        return mark.model_copy(update={name: max(mark.log_ns + self.shift_ns, 0)})


def read_said(found: Survey) -> Said:
    sources = sorted(topic for topic in found.kept if topic.endswith(MARKS.topic))
    if len(sources) > 1:
        raise TeleopError(
            f"it holds the marks of several rigs ({', '.join(sources)}); "
            "keep one rig's with `ros2 bag convert`"
        )
    said = Said(sources[0].removesuffix(MARKS.topic) if sources else "")
    for _, text in _texts(found, said.namespace + HEADER.topic):
        header = EpisodeHeader.from_json(text)
        said.headers.setdefault(header.id, header)
    logged: dict[tuple[str, Any], tuple[int, Mark]] = {}
    for log_ns, text in _texts(found, said.namespace + MARKS.topic):
        mark = Mark.from_json(text)
        if is_simulation_time(mark.log_ns, log_ns):
            mark = mark.model_copy(update={"wall_ns": log_ns})
        logged.setdefault((mark.episode, mark.key), (log_ns, mark))
    for _, mark in logged.values():
        said.marks.setdefault(mark.episode, []).append(mark)
    if logged:
        _compare_clocks(said, list(logged.values()))
    return said


def _texts(found: Survey, topic: str) -> list[tuple[int, bytes]]:
    if topic in found.topics and (kind := found.topics[topic].channel.type) != STRING:
        raise TeleopError(f"its {topic} is a {kind}, and should be a {STRING}")
    return [(log_ns, decode_string(payload)) for log_ns, payload in found.kept.get(topic, ())]


def _compare_clocks(said: Said, logged: list[tuple[int, Mark]]) -> None:
    log_ns, last = logged[-1]
    if abs(log_ns - last.stamp_ns) < abs(log_ns - last.log_ns):
        said.logged_in_simulation = True
        return
    delay_ns = min(log_ns - mark.log_ns for log_ns, mark in logged)
    # Latched marks of earlier episodes are late too, but they arrive all at once.
    pairs = [(at, m.log_ns) for at, m in logged if at - m.log_ns - delay_ns < _LATEST_MARK_NS]
    arrivals_ns, presses_ns = (max(times) - min(times) for times in zip(*pairs, strict=True))
    if delay_ns < -SECOND_NS or (delay_ns > _LATEST_MARK_NS and arrivals_ns > presses_ns / 2 > 0):
        said.shift_ns = delay_ns

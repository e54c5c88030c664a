"""Which episodes a bag holds, and which of its messages belong to each."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segment_marker.errors import TeleopError
from segment_marker.machine import Script
from segment_marker.marks import Mark, Outcome, new_episode_id
from segment_marker.timeline import build_timeline
from teleop_recorder.align.clocks import SAME_CLOCK_NS, SECOND_NS
from teleop_recorder.align.recording import ARMS_TOPIC, STATIC_TOPIC, use_simulation_time
from teleop_recorder.align.timebase import set_times
from teleop_recorder.align.track import Track
from teleop_recorder.campaign.describe import describe_episode
from teleop_recorder.campaign.episode import Annotation
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.config.protocol import Protocol, choose
from teleop_recorder.importing.survey import Survey, topic_of

ROLL_NS = SECOND_NS
_OUR_ID = re.compile(r"\d{8}-\d{6}-\d{3}-\w+")


@dataclass(frozen=True)
class Request:
    protocol: Protocol
    task: str
    operator: str
    conditions: dict[str, str]
    outcome: Outcome | None


@dataclass
class Cut:
    header: EpisodeHeader
    marks: list[tuple[Mark, int]]
    """With their log times."""
    window: tuple[int, int] | None = None
    """In log time; None for the whole bag."""
    annotations: list[Annotation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def members(self, survey: Survey) -> dict[str, Any]:
        """For each topic, whether each message belongs: those in the window, and those in force."""
        roles = ("action", "policy", "info")
        standing = {topic_of(each) for each in survey.rig.streams() if each.role in roles}
        first_ns, last_ns = self.window or (0, 2**63 - 1)
        found = {}
        for topic, log_ns in survey.log_ns.items():
            found[topic] = chosen = (log_ns >= first_ns) & (log_ns <= last_ns)
            earlier = np.flatnonzero(log_ns < first_ns)
            if topic == STATIC_TOPIC:
                chosen[earlier] = True
            elif topic in (*standing, ARMS_TOPIC) or survey.bag.channels[topic].latched:
                chosen[earlier[-1:]] = True
        return found


def find_cuts(survey: Survey, request: Request) -> Iterator[Cut | str]:
    """A string says why some marks make no episode."""
    if not survey.marks:
        yield _unmarked(survey, request)
        return
    if request.outcome:
        raise TeleopError(f"{survey.bag.path} has its own marks, so --outcome cannot apply to it")
    for name, marks in survey.marks.items():
        later = [each for each in survey.annotations if each.mark.episode == name]
        if header := survey.headers.get(name):
            yield Cut(_own(header, request), marks, None, later, ["kept its own rig and labels"])
        else:
            yield _marked(survey, request, name, marks)


def _own(header: EpisodeHeader, request: Request) -> EpisodeHeader:
    # Under another name, the data would escape its operator's withdrawal of consent.
    if header.operator != request.operator:
        raise TeleopError(
            f"episode {header.id} was recorded by {header.operator}, not by {request.operator}"
        )
    if header.task not in request.protocol.tasks:
        raise TeleopError(
            f"episode {header.id} is of the task {header.task!r}: add it to the campaign"
        )
    return header


def _episode_id(wall_ns: int, digest: str) -> str:
    return f"{new_episode_id(wall_ns).rpartition('-')[0]}-{digest[:8]}"


def _describe(
    survey: Survey,
    request: Request,
    name: str,
    script: Script,
    tracks: list[Track],
    simulated: bool,
) -> tuple[EpisodeHeader, list[str]]:
    """The header, and notes on clocks. It also times `tracks`."""
    set_times(tracks)
    records = survey.records({each.stream.name: each.clock for each in tracks})
    seams = {"writer": "import"}
    header = describe_episode(
        name, survey.rig, request.protocol, script, request.operator, records, seams
    )
    notes = ["timed by its stamps, which are simulation time"] * simulated
    notes += [f"{each.stream.name}: {each.clock_note}" for each in tracks if each.clock_note]
    return header.model_copy(update={"clock": "simulation" if simulated else "system"}), notes


def _is_simulated(survey: Survey, tracks: list[Track]) -> bool:
    """Whether the steady streams share a clock that is /clock, or does not keep the log's pace."""
    stamped = [each for each in tracks if each.stream.steady and each.stream.clock == "stamp"]
    stamped = [each for each in stamped if each.stamps_ns[1:].any()]
    if survey.rig.use_sim_time or not stamped:
        return survey.rig.use_sim_time
    delays = [np.median(each.received_ns - each.stamps_ns) for each in stamped]
    if min(map(abs, delays)) <= SAME_CLOCK_NS or np.ptp(delays) > 5 * SAME_CLOCK_NS:
        return False
    longest = max(stamped, key=lambda each: len(each.stamps_ns))
    span_ns, log_span_ns = np.ptp(longest.stamps_ns[1:]), np.ptp(longest.received_ns[1:])
    return bool(survey.ticks) or abs(span_ns - log_span_ns) > max(log_span_ns / 100, 50e6)


def _unmarked(survey: Survey, request: Request) -> Cut:
    tracks, script = survey.tracks(), request.protocol.script(request.task, request.conditions)
    simulated = _is_simulated(survey, tracks)
    clock = use_simulation_time(tracks, survey.ticks) if simulated else None
    name = _episode_id(min(int(each.min()) for each in survey.log_ns.values()), survey.digest)
    header, notes = _describe(survey, request, name, script, tracks, simulated)
    # A command holds until it is replaced, so only steady streams bound the episode.
    steady = [each for each in tracks if each.stream.steady and each.stream.required] or tracks
    start_ns = max((max(int(each.times_ns.min()), 0) for each in steady), default=0)
    end_ns = min((int(each.times_ns.max()) + 1 for each in steady), default=0)
    if end_ns - start_ns <= 1:
        raise TeleopError(f"{survey.bag.path} has no time that all of the rig's streams cover")

    def mark(seq: int, at_ns: int, **fields: Any) -> tuple[Mark, int]:
        wall_ns = None
        if clock:
            after = min(int(clock.simulation_ns.searchsorted(at_ns)), len(clock.log_ns) - 1)
            wall_ns = int(clock.log_ns[after])
        made = Mark(episode=name, seq=seq, stamp_ns=at_ns, wall_ns=wall_ns, **fields)
        return made, made.log_ns

    language = {"task": script.task, "segment": script.task, "instruction": script.instruction}
    start = mark(0, start_ns, kind="start", conditions=dict(script.conditions), **language)
    end = mark(1, end_ns, kind="end", outcome=request.outcome or "success")
    return Cut(header, [start, end], notes=notes)


def _marked(
    survey: Survey, request: Request, name: str, marks: list[tuple[Mark, int]]
) -> Cut | str:
    marks = list({mark.key: (mark, log_ns) for mark, log_ns in reversed(marks)}.values())[::-1]
    start, logged_ns = next((each for each in marks if each[0].kind == "start"), (None, 0))
    if start is None:
        return f"the marks of {name} have no start: the bag began after it"
    tracks = survey.tracks()
    # A tap is published at its release, so a mark can be logged a second or two after its stamp.
    simulated = start.wall_ns is not None or abs(logged_ns - start.stamp_ns) > 3600 * SECOND_NS
    clock = use_simulation_time(tracks, survey.ticks) if simulated else None

    def log_time(at_ns: int) -> int:
        if not clock:
            return at_ns
        return int(
            clock.log_ns[min(clock.simulation_ns.searchsorted(at_ns), len(clock.log_ns) - 1)]
        )

    timeline = build_timeline(mark for mark, _ in marks)
    first_ns = log_time(start.stamp_ns)
    if (end_ns := timeline.end_ns) is None:
        # It ends where the next episode starts, or else with the data.
        others = [
            m.stamp_ns for each in survey.marks.values() for m, _ in each if m.kind == "start"
        ]
        ends = [int(each.received_ns.max()) for each in tracks if each.stream.steady]
        end_ns = min([*(at for at in others if at > start.stamp_ns), *ends], default=0)
        end_ns = max(end_ns, start.stamp_ns)
        seq = max((mark.seq + 1 for mark, _ in marks if mark.by == "recorder"), default=0)
        cut = Mark(
            episode=name, by="recorder", seq=seq, kind="cut", stamp_ns=end_ns, text="no end mark"
        )
        marks.append((cut, log_time(end_ns)))
    if not _OUR_ID.fullmatch(name):
        name = _episode_id(first_ns, hashlib.sha256((survey.digest + name).encode()).hexdigest())
    task = choose("task", start.task or request.task, request.protocol.tasks)
    script = request.protocol.script(task, request.conditions | (start.conditions or {}))
    header, notes = _describe(survey, request, name, script, tracks, simulated)
    window = first_ns - ROLL_NS, log_time(end_ns) + ROLL_NS
    renamed = [(m.model_copy(update={"episode": name}), min(at, window[1])) for m, at in marks]
    return Cut(header, renamed, window, notes=notes)

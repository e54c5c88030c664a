"""A segment marked as a grasp, in which no gripper closes."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from segment_marker.timeline import Segment
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.motion.following import fall_and_rise
from teleop_recorder.quality.motion.smoothness import smoothed
from teleop_recorder.quality.motion.traces import ArmMotion, is_gripper, rows_of, travel
from teleop_recorder.quality.subject import Subject

_GRASP = re.compile(
    r"(re)?(grasp|grab|grip|pinch|pick(up)?)(?![a-z])|close[ _-](the )?gripper", re.IGNORECASE
)
_CHECK = "labels.contradicted"
_TEXT = "segment {!r} is a grasp, but the gripper does not close in it"
_ADVICE = "Move the segment's boundaries to the grasp in `teleop review`, or mark a failure."
_LATE_NS = 10**9
_SHARE_OF_TRAVEL = 0.1
_LEAST = 0.02


def is_grasp(segment: Segment) -> bool:
    """By its first word, so that `pre_grasp` and "Move to the grasp pose" are not."""
    return bool(_GRASP.match(segment.name) or _GRASP.match(segment.instruction))


def contradicted(subject: Subject, motions: list[ArmMotion]) -> Iterator[Finding]:
    grippers = _grippers(motions)
    timeline, (start_ns, end_ns) = subject.timeline, subject.span
    streams = {stream for stream, _ in grippers}
    traces = [each for motion in motions for each in motion.traces if each.stream in streams]
    holding = False
    for segment in timeline.segments if grippers else ():
        # "Grasp it" and then "Pick it up" close the gripper once.
        was_holding, holding = holding, is_grasp(segment)
        first_ns, last_ns = max(segment.start_ns, start_ns), min(segment.end_ns or end_ns, end_ns)
        if not holding or was_holding or last_ns <= first_ns:
            continue
        if any(first_ns <= each.at_ns < last_ns + _LATE_NS for each in timeline.failures):
            continue
        if last_ns == end_ns and timeline.ended_as not in ("success", "recovered"):
            continue
        rows = rows_of((first_ns - start_ns) / 1e9, (last_ns - start_ns) / 1e9)
        if not all(each.known[rows].mean() > 0.7 for each in traces if each.known[rows].size):
            continue
        moves = np.max([_moves(values, rows) for _, values in grippers], axis=0)
        stream, span = grippers[0][0], (first_ns, last_ns)
        if moves.max() >= _SHARE_OF_TRAVEL:
            noted = {"stream": stream, "span": span, "moves": moves.round(2).tolist()}
            subject.measures["motion"]["grasps"].setdefault(segment.name, noted)
            continue
        text, advice = _TEXT.format(segment.name), _ADVICE
        if max(travel(values) for _, values in grippers) < _LEAST:
            text += ", or at any other time"
            advice = "Check that the gripper is recorded. If it missed, mark a failure."
        yield Finding(_CHECK, "warn", stream, text, *span, moves.max(), advice)


def against_peers(report: Report, peers: Sequence[Report], min_peers: int) -> Iterator[Finding]:
    """No rig says which way its gripper closes, but the task's other grasps show it."""
    others = [each.measures.get("motion", {}).get("grasps", {}) for each in peers]
    for name, own in report.measures.get("motion", {}).get("grasps", {}).items():
        known = [each[name]["moves"] for each in others if name in each]
        if len(known) < min_peers:
            continue
        usual, moves = np.quantile(known, 0.25, axis=0), np.array(own["moves"])
        closing = usual > 3 * _SHARE_OF_TRAVEL
        if closing.any() and (moves < usual / 3)[closing].all():
            closes = moves[closing].max()
            text = f"{_TEXT.format(name)}: it goes {closes:.0%} of its travel the way that "
            text += f"{len(known)} other grasps go {usual.max():.0%}"
            start_ns, end_ns = own["span"]
            yield Finding(_CHECK, "warn", own["stream"], text, start_ns, end_ns, closes, _ADVICE)


def _moves(values: Floats, rows: slice) -> tuple[float, float]:
    """Its furthest fall and rise within `rows`, as shares of its whole travel."""
    whole = max(travel(values), _LEAST / _SHARE_OF_TRAVEL)
    fall, rise = fall_and_rise(values[rows])
    return fall / whole, rise / whole


def _grippers(motions: list[ArmMotion]) -> list[tuple[str, Floats]]:
    """Each one's stream and values: as measured, or else as commanded."""
    found: dict[tuple[str, str], tuple[str, Floats]] = {}
    for motion in motions:
        for trace in motion.of("state") + motion.of("action"):
            for place, column in enumerate(trace.columns):
                if is_gripper(motion.arm, column.name) and not column.speed:
                    values = smoothed(trace.gridded[:, [place]], 0.03)
                    found.setdefault((motion.name, column.name), (trace.stream, values))
    return list(found.values())

"""The motion checks: of one episode, and against the task's other episodes."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np

from teleop_recorder.config.quality import Quality
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.motion import forces, grasp, smoothness, tracking, values
from teleop_recorder.quality.motion.judging import finding, marked_as_failure
from teleop_recorder.quality.motion.traces import (
    RATE_HZ,
    ArmMotion,
    Trace,
    arm_motions,
    camera_paths,
    grid_of,
)
from teleop_recorder.quality.stretches import stretches
from teleop_recorder.quality.subject import Subject

_VIOLENT = 8
_BY_HAND_HZ = 4
"""Stirring, wiping or shaking something on purpose is slower."""
_SHAKE_ADVICE = "Check for an oscillating controller, a noisy leader or a loose joint."
_SPREADS = 4
_LEAST = {"roughness": 1.0, "shake": 0.01, "error": 0.06}
"""Less than this is no fault, however much better the other episodes are."""


def inspect(subject: Subject) -> Iterator[Finding]:
    yield from values.not_numbers(subject)
    yield from forces.inspect(subject)
    motions = [each for each in arm_motions(subject) if each.traces]
    if not motions or len(grid_of(subject.span)) < RATE_HZ // 5:
        return
    measures = subject.measures["motion"] = _summary(subject, motions)
    # Each camera with a pose is a little arm, whose tracker can glitch or stick.
    for name, trace in camera_paths(subject).items():
        yield from _values(subject, ArmMotion(name, motions[0].arm, [trace]), 0)
    for motion in motions:
        follower = tracking.Follower(motion)
        found = _values(subject, motion, follower.lag_s)
        yield from found
        yield from values.beyond_limits(subject, motion)
        yield from _unexplained(follower.findings(subject), found)
        if follower.body:
            joint, error, seconds = follower.worst()
            if not marked_as_failure(subject, *seconds):
                text = f"{joint.column.name} is {joint.column.text(error)} from its command"
                _note(subject, "error", joint.stream, error, seconds, text)
        for trace in motion.traces:
            yield from _shaking(subject, motion, trace)
    yield from _idling(subject, motions, measures)
    yield from grasp.contradicted(subject, motions)


def compare(report: Report, peers: Sequence[Report], limits: Quality) -> Iterator[Finding]:
    """An outlier is several times the others' median, and far outside their spread too."""
    yield from grasp.against_peers(report, peers, limits.motion.min_peers)
    others = [each.measures.get("motion", {}).get("worst", {}) for each in peers]
    said = {(each.check, each.stream) for each in report.findings}
    for key, own in report.measures.get("motion", {}).get("worst", {}).items():
        kind, _, stream = key.partition(" ")
        known = [each[key]["value"] for each in others if key in each]
        if len(known) < limits.motion.min_peers or own["value"] < _LEAST[kind]:
            continue
        # A fault makes an episode rough too, and has been reported as what it is.
        if any((f"motion.{each}", stream) in said for each in ("jump", "stuck", "tracking")):
            continue
        usual = median(known)
        spread = 1.48 * median(abs(each - usual) for each in known)
        ratio = limits.motion.peer_ratio ** (0.5 if kind == "roughness" else 1)
        if own["value"] <= max(ratio * usual, usual + _SPREADS * spread):
            continue
        check = "motion.tracking" if kind == "error" else "motion.jerk"
        if (check, stream) not in said:
            said.add((check, stream))
            times = (
                f"{own['value'] / usual:.1f} times" if usual > own["value"] / 99 else "far above"
            )
            text = f"{own['text']}, {times} what is usual in {len(known)} episodes of this task"
            advice = tracking.ADVICE if kind == "error" else _SHAKE_ADVICE
            start_ns, end_ns = own["span"]
            yield Finding(check, "warn", stream, text, start_ns, end_ns, own["value"], advice)


def _values(subject: Subject, motion: ArmMotion, lag_s: float) -> list[Finding]:
    measured = motion.of("state", "pose")
    stuck = [each for trace in measured for each in values.stuck(subject, motion, trace, lag_s)]
    leaps = (each for trace in motion.traces for each in values.leaps(subject, motion, trace))
    return [*stuck, *_unexplained(leaps, stuck)]


def _unexplained(new: Iterator[Finding], found: list[Finding]) -> Iterator[Finding]:
    """Those that do not merely follow from a stuck stream, in a finding at least as grave."""
    causes = [each for each in found if each.check == "motion.stuck"]
    for each in new:
        assert each.start_ns is not None and each.end_ns is not None
        if not any(
            cause.stream == each.stream
            and cause.touches(each.start_ns, each.end_ns)
            and cause.severity in ("fail", each.severity)
            for cause in causes
        ):
            yield each


def _summary(subject: Subject, motions: list[ArmMotion]) -> dict[str, Any]:
    """What releases rank episodes by. Lengths and `shape` are in radians."""
    paths = [each.path for each in motions if each.path is not None]
    path = np.hstack(paths or [each.gridded for motion in motions for each in motion.traces])
    rough = smoothness.roughness(path)
    return {
        "roughness": None if rough is None else round(rough, 4),
        "path_length": round(float(smoothness.speeds(path).sum()) / RATE_HZ, 4),
        "duration_s": round((subject.span[1] - subject.span[0]) / 1e9, 3),
        "shape": smoothness.shape(path).round(3).tolist(),
        "worst": {},
        "grasps": {},
    }


def _note(
    subject: Subject, kind: str, stream: str, value: float, seconds: tuple[float, float], text: str
) -> None:
    """For `compare`."""
    span = [subject.span[0] + round(each * 1e9) for each in seconds]
    entry = {"value": round(value, 5), "span": span, "text": text}
    worst, key = subject.measures["motion"]["worst"], f"{kind} {stream}"
    if key not in worst or value > worst[key]["value"]:
        worst[key] = entry


def _shaking(subject: Subject, motion: ArmMotion, trace: Trace) -> Iterator[Finding]:
    if not trace.body or not trace.streamed or (trace.role == "pose" and _has_joints(motion)):
        return
    limit = subject.limits.motion.shake_rad
    # Commands as a line through them, since holding each one makes a staircase.
    grid_s = np.arange(len(trace.gridded)) / RATE_HZ
    path = np.column_stack([np.interp(grid_s, trace.at_s, trace.values[:, n]) for n in trace.body])
    levels = smoothness.shaking(path)
    level = levels.max(axis=1)

    def described(first: int, end: int) -> tuple[float, tuple[float, float], str]:
        column = trace.columns[trace.body[levels[first:end].max(axis=0).argmax()]]
        size = float(level[first:end].max())
        text = f"{column.name} shakes by {column.text(size)}"
        return size, (first / RATE_HZ, end / RATE_HZ), text

    for first, end in stretches(level > limit / 2, bridge=RATE_HZ // 4):
        size, seconds, text = described(first, end)
        if np.sum(level[first:end] > limit) >= smoothness.SHAKE_S * RATE_HZ:
            fails = np.sum(level[first:end] > _VIOLENT * limit) >= RATE_HZ
            fails = fails and (smoothness.roughness(path[first:end]) or 0) > _BY_HAND_HZ
            fails = fails and not marked_as_failure(subject, *seconds)
            stream = trace.stream
            yield finding(subject, "jerk", fails, stream, text, seconds, size, _SHAKE_ADVICE)
    peak = int(level.argmax())
    first, end = next(s for s in stretches(level >= level[peak] / 2) if s[0] <= peak < s[1])
    _note(subject, "shake", trace.stream, *described(first, end))
    if (rough := smoothness.roughness(path)) is not None:
        text = f"its motion has a roughness of {rough:.2f} Hz"
        _note(subject, "roughness", trace.stream, rough, (0, len(path) / RATE_HZ), text)


def _has_joints(motion: ArmMotion) -> bool:
    return any(each.body for each in motion.of("state"))


def _idling(
    subject: Subject, motions: list[ArmMotion], measures: dict[str, Any]
) -> Iterator[Finding]:
    """One arm may wait for the other, so it is idling only when all rest."""
    limits, traces = subject.limits.motion, [each for m in motions for each in m.traces]
    resting = np.logical_and.reduce([smoothness.resting(each.gridded) for each in traces])
    measures["idle_share"] = round(float(resting.mean()), 4)
    for first, end in stretches(resting & traces[0].known, bridge=RATE_HZ // 4):
        seconds, length_s = (first / RATE_HZ, end / RATE_HZ), (end - first) / RATE_HZ
        opens, closes = first < RATE_HZ // 4, end > len(resting) - RATE_HZ // 4
        if length_s < (limits.idle_ends_s if opens != closes else limits.idle_s):
            continue
        text, fails = f"nothing moves for {length_s:.1f} s", False
        advice = "A policy learns to wait where its teacher did. Keep moving, or record it again."
        if opens and closes:
            extent = max(float(np.ptp(each.gridded, axis=0).max()) for each in traces)
            fails = subject.timeline.ended_as == "success" and extent < 0.02
            text, advice = f"{text}, the whole episode", "Check that the arm was engaged."
        elif opens or closes:
            text += " at the start" if opens else " at the end"
            advice = "Trim it in `teleop review`, or export with --trim-idle."
        yield finding(subject, "idle", fails, traces[0].stream, text, seconds, length_s, advice)

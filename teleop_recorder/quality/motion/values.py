"""Values that cannot be right: NaN, beyond a limit, leaping, or stuck."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.motion.judging import finding, marked_as_failure
from teleop_recorder.quality.motion.steps import Standstill, jumps, never_repeats, standstills
from teleop_recorder.quality.motion.traces import WRAP_RAD, ArmMotion, Trace, rows_of, travel
from teleop_recorder.quality.stretches import stretches
from teleop_recorder.quality.subject import Subject

_TRIM = "Trim it off if it is near an end, or record the episode again."
_UNWRAP = "Its angle wraps round; have the driver unwrap it."
_SLACK_SHARE, _FAR_SHARE = 0.01, 0.1
_COMMANDED_RAD = 0.12
"""A geared servo may not answer less."""
_WITNESSED_RAD = 0.05
_STILL_RAD = 0.01
_SAME_GLITCH_S = 0.35


def not_numbers(subject: Subject) -> Iterator[Finding]:
    """Of positions only: NaN is how a driver says that it has no velocity or effort."""
    for track in subject.tracks("state", "action", "pose", "leader"):
        if not (numbers := track.numbers):
            continue
        bad = numbers.given & ~np.isfinite(numbers.values) & subject.within(track)[:, None]
        for first, end in stretches(bad.sum(axis=1) > 0, bridge=5)[:200]:
            part = bad[first:end]
            names = ", ".join(numbers.names[each] for each in np.flatnonzero(part.any(axis=0)))
            kind = "NaN" if np.isnan(numbers.values[first:end][part]).any() else "infinite"
            count = int(part.any(axis=1).sum())
            yield Finding(
                "motion.nan",
                "warn" if track.stream.role == "leader" else "fail",
                track.stream.name,
                f"{names}: {kind} in {count} message{'s' * (count > 1)}",
                track.times_ns[first:end].min(),
                track.times_ns[first:end].max() + 1,
                count,
                f"Look in the driver's log for a failed read. {_TRIM}",
            )


def beyond_limits(subject: Subject, motion: ArmMotion) -> Iterator[Finding]:
    arm, stated = motion.arm, subject.limits.motion.joint_limits
    declared = dict(arm.leader.limits) if arm.leader else {}
    if arm.cartesian:
        declared |= arm.cartesian.workspace.model_dump()
    for trace in motion.traces:
        for place, column in enumerate(trace.columns):
            name = column.name
            bounds = stated.get(f"{motion.name}.{name}") or stated.get(name) or declared.get(name)
            if not bounds:
                continue
            low, high = bounds
            values = (trace.values[:, place] - math.tau * trace.turns[:, place]) * column.unit
            beyond = np.maximum(low - values, values - high) / (high - low)
            # An arm may be parked outside its limits, and is brought in when it is engaged.
            parked = np.maximum.accumulate(np.diff(beyond, prepend=beyond[0]) > _SLACK_SHARE) == 0
            parked &= beyond <= beyond[0] + _SLACK_SHARE
            slack = _SLACK_SHARE * (5 if column.tool else 1)
            for first, end in stretches(beyond > slack, bridge=round(0.2 / trace.period_s))[:200]:
                worst = first + int(beyond[first:end].argmax())
                text = f"{name} reaches {values[worst]:.4g}, outside [{low:g}, {high:g}]"
                seconds = trace.at_s[first], trace.at_s[end - 1] + trace.period_s
                fails = beyond[worst] > _FAR_SHARE and not (column.tool or parked[worst])
                # A joint that is never inside says more about the limits than about the episode.
                fails = fails and beyond.min() <= 0 and not marked_as_failure(subject, *seconds)
                advice = "Check the joint's zero and units, and that the limits are the arm's."
                value = float(values[worst])
                yield finding(subject, "limits", fails, trace.stream, text, seconds, value, advice)


def stuck(subject: Subject, motion: ArmMotion, trace: Trace, lag_s: float) -> Iterator[Finding]:
    """A state or a pose that repeats itself to the bit while the arm moves."""
    limits = subject.limits.motion
    if not trace.body:
        return
    found = standstills(trace.at_s, trace.values, limits.stuck_s / 2)
    noisy = bool(found) and never_repeats(trace.values, found)
    for each in found:
        seconds = trace.at_s[each.first + 1], trace.at_s[each.last] + trace.period_s
        length_s = seconds[1] - seconds[0]
        evidence = _moved_meanwhile(motion, trace, each, lag_s, noisy)
        leaps = each.leap > limits.jump_rad / 2 and each.entry > 0
        if not evidence and leaps and (noisy or not _commanded_to_leap(motion, seconds[1])):
            evidence = " and then leaps"
        long = length_s > limits.stuck_s
        if not evidence and not (noisy and long):
            continue
        # An arm that has hit something and stopped is recorded truly.
        stopped = not leaps and not noisy and marked_as_failure(subject, *seconds)
        fails = bool(evidence) and long and not stopped
        text = f"it repeats the same values for {length_s:.2f} s{evidence}"
        advice = f"Check the arm's cable, power and driver, or the tracker. {_TRIM}"
        yield finding(subject, "stuck", fails, trace.stream, text, seconds, length_s, advice)


def leaps(subject: Subject, motion: ArmMotion, trace: Trace) -> Iterator[Finding]:
    limits = subject.limits.motion
    for place in trace.body if trace.streamed else ():
        column, values = trace.columns[place], trace.values[:, place]
        yield from _wraps(subject, trace, place)
        for jump in jumps(trace.at_s, values, trace.period_s, limits.jump_rad):
            seconds = trace.at_s[jump.before], trace.at_s[jump.before + 1] + trace.period_s
            text = f"{column.name} jumps by {column.text(jump.size)} between two messages"
            advice = f"Check the encoder, the tracker or the leader for a glitch. {_TRIM}"
            fails = jump.size > limits.jump_fail_rad
            if abs(jump.size - math.tau) < WRAP_RAD:
                fails, advice = False, _UNWRAP
            elif trace.role == "action":
                # A step that the arm carries out is what happened; one taken back is a glitch.
                fails = fails and _comes_back(trace.at_s, values, jump.before)
            value = jump.size * column.unit
            yield finding(subject, "jump", fails, trace.stream, text, seconds, value, advice)


def _wraps(subject: Subject, trace: Trace, place: int) -> Iterator[Finding]:
    """The rows are true, but leap by a full turn."""
    text = f"{trace.columns[place].name} jumps by a full turn between two messages"
    wraps = np.diff(trace.turns[:, place]) != 0
    for first, last in stretches(wraps, bridge=round(1 / trace.period_s))[:200]:
        seconds = trace.at_s[first], trace.at_s[last] + trace.period_s
        yield finding(subject, "jump", False, trace.stream, text, seconds, math.tau, _UNWRAP)


def _comes_back(at_s: Floats, values: NDArray[np.floating], before: int) -> bool:
    step, soon = values[before + 1] - values[before], at_s[before] + _SAME_GLITCH_S
    later = np.diff(values[before + 1 : at_s.searchsorted(soon) + 1])
    return bool((later * np.sign(step) < -0.6 * abs(step)).any())


def _moved_meanwhile(
    motion: ArmMotion, trace: Trace, still: Standstill, lag_s: float, noisy: bool
) -> str:
    first_s, last_s = trace.at_s[still.first], trace.at_s[still.last]
    names = {trace.columns[place].name for place in trace.body}
    for other in motion.traces:
        if other.role == "action" and other.streamed:
            rows = rows_of(first_s - max(lag_s - 0.1, 0), last_s - max(lag_s, 0.05))
            places = [n for n in other.body if other.columns[n].name in names]
            least = _WITNESSED_RAD if noisy else _COMMANDED_RAD
        elif {other.role, trace.role} == {"state", "pose"}:
            rows, places, least = rows_of(first_s, last_s), other.body, _WITNESSED_RAD
            if other.role == "pose":
                # Joints that come in other messages may be what moves it.
                rest = (each for each in motion.of("state") if each is not trace)
                tells = all(travel(each.gridded[rows, each.body]) < _STILL_RAD for each in rest)
            else:
                # Some joints, such as a head's, do not move the tool.
                tells = noisy or bool(still.leap)
            places = places if tells else []
        else:
            continue
        if travel(other.gridded[rows][other.known[rows]][:, places]) > least:
            return f" while {other.stream} moves"
    return ""


def _commanded_to_leap(motion: ArmMotion, at_s: float) -> bool:
    """The commands were at rest until then, so the arm was too."""
    rows = rows_of(at_s - 0.4, at_s - 0.15)
    commands = [each.gridded[rows][:, each.body] for each in motion.of("action") if each.body]
    return bool(commands) and max(map(travel, commands)) < 0.005

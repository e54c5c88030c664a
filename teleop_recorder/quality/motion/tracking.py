"""The follower against its commands."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.motion import following
from teleop_recorder.quality.motion.judging import finding, marked_as_failure
from teleop_recorder.quality.motion.smoothness import roughness, smoothed
from teleop_recorder.quality.motion.traces import (
    RATE_HZ,
    WRAP_RAD,
    ArmMotion,
    Column,
    Trace,
    rows_of,
    travel,
)
from teleop_recorder.quality.stretches import Stretch, stretches
from teleop_recorder.quality.subject import Subject

_LASTS_S, _FAILS_S = 0.3, 0.5
_ANSWERS_S = 1.5
"""A slow joint may take this long to answer a command."""
_GOAL_RAD = 0.4
_LIKE_SPEED = 0.8
_LEAST_STROKE = 0.2
_FLICKER_HZ = 4
_NUDGE_RAD = 0.03
"""Or metres. A shut gripper gives less than this when it pushes something."""
_LOST_ADVICE = "Check that every command is on this topic, and that none is lost on the way."
ADVICE = (
    "Check the follower's power, gains and load. If it was blocked, mark a failure there. "
    "If the joint is a gripper, list it in the arm's `grippers`."
)


@dataclass(frozen=True)
class Joint:
    """On the grid."""

    stream: str
    column: Column
    command: Floats
    state: Floats
    known: Flags
    action: Trace


class Follower:
    def __init__(self, motion: ArmMotion) -> None:
        self._driven = motion.arm.driven
        joints = list(_joints(motion))
        self.body = [each for each in joints if each.column.position]
        self._others = [each for each in joints if not each.column.position]
        self.lag_s, self.errors = 0.0, np.zeros((0, 0))
        if self.body:
            commands = np.column_stack([each.command for each in self.body])
            states = np.column_stack([each.state for each in self.body])
            self.lag_s = following.lag_s(commands, states)
            known = np.column_stack([each.known for each in self.body])
            known &= ~following.on_the_way(commands, states, _GOAL_RAD)[:, None]
            errors = following.errors(commands, states, self.lag_s) * known
            self.errors = following.sustained(errors, _LASTS_S)

    def worst(self) -> tuple[Joint, float, tuple[float, float]]:
        """The largest lasting error, and when it is at least half that."""
        row, place = np.unravel_index(self.errors.argmax(), self.errors.shape)
        error = self.errors[:, place]
        first, end = next(s for s in stretches(error >= error[row] / 2) if s[0] <= row < s[1])
        return self.body[place], float(error[row]), (first / RATE_HZ, end / RATE_HZ)

    def findings(self, subject: Subject) -> Iterator[Finding]:
        for joint, error in zip(self.body, self.errors.T, strict=True):
            yield from list(self._astray(subject, joint, error)) or self._seized(subject, joint)
        for joint in self._others:
            yield from _dead_gripper(subject, joint)
            if not joint.column.tool:
                yield from _stale_speed(subject, joint)
            elif not joint.column.speed:
                radian = self.body[0].column.unit if self.body else 1
                yield from _unasked_gripper(subject, joint, radian)
        if not -0.1 < self.lag_s <= subject.limits.motion.lag_s:
            lag_ms, whole = self.lag_s * 1000, (0, len(self.errors) / RATE_HZ)
            text = f"it trails its commands by {lag_ms:.0f} ms"
            advice = "Check the controller's gains, filters and speed limits."
            if lag_ms < 0:
                text = f"it moves {-lag_ms:.0f} ms before its commands"
                advice = "Check both clocks, and that `state` and `action` are not swapped."
            stream = self.body[0].stream
            yield finding(subject, "tracking", False, stream, text, whole, lag_ms, advice)

    def _astray(self, subject: Subject, joint: Joint, error: Floats) -> Iterator[Finding]:
        limit, column = subject.limits.motion.tracking_rad, joint.column
        # Commands that a joint never keeps to may be speeds, or in other units.
        keeps_to = np.mean(error < limit / 3) > 0.4
        like_speed = _likeness_to_speed(joint)
        comparable = self._driven or (keeps_to and abs(like_speed) < _LIKE_SPEED)
        mirrored = like_speed < -_LIKE_SPEED
        if not (comparable or mirrored) and (frozen := list(_frozen_commands(subject, joint))):
            yield from frozen
            return
        for first, end in stretches(error > limit / 2):
            if (worst := float(error[first:end].max())) <= limit:
                continue
            seconds, asked = (first / RATE_HZ, end / RATE_HZ), travel(joint.command[first:end])
            if silence := _uncommanded(joint, first, end, limit / 2):
                yield _no_commands(subject, joint, silence)
                continue
            dead = asked > limit and travel(joint.state[first:end]) < 0.05 * asked
            far = int(np.sum(error[first:end] > (1 if dead else 2) * limit)) >= _FAILS_S * RATE_HZ
            fails = far and (comparable or dead) and not marked_as_failure(subject, *seconds)
            text = f"{column.name} is up to {column.text(worst)} from its command"
            text += ", and does not move" * dead
            advice = ADVICE
            if not comparable and not dead:
                advice = "Check that `state` and `action` agree in joint order, sign and units."
            value = worst * column.unit
            yield finding(subject, "tracking", fails, joint.stream, text, seconds, value, advice)

    def _seized(self, subject: Subject, joint: Joint) -> Iterator[Finding]:
        """One joint stands quite still, though its command never strays far enough to count."""
        lag = round(max(self.lag_s, 0.1) * RATE_HZ)
        for first, end in _standstills(joint, _FAILS_S):
            asked = travel(joint.command[first : max(end - lag, first)])
            if asked > 0.6 * subject.limits.motion.tracking_rad:
                yield _not_moving(subject, joint, (first, end), may_fail=False)


def _joints(motion: ArmMotion) -> Iterator[Joint]:
    measured = motion.of("state", "pose") if motion.arm.cartesian else motion.of("state")
    states = {c.name: (each, n) for each in measured for n, c in enumerate(each.columns)}
    for action in motion.of("action"):
        for source, column in enumerate(action.columns):
            # Of a pose target, the position is compared: a quaternion has two signs.
            if column.name in states and column.name not in ("qx", "qy", "qz", "qw"):
                state, place = states[column.name]
                if state.columns[place].speed != column.speed:
                    continue
                asked, got = action.gridded[:, source], state.gridded[:, place]
                got = _on_same_turn(got, asked) if column.may_wrap else got
                yield Joint(state.stream, column, asked, got, action.known & state.known, action)


def _on_same_turn(state: Floats, command: Floats) -> Floats:
    """Each was unwrapped from its own first value, and those may lie on either side of a wrap."""
    apart = float(np.median(command - state))
    turns = math.tau * round(apart / math.tau)
    return state + turns if abs(apart - turns) < WRAP_RAD else state


def _uncommanded(joint: Joint, first: int, end: int, least: float) -> tuple[float, float] | None:
    """The pause in a stream of commands, if the joint leaves the last one behind during it."""
    at_s = np.append(joint.action.at_s, len(joint.state) / RATE_HZ)
    after = int(at_s.searchsorted((first + end) / 2 / RATE_HZ))
    if not joint.action.streamed or not 0 < after < len(at_s):
        return None
    since_s, until_s = max(at_s[after - 1], 0), at_s[after]
    apart = np.abs(joint.state - joint.command)[rows_of(since_s, until_s)]
    strays = until_s - since_s > _LASTS_S and apart.size and apart.max() > apart[0] + least
    return (since_s, until_s) if strays else None


def _likeness_to_speed(joint: Joint) -> float:
    """The commands' correlation with it, since a joint at zero keeps to its speeds too."""
    if len(joint.state) < 2:
        return 0
    speed = np.gradient(smoothed(joint.state[:, None], 0.06)[:, 0])
    asked, got = joint.command - joint.command.mean(), speed - speed.mean()
    return float(asked @ got / max(np.linalg.norm(asked) * np.linalg.norm(got), 1e-12))


def _stale_speed(subject: Subject, joint: Joint) -> Iterator[Finding]:
    """A base stops when its commands do, while the rows keep the last one."""
    limit = subject.limits.motion.tracking_rad
    apart = (np.abs(joint.state - joint.command) > limit) & joint.known
    for first, end in stretches(apart, least=round(_LASTS_S * RATE_HZ)):
        if silence := _uncommanded(joint, first, end, limit / 2):
            yield _no_commands(subject, joint, silence)


def _no_commands(subject: Subject, joint: Joint, seconds: tuple[float, float]) -> Finding:
    """The rows would say "stay" while the arm moves."""
    length_s, stream = seconds[1] - seconds[0], joint.action.stream
    text = f"no command for {length_s:.2f} s, while the arm moves away from the last"
    fails = length_s > _FAILS_S and not marked_as_failure(subject, *seconds)
    return finding(subject, "tracking", fails, stream, text, seconds, length_s, _LOST_ADVICE)


def _frozen_commands(subject: Subject, joint: Joint) -> Iterator[Finding]:
    """An unchanged position would keep the joint still, and a speed would take it one way."""
    for run, settled in _unchanged_commands(joint) if joint.action.streamed else ():
        command, (fall, rise) = joint.command[run[0]], following.fall_and_rise(settled)
        if max(fall * (command >= 0), rise * (command <= 0)) > subject.limits.motion.tracking_rad:
            yield _moves_unasked(subject, joint, run, may_fail=True)


def _unasked_gripper(subject: Subject, joint: Joint, radian: float) -> Iterator[Finding]:
    """An object that gives or slips lets a gripper go one way only. `radian` is the arm's unit."""
    least = max(travel(joint.state) / 2, _LEAST_STROKE)
    for run, settled in _unchanged_commands(joint):
        if (stroke := min(following.fall_and_rise(settled))) > least:
            # One that rests near zero has no scale, so its noise looks like a whole stroke.
            smooth = (roughness(settled[:, None]) or _FLICKER_HZ) < _FLICKER_HZ
            wide = stroke * joint.column.unit > _NUDGE_RAD * radian
            yield _moves_unasked(subject, joint, run, may_fail=smooth and wide)


def _unchanged_commands(joint: Joint) -> Iterator[tuple[Stretch, Floats]]:
    """Each run, with its states from when the joint has had time to answer."""
    wait = round(_ANSWERS_S * RATE_HZ)
    for first, end in stretches((np.diff(joint.command) == 0) & joint.known[1:], least=wait + 1):
        yield (first, end), joint.state[first + wait : end]


def _moves_unasked(subject: Subject, joint: Joint, run: Stretch, may_fail: bool) -> Finding:
    seconds, length_s = (run[0] / RATE_HZ, run[1] / RATE_HZ), (run[1] - run[0]) / RATE_HZ
    text = f"{joint.column.name} moves while its command stays the same for {length_s:.1f} s"
    fails, stream = may_fail and not marked_as_failure(subject, *seconds), joint.action.stream
    return finding(subject, "tracking", fails, stream, text, seconds, length_s, _LOST_ADVICE)


def _dead_gripper(subject: Subject, joint: Joint) -> Iterator[Finding]:
    """An object stops a gripper on one side only, so it must answer commands on the other."""
    if (whole := travel(joint.command)) < _LEAST_STROKE:
        return
    for first, end in _standstills(joint, _ANSWERS_S):
        asked = joint.command[first : end + 1 - round(_ANSWERS_S * RATE_HZ)] - joint.state[first]
        both_ways = min(asked.max(), -asked.min()) > 0.2 * whole
        if both_ways or (end - first > 0.95 * len(joint.state) and travel(asked) > 0.5):
            yield _not_moving(subject, joint, (first, end), may_fail=True)


def _standstills(joint: Joint, least_s: float) -> list[Stretch]:
    still = (np.abs(np.diff(joint.state)) < 1e-6) & joint.known[1:]
    return stretches(still, least=round(least_s * RATE_HZ))


def _not_moving(subject: Subject, joint: Joint, run: Stretch, may_fail: bool) -> Finding:
    seconds, length_s = (run[0] / RATE_HZ, run[1] / RATE_HZ), (run[1] - run[0]) / RATE_HZ
    text = f"{joint.column.name} does not move for {length_s:.1f} s while its command does"
    advice = "Check its motor and its overload protection. If it was blocked, mark a failure."
    fails = may_fail and not marked_as_failure(subject, *seconds)
    return finding(subject, "stuck", fails, joint.stream, text, seconds, length_s, advice)

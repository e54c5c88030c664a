"""An episode's joints, poses and commands on one scale, whatever their units and rates.

Values are in radians or what stands for them: see `units_per_radian`, `REACH_M` and `_tool_unit`.
Times are seconds from the start of the time that is judged.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.align.result import AlignmentError, Flags
from teleop_recorder.align.sampling import Floats, without_flips
from teleop_recorder.align.series import Series, split
from teleop_recorder.align.track import Track
from teleop_recorder.config.arm import Arm
from teleop_recorder.config.leader import named_like_gripper
from teleop_recorder.config.streams import Part
from teleop_recorder.quality.subject import Subject

RATE_HZ = 50
REACH_M = 0.4
"""About how far a radian moves an arm's tool."""
WRAP_RAD = 0.2
"""A step this near to a full turn is an angle that wraps."""
_LARGEST = 1e9
_DENSE_S = 0.15
_SMALLEST_GRIPPER = 0.04
_SPEED_FIELD = re.compile(r"(^|\.)(twist|linear|angular|velocity)\b")
_SPEED_NAME = re.compile(r"screwdriver|[._]vel$", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    name: str
    unit: float
    """How many of its own units make 1."""
    unit_name: str
    tool: bool = False
    """A gripper or the like, which may snap open or be blocked."""
    speed: bool = False
    """It may step, and stays the same while its joint moves."""

    @property
    def position(self) -> bool:
        return not self.tool and not self.speed

    @property
    def may_wrap(self) -> bool:
        """Export blends across a wrap in any other unit, which makes up values."""
        return self.position and self.unit in (1, math.degrees(1))

    def text(self, amount: float) -> str:
        own = amount * (1 if self.unit_name == "rad" else self.unit)
        return f"{own:.3g} {self.unit_name}"


@dataclass
class Trace:
    """The finite messages of a stream that hold the same joints."""

    stream: str
    role: str
    columns: list[Column]
    at_s: Floats
    values: NDArray[np.floating[Any]]
    """Shape (messages, columns). Angles are unwrapped."""
    turns: NDArray[np.int32]
    """How many were added to each value to unwrap it."""
    period_s: float
    gridded: Floats
    """Shape (grid, columns): interpolated, or of commands, the one in force."""
    known: Flags
    """Where the grid is not in a gap."""
    streamed: bool = True
    """False for commands that are goals, which may lie far apart."""

    @property
    def body(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.position]


@dataclass
class ArmMotion:
    name: str
    arm: Arm
    traces: list[Trace]

    def of(self, *roles: str) -> list[Trace]:
        return [each for each in self.traces if each.role in roles]

    @cached_property
    def path(self) -> Floats | None:
        """Shape (grid, columns): its joints without the gripper, or else its pose."""
        for role in ("state", "pose"):
            parts = [each.gridded[:, [not c.tool for c in each.columns]] for each in self.of(role)]
            if any(each.shape[1] for each in parts):
                return np.hstack(parts)
        return None


def units_per_radian(sizes: list[float], units: str | None) -> float:
    """From each joint's largest value: it may be in degrees, percent or encoder ticks."""
    size = median_high(sizes or [0])
    if size > 400:
        return max(size / math.pi, 4096 / math.tau)
    # The first unit that is named, leaving out what is said of a gripper.
    clauses = [
        each for each in re.split(r"[;,(]| and ", units or "") if not named_like_gripper(each)
    ]
    named = re.search(r"\brad|(deg|percent|%)", " ".join(clauses), re.IGNORECASE)
    stated = named and named[1]
    return math.degrees(1) if stated or size > 7.5 else 1


def is_gripper(arm: Arm | None, joint: str) -> bool:
    return arm.is_gripper(joint) if arm else named_like_gripper(joint)


def grid_of(span: tuple[int, int]) -> NDArray[np.int64]:
    return np.arange(*span, 10**9 // RATE_HZ)


def rows_of(first_s: float, last_s: float) -> slice:
    """The part of the grid between two times."""
    return slice(max(math.ceil(first_s * RATE_HZ), 0), max(math.floor(last_s * RATE_HZ) + 1, 0))


def travel(values: Floats | None) -> float:
    """The range of the column that moves most."""
    return float(np.ptp(values, axis=0).max()) if values is not None and values.size else 0.0


def arm_motions(subject: Subject) -> list[ArmMotion]:
    arms, tracks = subject.rig.arms, list(subject.tracks("state", "action", "pose"))
    own = {name: [t for t in tracks if t.stream.name.partition(".")[0] == name] for name in arms}
    sizes = {name: _sizes(arm, own[name]) for name, arm in arms.items()}
    motions = []
    for name, arm in arms.items():
        # An arm that rests near zero does not show its units, but its twin may.
        twins = [n for n, a in arms.items() if (a.joints, a.units) == (arm.joints, arm.units)]
        radian = max(_radian(arms[n], sizes[n]) for n in twins)
        measured, asked = (_columns(arm, e, sizes[name], radian) for e in (arm.state, arm.action))
        parts = [series for track in own[name] for series in _series(track, subject.span)]
        traces = [
            trace_of(e, asked if e.track.is_command else measured, subject.span) for e in parts
        ]
        motions.append(ArmMotion(name, arm, [each for each in traces if each]))
    return motions


def camera_paths(subject: Subject) -> dict[str, Trace]:
    """By camera, of those that have a pose."""
    found = {}
    for name in subject.rig.cameras:
        if track := subject.recording.tracks.get(f"{name}.pose"):
            for series in _series(track, subject.span):
                if trace := trace_of(series, {}, subject.span):
                    found[name] = trace
    return found


def trace_of(series: Series, joints: dict[str, Column], span: tuple[int, int]) -> Trace | None:
    track, times_ns, names = series.track, series.ticks.times_ns, series.names
    assert track.numbers
    posed = track.stream.role == "pose"
    columns = [_pose_column(n) if posed or n not in joints else joints[n] for n in names]
    first, last = max(times_ns.searchsorted(span[0]) - 1, 0), times_ns.searchsorted(span[1]) + 1
    values: NDArray[Any] = np.empty((len(times_ns[first:last]), len(names)), np.float32)
    for place, source in enumerate(series.columns):
        raw = track.numbers.values[series.messages[first:last], source]
        values[:, place] = _scaled(raw, columns[place].unit)
    at_s = (times_ns[first:last] - span[0]) / 1e9
    if not (finite := np.isfinite(values).all(axis=1)).all():
        at_s, values = at_s[finite], values[finite]
    if not len(at_s):
        return None
    turns = _turns(values, columns)
    values = without_flips(values + np.float32(math.tau) * turns.astype(np.float32), names)

    grid_ns = grid_of(span)
    grid_s, period_s = (grid_ns - span[0]) / 1e9, series.ticks.period_ns / 1e9
    streamed = not track.is_command or (period_s < _DENSE_S and not track.numbers.plans)
    gridded = np.column_stack([np.interp(grid_s, at_s, each) for each in values.T])
    if track.is_command:
        picks = series.pick(grid_ns, None)
        held = _scaled(series.values(picks), np.array([each.unit for each in columns]))
        known = ~picks.held & np.isfinite(held).all(axis=1)
        gridded[known] = held[known]
        gridded = without_flips(gridded + math.tau * _turns(gridded, columns), names)
    else:
        edges = np.concatenate([[-np.inf], at_s, [np.inf]])
        known = np.diff(edges)[at_s.searchsorted(grid_s, "right")] <= series.ticks.gap_ns / 1e9
    stream = track.stream
    return Trace(
        stream.name, stream.role, columns, at_s, values, turns, period_s, gridded, known, streamed
    )


def _turns(values: NDArray[Any], columns: list[Column]) -> NDArray[np.int32]:
    steps = np.diff(values, axis=0, prepend=values[:1])
    wraps = (abs(abs(steps) - math.tau) < WRAP_RAD) & [each.may_wrap for each in columns]
    return np.cumsum(-np.sign(steps) * wraps, axis=0, dtype=np.int32)


def _series(track: Track, span: tuple[int, int]) -> list[Series]:
    try:
        return [each for each in split(track, span) if each.columns and len(each.messages)]
    except AlignmentError:
        # Its time jumps or it cannot be read, which other checks report.
        return []


def _scaled(values: Floats, unit: Any) -> Floats:
    return np.where(np.isfinite(values), values.clip(-_LARGEST, _LARGEST) / unit, np.nan)


def _pose_column(name: str) -> Column:
    return Column(name, 0.5, "rad") if name.startswith("q") else Column(name, REACH_M, "m")


def _sizes(arm: Arm, tracks: list[Track]) -> dict[str, float]:
    sizes: dict[str, float] = {}
    # What was measured sets the scale; the commands do for joints that have no state.
    for track in sorted(tracks, key=lambda each: each.is_command):
        if track.numbers and track.stream.role != "pose":
            for name, values in zip(track.numbers.names, track.numbers.values.T, strict=True):
                some = np.abs(values[np.isfinite(values)][:: max(len(values) // 2000, 1)])
                if len(some) and (name in arm.joints or not arm.cartesian):
                    size = min(float(np.quantile(some, 0.9)), _LARGEST)
                    if is_gripper(arm, name):
                        size = max(size, sizes.pop(name, 0))
                    sizes.setdefault(name, size)
    if arm.leader:
        sizes |= {name: (high - low) / 2 for name, (low, high) in arm.leader.limits.items()}
    return sizes


def _radian(arm: Arm, sizes: dict[str, float]) -> float:
    body = [name for name in arm.joints if name in sizes and not arm.is_gripper(name)]
    return units_per_radian([sizes[name] for name in body], arm.units)


def _columns(
    arm: Arm, parts: Sequence[Part], sizes: dict[str, float], radian: float
) -> dict[str, Column]:
    joint = radian, "rad" if radian == 1 and not arm.units else "units"
    return {
        name: Column(name, *joint, speed=_is_speed(parts, name))
        if name in arm.joints and not arm.is_gripper(name)
        else Column(name, _tool_unit(size), "units", tool=True, speed=_is_speed(parts, name))
        for name, size in sizes.items()
    }


def _is_speed(parts: Sequence[Part], joint: str) -> bool:
    fields = (part.field for part in parts if joint in (part.joints or ()))
    return bool(_SPEED_NAME.search(joint)) or any(_SPEED_FIELD.search(f or "") for f in fields)


def _tool_unit(size: float) -> float:
    """A gripper's whole opening counts as about a radian."""
    return max(size, _SMALLEST_GRIPPER)

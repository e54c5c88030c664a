"""One stream's messages as named columns of numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.bags.columns import Decoder, Group, Layout
from teleop_recorder.bags.joints import read_points, read_pose
from teleop_recorder.bags.scan import Batch, Ints
from teleop_recorder.config.streams import Part

Floats = NDArray[np.float64]
Plan = tuple[Ints, Floats]
"""A trajectory: each point's time from its start, and its values as (points, names)."""

MAX_SENSOR_NUMBERS = 2048
_NOT_MEASURED = re.compile(r"(^|\.)(header|layout|stamp)\.|covariance\.")

SETPOINT_NS = 250_000_000
"""A first point that is due within this is a streamed target, and not the end of a slow move."""


@dataclass
class Numbers:
    """Arrays are (messages, names)."""

    names: tuple[str, ...]
    values: Floats
    given: NDArray[np.bool_]
    """False where a message does not have that name."""
    velocities: Floats | None = None
    efforts: NDArray[np.float32] | None = None
    """As published. They are only looked at, so half the width will do."""
    plans: dict[int, Plan] = field(default_factory=dict)
    """By message, for trajectories that are more than a setpoint; `values` has their last."""
    discrete: frozenset[str] = frozenset()
    """Integers and truth values, which are never interpolated."""
    is_trajectory: bool = False
    offered: tuple[str, ...] = ()
    """Every joint that the messages name, wanted or not."""


class NumberReader:
    """`problems` are by message number; such a message gives no values."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.problems: dict[int, str] = {}
        self._count = 0
        self._decoder = Decoder()
        self._places = {name: place for place, name in enumerate(names)}
        none = (0, len(names))
        self._found = Numbers((), np.empty(none), np.empty(none, bool))

    def add(self, batch: Batch) -> None:
        self._make_room(self._count + len(batch.starts))
        for group in self._decoder.groups(batch):
            try:
                if not group.layout:
                    raise TeleopError(group.problem)
                self._read(group, group.layout, group.members + self._count)
            except TeleopError as error:
                self.problems |= dict.fromkeys((group.members + self._count).tolist(), str(error))
                if self._hopeless():
                    break
        self._count += len(batch.starts)

    def finish(self) -> Numbers:
        self._found.names = tuple(self._places)
        return self._found

    def _make_room(self, rows: int) -> None:
        found, shape = self._found, (rows, len(self._places))
        found.values = _grown(found.values, shape, np.nan)
        found.given = _grown(found.given, shape, False)
        if found.velocities is not None:
            found.velocities = _grown(found.velocities, shape, np.nan)
        if found.efforts is not None:
            found.efforts = _grown(found.efforts, shape, np.nan)

    def _keep(self, members: Ints, places: list[int], values: Floats) -> None:
        cells = members[:, None], np.array(places, int)
        self._found.values[cells], self._found.given[cells] = values, True

    def _hopeless(self) -> bool:
        return False

    def _read(self, group: Group, layout: Layout, members: Ints) -> None:
        raise NotImplementedError


def _grown(table: NDArray[Any], shape: tuple[int, int], blank: float) -> NDArray[Any]:
    """Lengthened in place, so that a long stream is never held twice. Nothing may view `table`."""
    rows, columns = table.shape
    if shape[1] > columns:
        table = np.hstack([table, np.full((rows, shape[1] - columns), blank, table.dtype)])
    table.resize(shape, refcheck=False)
    table[rows:] = blank
    return table


class JointReader(NumberReader):
    def __init__(self, parts: Sequence[tuple[Part, Sequence[str]]]) -> None:
        super().__init__(list(dict.fromkeys(name for _, joints in parts for name in joints)))
        self._parts = parts

    def _read(self, group: Group, layout: Layout, members: Ints) -> None:
        shape, found = layout.shape, self._found
        named = getattr(shape, "joint_names", None) or getattr(shape, "name", None)
        if isinstance(named, list):
            found.offered = tuple(dict.fromkeys([*found.offered, *named]))[:200]
        for part, joints in self._parts:
            # A layout's numbers are column numbers, so reading it as a message finds the columns.
            plain = part.model_copy(update={"scale": 1, "offset": 0})
            points = [
                {name: int(column) for name, column in point.items()}
                for _, point in read_points(shape, plain, joints)
            ]
            if not points or not points[-1]:
                continue
            places = [self._places[name] for name in points[-1]]
            values = [group.numbers([*each.values()]) * part.scale + part.offset for each in points]
            self._keep(members, places, values[-1])
            if part.field:
                continue
            if hasattr(shape, "points"):
                found.is_trajectory = True
                self._keep_plans(group, shape, members, places, np.stack(values, axis=1))
            if (speeds := _beside(group, shape, "velocity", points[0])) is not None:
                if found.velocities is None:
                    found.velocities = np.full(found.values.shape, np.nan)
                found.velocities[members[:, None], places] = speeds * part.scale
            if (efforts := _beside(group, shape, "effort", points[0])) is not None:
                if found.efforts is None:
                    found.efforts = np.full(found.values.shape, np.nan, np.float32)
                with np.errstate(over="ignore"):
                    found.efforts[members[:, None], places] = efforts

    def _keep_plans(
        self, group: Group, shape: Any, members: Ints, places: list[int], values: Floats
    ) -> None:
        times = [point.time_from_start for point in shape.points if point.positions]
        offsets_ns = group.numbers([each.sec for each in times]).astype(np.int64) * 10**9
        offsets_ns += group.numbers([each.nanosec for each in times]).astype(np.int64)
        moves = (offsets_ns[:, 0] > SETPOINT_NS) | (len(times) > 1)
        planned = members[moves].tolist(), offsets_ns[moves], values[moves]
        for number, offsets, points in zip(*planned, strict=True):
            if (np.diff(offsets) < 0).any():
                self.problems[number] = "a trajectory's times go backwards"
            empty = offsets, np.full((len(offsets), len(self._places)), np.nan)
            self._found.plans.setdefault(number, empty)[1][:, places] = points


def _beside(group: Group, shape: Any, name: str, positions: dict[str, int]) -> Floats | None:
    """A JointState's other array, for the joints whose `positions` are in those columns."""
    if len(getattr(shape, name, ())) != len(getattr(shape, "position", [0])):
        return None
    step = getattr(shape, name)[0] - shape.position[0]
    return group.numbers([column + step for column in positions.values()])


class FieldReader(NumberReader):
    """Whichever numbers `choose` names in each layout."""

    def __init__(self, choose: Callable[[Layout], dict[str, int]]) -> None:
        super().__init__()
        self._choose = choose

    def _hopeless(self) -> bool:
        """Point clouds and the like are not worth a try for each message."""
        return not self._places

    def _read(self, group: Group, layout: Layout, members: Ints) -> None:
        columns = self._choose(layout)
        if len(columns.keys() | self._places.keys()) > MAX_SENSOR_NUMBERS:
            raise TeleopError(f"it has more than {MAX_SENSOR_NUMBERS} numbers")
        places = [self._places.setdefault(name, len(self._places)) for name in columns]
        self._found.discrete |= {n for n, each in columns.items() if layout.kinds[each].kind != "f"}
        self._make_room(len(self._found.values))
        self._keep(members, places, group.numbers([*columns.values()]))


def pose_columns(layout: Layout) -> dict[str, int]:
    if not (pose := read_pose(layout.shape)):
        raise TeleopError(f"a {type(layout.shape).__name__} is not a pose")
    return {name: int(column) for name, column in pose.items()}


def sensor_columns(layout: Layout) -> dict[str, int]:
    """Every measured number by its dotted path; a JointState's as `effort.JOINT`."""
    columns = {name: n for n, name in enumerate(layout.names) if not _NOT_MEASURED.search(name)}
    joints = getattr(layout.shape, "name", None)
    for kind, array in vars(layout.shape).items():
        if isinstance(joints, list) and isinstance(array, list) and len(array) == len(joints):
            for number, joint in enumerate(joints):
                if f"{kind}.{number}" in columns:
                    columns[f"{kind}.{joint}"] = columns.pop(f"{kind}.{number}")
    if not columns:
        raise TeleopError(f"a {type(layout.shape).__name__} holds no numbers")
    return columns

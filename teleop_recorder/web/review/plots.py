"""An episode's numbers at each position of its film, grouped into plots."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from teleop_recorder.align.features import arm_columns
from teleop_recorder.align.recording import Recording
from teleop_recorder.align.result import Rows, Times
from teleop_recorder.align.sampling import MAX_GAP_NS, Floats, Ticks
from teleop_recorder.align.track import Track
from teleop_recorder.bags.number_reader import Numbers
from teleop_recorder.config.arm import Arm
from teleop_recorder.web.review.film import Film, in_order

MAX_SENSOR_LINES = 24
Columns = dict[str, Floats]


@dataclass
class Plot:
    title: str
    shown: bool
    """Before the reviewer chooses."""
    measured: Columns = field(default_factory=dict)
    commanded: Columns = field(default_factory=dict)


def make_plots(recording: Recording, film: Film) -> list[Plot]:
    """Within the exported rows the values are the rows' own."""
    columns = {n: _sampled(e, e.numbers, film.times_ns) for n, e in recording.tracks.items()}
    if film.rows:
        for owner, name, values in _exported(film.rows, recording):
            if name in columns.get(owner, ()):
                columns[owner][name][film.exported] = values
    rig, plots = recording.rig, []
    for name, arm in rig.arms.items():
        joined: dict[str, Columns] = {"state": {}, "action": {}}
        prefix, efforts = f"{name} " * (len(rig.arms) > 1), Columns()
        for stream in arm.streams(name):
            joined.get(stream.role, {}).update(columns.get(stream.name, {}))
            if stream.role == "state" and (track := recording.tracks.get(stream.name)):
                efforts |= _efforts(track, film.times_ns)
        plots += _arm_plots(prefix, arm, *joined.values())
        plots.append(Plot(f"{prefix}efforts", True, efforts))
    for name in rig.sensors:
        for group, names in groupby(columns.get(name, ()), lambda each: each.rpartition(".")[0]):
            kind = group.rpartition(".")[2]
            lines = {each.rpartition(".")[2]: columns[name][each] for each in names}
            title = name if kind in name else f"{name} {kind}"
            plots.append(Plot(title, kind in ("force", "effort"), lines))
    jointless = not any(each.measured and each.title.endswith("joints") for each in plots)
    for name, stream in recording.streams.items():
        if stream.role == "pose" and name in columns:
            place = {axis: values for axis, values in columns[name].items() if axis in "xyz"}
            plots.append(Plot(f"{name.removesuffix('.pose')} position", jointless, place))
    return [each for each in plots if each.measured or each.commanded]


def _arm_plots(prefix: str, arm: Arm, state: Columns, action: Columns) -> list[Plot]:
    grips = arm.is_gripper
    joints, gripper = Plot(f"{prefix}joints", True), Plot(f"{prefix}gripper", True)
    for name, values in state.items():
        (gripper if grips(name) else joints).measured[name] = values
    for name, values in action.items():
        (gripper if grips(name) else joints).commanded[name] = values
    return [joints, gripper]


def _exported(rows: Rows, recording: Recording) -> Iterator[tuple[str, str, Floats]]:
    """Stream, column and values."""
    for role, signal in (("state", rows.state), ("action", rows.action)):
        for arm, (streams, names) in arm_columns(recording.rig, role).items() if signal else ():
            assert signal
            for name, values in zip(names, signal.values[:, signal.arms[arm]].T, strict=True):
                yield from ((stream, name, values) for stream in streams)
    poses = {f"{name}.pose": signal for name, signal in rows.poses.items()}
    for stream, each in (rows.sensors | poses).items():
        yield from ((stream, *pair) for pair in zip(each.names, each.values.T, strict=True))


def _efforts(track: Track, times_ns: Times) -> Columns:
    """A driver that measures none gives NaN or zeros."""
    if not (numbers := track.numbers) or numbers.efforts is None:
        return {}
    columns = _sampled(track, replace(numbers, values=numbers.efforts.astype(float)), times_ns)
    return {name: each for name, each in columns.items() if np.nan_to_num(each).any()}


def _sampled(track: Track, numbers: Numbers | None, times_ns: Times) -> Columns:
    """The last reading at each time, and none before the first or far into a gap."""
    if not numbers:
        return {}
    order, ticks = in_order(track)
    most = MAX_SENSOR_LINES if track.stream.role == "sensor" else None
    columns = {}
    for column, name in enumerate(numbers.names[:most]):
        given = numbers.given[order, column]
        if not given.any():
            continue
        whole = given.all()
        own = ticks if whole else Ticks.of(ticks.times_ns[given], ticks.received_ns[given])
        picks = own.hold(times_ns)
        values = numbers.values[(order if whole else order[given])[picks.index], column]
        stale = track.stream.steady and picks.offset_ns < -max(MAX_GAP_NS, own.gap_ns)
        columns[name] = np.where((picks.offset_ns > 0) | stale, np.nan, values)
    return columns

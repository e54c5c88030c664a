"""Join the streams of all arms into one state and one action."""

from collections.abc import Mapping

import numpy as np

from teleop_recorder.align.result import Signal
from teleop_recorder.align.sampling import Floats
from teleop_recorder.config.cartesian import POSE_JOINTS
from teleop_recorder.config.rig import Rig

Columns = Mapping[str, Mapping[str, Floats]]
"""By stream, then by name."""


def arm_columns(rig: Rig, role: str) -> dict[str, tuple[list[str], tuple[str, ...]]]:
    """For each arm with a `state` or an `action`: the streams that give it, and its names."""
    found = {}
    for name, arm in rig.arms.items():
        if streams := [each.name for each in arm.streams(name) if each.role == role]:
            found[name] = streams, arm.joints if role == "state" else arm.action_names
        elif role == "state":
            found[name] = [f"{name}.pose"], POSE_JOINTS
    return found


def join_arms(rig: Rig, role: str, columns: Columns) -> Signal | None:
    """None if a column is missing. Names become `ARM.JOINT` if two arms share one."""
    labels: list[tuple[str, str]] = []
    values, slices = [], {}
    for arm, (streams, names) in arm_columns(rig, role).items():
        known = {name: each for stream in streams for name, each in columns.get(stream, {}).items()}
        if not known.keys() >= set(names):
            return None
        slices[arm] = slice(len(labels), len(labels) + len(names))
        labels += [(arm, name) for name in names]
        values += [known[name] for name in names]
    if not values:
        return None
    shared = len({name for _, name in labels}) < len(labels)
    joined = tuple(f"{arm}.{name}" if shared else name for arm, name in labels)
    return Signal(joined, np.column_stack(values), slices)


def signal_of(columns: Mapping[str, Floats]) -> Signal:
    return Signal(tuple(columns), np.column_stack(list(columns.values())))

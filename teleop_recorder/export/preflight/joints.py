"""Whether the state and the action are measurements, and are two different things."""

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.align.track import Track
from teleop_recorder.export.dataset import ACTION, STATE
from teleop_recorder.export.preflight.findings import Findings
from teleop_recorder.export.preflight.written import Written
from teleop_recorder.quality.subject import Subject

Floats = NDArray[np.float64]
Columns = dict[str, Floats]

_ROLES = {STATE: "state", ACTION: "action"}
_UNCOMMANDED = ("kinesthetic", "handheld", "egocentric")
_MOVING_SHARE = 0.1
"""Of the widest range of any arm: less may be the tremble of a leader that nobody holds."""
_MOST_OF_A_BASE = 3
"""A mobile base at rest may report zeros. An arm of more joints does not."""
_LEAST_CHANGES, _NEARLY_ALL = 5, 0.98


def judge_joints(
    written: Written, subject: Subject, arms: dict[str, dict[str, list[str]]], found: Findings
) -> None:
    """`arms` has the names of each arm's elements, for STATE and ACTION."""
    rig, sound = subject.rig, {}
    for key, is_declared in ((STATE, bool(rig.arms)), (ACTION, rig.actions != "absent")):
        if not is_declared:
            if found.requires(_ROLES[key]) or (rig.arms and rig.source not in _UNCOMMANDED):
                found.extra(_ROLES[key], "", f"no arm in the rig file has `{_ROLES[key]}`.")
        elif problem := _whole(values := written.numbers(key), _topics(subject, key)):
            found.add(key, problem)
        elif values is not None:
            columns = dict(zip(written.features[key]["names"], values.T, strict=True))
            sound[key] = {arm: {n: columns[n] for n in names} for arm, names in arms[key].items()}
    if rig.actions == "partial":
        found.extra("action", "", "some joints have no commands: add their topic to `action`.")
    for key in sound:
        for arm in sound[key]:
            _one_arm(sound, key, arm, subject, found)
    for arm, commands in sound.get(ACTION, {}).items() if STATE in sound else ():
        if _equal(sound[STATE][arm], commands) or _echoes(subject, arm):
            found.add(
                ACTION,
                f"for {arm} it is a copy of the state, which teaches a policy to stay still. Set "
                f"`action` to the commands that the arm is sent, in place of "
                f"{_topics(subject, ACTION, arm)}; if it is sent none, remove `action`.",
            )
    if found.requires("velocity"):
        values = written.numbers("state.velocity")
        if values is None or not np.isfinite(values).all() or not values.any():
            text = "it is absent or zero. Have the driver fill in `velocity` for every joint."
            found.extra("velocity", "", text)


def _topics(subject: Subject, key: str, arm: str | None = None) -> str:
    arms = {name: each for name, each in subject.rig.arms.items() if arm in (None, name)}
    topics = [part.topic for each in arms.values() for part in getattr(each, _ROLES[key])]
    return ", ".join(dict.fromkeys(topics or (str(each.pose) for each in arms.values())))


def _whole(values: Floats | None, topics: str) -> str | None:
    if values is None:
        return f"it is absent. See that {topics} has every joint that the rig file names."
    if not np.isfinite(values).all():
        return f"it has values that are not finite. Check the driver behind {topics}."
    if not values.any():
        return f"it is zero throughout. Check the driver behind {topics}."
    if not np.ptp(values, axis=0).any():
        return (
            f"it never changes. Move the arm in the next episode; if it did move, check {topics}."
        )
    return None


def _widest(columns: Columns) -> float:
    return max(float(np.ptp(each)) for each in columns.values())


def _one_arm(
    sound: dict[str, dict[str, Columns]], key: str, arm: str, subject: Subject, found: Findings
) -> None:
    """One of two arms may rest, but not in its state alone or in its commands alone."""
    columns, check = sound[key][arm], f"Check {_topics(subject, key, arm)}."
    if _widest(columns):
        if still := [name for name, values in columns.items() if not np.ptp(values)]:
            found.add(key, f"{', '.join(still)} never moved.", blocks=False)
        return
    other = ACTION if key == STATE else STATE
    ranges = {name: _widest(each) for name, each in sound.get(other, {}).items()}
    is_zero = not np.any(list(columns.values()))
    is_whole = len(sound.get(ACTION, {}).get(arm, ())) >= len(sound.get(STATE, {}).get(arm, ()))
    if ranges.get(arm, 0) > _MOVING_SHARE * max(ranges.values(), default=0) and (
        key == STATE or is_whole
    ):
        found.add(key, f"for {arm} it never changes, while its {_ROLES[other]} does. {check}")
    elif key == STATE and is_zero and len(columns) > _MOST_OF_A_BASE:
        found.add(key, f"for {arm} it is zero throughout. {check}")
    else:
        found.add(key, f"{arm} never moved.", blocks=False)


def _equal(state: Columns, action: Columns) -> bool:
    """In the rows where it moves: at rest, a good follower is exactly where it is told."""
    if len(state) != len(action):
        return False
    measured, sent = (np.column_stack(list(each.values())) for each in (state, action))
    same = (measured == sent).all(axis=1)[1:][np.diff(sent, axis=0).any(axis=1)]
    return len(same) >= _LEAST_CHANGES and same.mean() >= _NEARLY_ALL


def _echoes(subject: Subject, arm: str) -> bool:
    """Whether each new command is, to the bit, a state that had been published already.

    Rows hide this, as they interpolate the state and hold the command. However well an arm
    follows, it reaches a command only after that was sent.
    """
    state, action = (subject.recording.tracks.get(f"{arm}.{role}") for role in _ROLES.values())
    if not (state and action and state.numbers and action.numbers):
        return False
    if not (names := [name for name in action.numbers.names if name in state.numbers.names]):
        return False
    first_ns: dict[bytes, int] = {}
    for at_ns, row in zip(*_messages(state, names), strict=True):
        first_ns.setdefault(row.tobytes(), at_ns)
    times_ns, sent = _messages(action, names)
    known = [first_ns.get(r.tobytes(), t + 1) <= t for t, r in zip(times_ns, sent, strict=True)]
    # An arm that retraces its path is sent to where it has been, so only new commands can tell.
    new = np.sort(np.unique(sent, axis=0, return_index=True)[1])[1:]
    return len(new) >= _LEAST_CHANGES and np.array(known)[new].mean() >= _NEARLY_ALL


def _messages(track: Track, names: list[str]) -> tuple[list[int], Floats]:
    assert track.numbers
    values = track.numbers.values[:, [track.numbers.names.index(name) for name in names]]
    whole = np.isfinite(values).all(axis=1)
    return track.times_ns[whole].tolist(), values[whole]

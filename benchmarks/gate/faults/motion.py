"""Numbers that no healthy arm gives, and motion that should not be imitated."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.corpus.streams import pixels_of
from benchmarks.gate.faults.case import (
    WHOLE,
    Case,
    cameras,
    changed,
    ending,
    fault,
    first_arm,
    moving_parts,
    pick,
    rate_of,
    run_of,
    span,
    travel,
)
from benchmarks.gate.faults.images import grainy
from tests.support.synthetic import ns


def _commanded(take):
    return [name.partition(".")[0] for name in ending(take, ".action")]


def _limits(take):
    return take.rig["arms"][first_arm(take)].get("leader", {}).get("limits")


def _has_torques(take):
    name, joints = f"{first_arm(take)}.state", take.rig["arms"][first_arm(take)]["joints"]
    return take.streams[name].values.shape[1] == 3 * len(joints)


def _arm(take, random, among=None):
    """An arm, the stream that shows its motion, that stream's columns, and their ranges."""
    arm = pick(random, among or list(take.rig["arms"]))
    name, columns = moving_parts(take, arm)
    return arm, name, columns, np.ptp(take.streams[name].values[:, columns], axis=0)


def _of_arm(take, arm):
    return tuple(name for name in take.streams if name.startswith(f"{arm}."))


def _moved(take, name, columns, positions):
    """A stream with other positions in `columns`, and velocities that agree if it has any."""
    stream, joints = take.streams[name], len(take.rig["arms"][name.partition(".")[0]]["joints"])
    values = stream.values.copy()
    if name.endswith(".state") and values.shape[1] > joints:
        change = np.gradient(positions - values[:, columns], axis=0) * rate_of(stream)
        values[:, np.add(columns, joints)] += change
    values[:, columns] = positions
    return stream.but(values=values)


def _all_moved(take, arm, columns, move, where=None):
    """The operator did it: the leader, the commands and the follower all show it."""
    names = {moving_parts(take, arm)[0], f"{arm}.action", f"{arm}.leader"} & take.streams.keys()
    streams = {
        name: _moved(take, name, columns, move(stream, stream.values[:, columns]))
        for name in sorted(names)
        for stream in [take.streams[name]]
    }
    return Case(take.with_streams(streams), _of_arm(take, arm), where)


def _bump(stream, where):
    """From 0 up to 1 and back, smoothly, over the span."""
    along = ((stream.stamps - where[0]) / (where[1] - where[0])).clip(0, 1)
    return np.sin(np.pi * along)[:, None] ** 2


def _not_a_number(take, name, column, count, random):
    stream = take.streams[name]
    chosen, where = (slice(None), None) if count == WHOLE else run_of(take, random, stream, count)
    values = stream.values.copy()
    values[chosen, column] = np.nan
    return changed(take, name, stream.but(values=values), where)


@fault("motion", "messages", 1, 10, WHOLE)
def nan_state(take, count, random):
    _, name, columns, _ = _arm(take, random)
    return _not_a_number(take, name, pick(random, columns), count, random)


@fault("motion", "messages", 1, 10, needs=_commanded)
def nan_action(take, count, random):
    arm, _, columns, _ = _arm(take, random, _commanded(take))
    return _not_a_number(take, f"{arm}.action", pick(random, columns), count, random)


@fault("motion", "rad", 0.1, 0.5, needs=_limits)
def beyond_limits(take, beyond, random):
    arm, _, columns, _ = _arm(take, random)
    column, where = pick(random, columns), span(take, random, 4)
    goal = _limits(take)[take.rig["arms"][arm]["joints"][column]][1] + beyond
    move = lambda stream, positions: positions + _bump(stream, where) * (goal - positions)  # noqa: E731
    return _all_moved(take, arm, [column], move, where)


def _glitch(take, size, random, lasting):
    _, name, columns, ranges = _arm(take, random)
    stream = take.streams[name]
    chosen, where = run_of(take, random, stream, max(1, round(rate_of(stream) / 30)))
    values = stream.values.copy()
    values[chosen.cumsum() > 0 if lasting else chosen, pick(random, columns)] += size * ranges.max()
    return changed(take, name, stream.but(values=values), where)


@fault("motion", "of the widest range", 0.5, 1, 4)
def spike(take, size, random):
    """A bad reading that lasts for one row."""
    return _glitch(take, size, random, lasting=False)


@fault("motion", "of the widest range", 0.5, 4)
def step(take, size, random):
    """An encoder that wraps, or a tracker that relocalises."""
    return _glitch(take, size, random, lasting=True)


@fault("motion", "of each range", 0.02, 0.05, 0.1)
def tremor(take, size, random):
    arm, name, columns, ranges = _arm(take, random)
    hertz = min(random.uniform(5, 8), rate_of(take.streams[name]) / 3)
    phases = random.uniform(0, 2 * np.pi, len(columns))

    def move(stream, positions):
        turned = 2 * np.pi * hertz * stream.stamps[:, None] / 1e9
        return positions + size * ranges * np.sin(turned + phases)

    return _all_moved(take, arm, columns, move)


@fault("motion", "s", 0.25, 0.5)
def stop_and_go(take, seconds, random):
    """The leader's updates come in bursts, as over a poor network."""
    arm, _, columns, _ = _arm(take, random)

    def move(stream, positions):
        held = np.searchsorted(stream.stamps, stream.stamps // ns(seconds) * ns(seconds))
        return gaussian_filter1d(positions[held], 0.02 * rate_of(stream), axis=0, mode="nearest")

    return _all_moved(take, arm, columns, move)


@fault("motion", "s", 5, 12)
def idle(take, seconds, random):
    """Everything stands still, from the quietest of a few moments."""
    moments = random.integers(ns(1), ns(take.seconds - 1), 15)
    gone = travel(take, first_arm(take), moments - ns(0.1), moments + ns(0.1))
    at_ns, streams = int(moments[gone.argmin()]), {}
    for name, stream in take.streams.items():
        if len(stream.stamps) > 1:
            streams[name] = _paused(take, name, at_ns, seconds, random)
    marks = tuple((at + seconds * (ns(at) > at_ns), *rest) for at, *rest in take.marks)
    longer = take.with_streams(streams).but(seconds=take.seconds + seconds, marks=marks)
    return Case(longer, span=(at_ns, at_ns + ns(seconds)))


def _paused(take, name, at_ns, seconds, random):
    stream = take.streams[name]
    total, last = len(stream.stamps), np.searchsorted(stream.stamps, at_ns)
    count = round(seconds * (total - 1) * 1e9 / np.ptp(stream.stamps))
    steps = np.r_[np.zeros(last), np.arange(count + 1), np.full(total - last - 1, count)]
    longer = stream.only(np.r_[:last, [last] * count, last:total])
    longer = longer.later((steps * ns(seconds) / count).astype(np.int64))
    if name in cameras(take):
        stills = [grainy(pixels_of(stream.values[last]), random) for _ in range(17)]
        longer.values[last : last + count] = (stills * count)[:count]
    elif name.endswith(".state"):
        joints = len(take.rig["arms"][name.partition(".")[0]]["joints"])
        noise = random.normal(0, 1e-4, (count, joints)) * np.ptp(stream.values[:, :joints], axis=0)
        longer.values[last : last + count, :joints] += noise
        longer.values[last : last + count, joints : 2 * joints] = 0
    return longer


def _struck(take, name, column, size, random):
    stream, where = take.streams[name], span(take, random, 0.06)
    values = stream.values.copy()
    values[:, column] += size * _bump(stream, where)[:, 0]
    return changed(take, name, stream.but(values=values), where)


@fault("motion", "N", 25, 80, 200, needs=lambda take: "wrist_force" in take.streams)
def force_spike(take, newtons, random):
    return _struck(take, "wrist_force", random.integers(3), newtons, random)


@fault("motion", "N m", 20, 60, needs=_has_torques)
def torque_spike(take, size, random):
    """A collision, as an arm with joint torque sensors and no wrist sensor feels it."""
    _, name, columns, _ = _arm(take, random)
    return _struck(take, name, 2 * len(columns) + random.integers(4), size, random)


def _follower(take, arm, columns, positions, where=None):
    name = f"{arm}.state"
    streams = {name: _moved(take, name, columns, positions)}
    return Case(take.with_streams(streams), (name, f"{arm}.action"), where)


@fault("motion", "s", 1.5, 3, WHOLE, needs=_commanded)
def stuck_joint(take, seconds, random):
    """The joint that should move most stays put, and then catches up in a third of a second."""
    arm, name, columns, _ = _arm(take, random, _commanded(take))
    stream, where = take.streams[name], span(take, random, seconds, moving=arm)
    inside = stream.values[stream.during(*where)]
    column = columns[np.ptp(inside[:, columns], axis=0).argmax()]
    held = np.interp(stream.stamps, [where[0], where[1], where[1] + ns(0.3)], [1, 1, 0], left=0)
    positions = held * inside[0, column] + (1 - held) * stream.values[:, column]
    return _follower(take, arm, [column], positions[:, None], None if seconds == WHOLE else where)


@fault("motion", "of the widest range", 0.25, 0.5, needs=_commanded)
def pushed_aside(take, size, random):
    arm, name, columns, ranges = _arm(take, random, _commanded(take))
    stream, where, column = take.streams[name], span(take, random, 3), [pick(random, columns)]
    positions = stream.values[:, column] + size * ranges.max() * _bump(stream, where)
    return _follower(take, arm, column, positions, where)


@fault("motion", "ms more", 300, 700, needs=_commanded, also=("latency",))
def follower_lags(take, late_ms, random):
    arm, name, columns, _ = _arm(take, random, _commanded(take))
    stream = take.streams[name]
    earlier = np.searchsorted(stream.stamps, stream.stamps - ns(late_ms / 1e3))
    return _follower(take, arm, columns, stream.values[earlier][:, columns])

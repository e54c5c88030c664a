"""Messages that are missing, and stamps that are wrong."""

import numpy as np

from benchmarks.gate.faults.case import (
    Case,
    cameras,
    changed,
    ending,
    fault,
    pick,
    rate_of,
    span,
    stereo_pair,
)
from tests.support.synthetic import START_NS, ns


def _any(take, random):
    name = pick(random, cameras(take) + ending(take, ".state"))
    return name, take.streams[name]


def _scarce(take):
    """Streams with no samples to spare. A 1 kHz state that loses a tenth harms nothing."""
    names = cameras(take) + ending(take, ".state")
    return [n for n in names if rate_of(take.streams[n]) < 1.5 * take.rig.get("fps", 30)]


def _slowed(take, name, share):
    stream = take.streams[name]
    true_ns = np.arange(stream.stamps[0], stream.stamps[-1], 1e9 / take.rig.get("fps", 30) / share)
    nearest = np.interp(true_ns, stream.stamps, np.arange(len(stream.stamps))).round().astype(int)
    kept = stream.only(nearest)
    return changed(take, name, kept.later(true_ns.astype(np.int64) - kept.stamps))


@fault("timing", "of fps", 0.75, 0.5, 0.25, needs=cameras)
def slow_camera(take, share, random):
    return _slowed(take, pick(random, cameras(take)), share)


@fault("timing", "of fps", 0.5, 0.25)
def slow_state(take, share, random):
    return _slowed(take, pick(random, ending(take, ".state")), share)


def _gap(take, name, seconds, random):
    where, stream = span(take, random, seconds), take.streams[name]
    return changed(take, name, stream.only(~stream.during(*where)), where)


@fault("timing", "s", 0.25, 0.6, 2, needs=cameras)
def camera_gap(take, seconds, random):
    return _gap(take, pick(random, cameras(take)), seconds, random)


@fault("timing", "s", 0.25, 0.6, 2)
def state_gap(take, seconds, random):
    return _gap(take, pick(random, ending(take, ".state")), seconds, random)


@fault("timing", "s early", 1, 3)
def stream_stops(take, seconds, random):
    (name, stream), where = _any(take, random), (ns(take.seconds - seconds), ns(take.seconds))
    return changed(take, name, stream.only(stream.stamps < where[0]), where)


@fault("timing", "lost", 0.05, 0.15, 0.4, needs=_scarce)
def loss(take, share, random):
    stream = take.streams[name := pick(random, _scarce(take))]
    kept = random.permutation(len(stream.stamps)) >= share * len(stream.stamps)
    return changed(take, name, stream.only(kept))


@fault("timing", "s", 0.25, 0.6, 2)
def repeated_stamps(take, seconds, random):
    (name, stream), where = _any(take, random), span(take, random, seconds)
    stuck = stream.during(*where)
    stamps = np.where(stuck, stream.stamps[stuck][0], stream.stamps)
    return changed(take, name, stream.but(stamps=stamps), where)


@fault("timing", "s", 0.15, 0.5, 5)
def stamps_go_back(take, seconds, random):
    (name, stream), (at_ns, _) = _any(take, random), span(take, random, 1)
    stamps = stream.stamps - ns(seconds) * (stream.stamps >= at_ns)
    return changed(
        take, name, stream.but(stamps=stamps), (at_ns - ns(seconds), at_ns + ns(seconds))
    )


@fault("timing", "ms", 100, -250, 500, also=("latency",))
def skew(take, ahead_ms, random):
    """A second computer whose clock is a little out. Its messages arrive when they always did."""
    name, stream = _any(take, random)
    return changed(take, name, stream.but(stamps=stream.stamps + ns(ahead_ms / 1e3)))


@fault("timing", "", "zero", "since boot", "TAI", "an hour out")
def wrong_clock(take, clock, random):
    name, stream = _any(take, random)
    offsets = {"zero": -2 * START_NS, "since boot": ns(5000) - START_NS, "TAI": ns(37)}
    return changed(take, name, stream.but(stamps=stream.stamps + offsets.get(clock, ns(-3600))))


@fault("timing", "ms by the end", 33, -100, 300, also=("latency",))
def drift(take, total_ms, random):
    name, stream = _any(take, random)
    gained = (stream.stamps * total_ms / 1e3 / take.seconds).astype(np.int64)
    return changed(take, name, stream.but(stamps=stream.stamps + gained))


@fault("timing", "ms", 5, 10, 16, needs=stereo_pair)
def stereo_out_of_step(take, late_ms, _):
    """The pair has lost its trigger. Half a frame, 16 ms, is the most that stamps can show."""
    pair = stereo_pair(take)
    late = {n: take.streams[n].later(ns(late_ms / 1e3)) for n in (pair[1], f"{pair[1]}.info")}
    return Case(take.with_streams(late), pair)

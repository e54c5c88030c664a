"""A kind of fault, an episode that has one, and where in an episode to put it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.corpus.take import Take
from tests.support.synthetic import ns

WHOLE = "whole"
"""As a length of time: from before the start mark until after the end."""


@dataclass(frozen=True)
class Case:
    take: Take
    streams: tuple = ()
    """A finding must name one of these, if there are any."""
    span: tuple[int, int] | None = None
    """From the start mark. A finding must overlap it, if there is one."""
    damage: Callable | None = None
    """Given the episode once it is written."""
    twin: Take | None = None
    """Written just before it."""
    same_time: bool = False
    """As its twin."""


@dataclass(frozen=True)
class Kind:
    family: str
    name: str
    unit: str
    strengths: tuple
    inject: Callable
    """Of a take, a strength and a random generator."""
    needs: Callable
    also: tuple
    """Other families whose finding names the same fault."""

    def label(self, strength) -> str:
        return f"{strength}" if isinstance(strength, str) else f"{strength:g} {self.unit}".strip()


KINDS: list[Kind] = []


def fault(family, unit, *strengths, needs=bool, also=()):
    def add(inject):
        KINDS.append(Kind(family, inject.__name__, unit, strengths, inject, needs, also))
        return inject

    return add


def cameras(take, views=None):
    found = take.rig.get("cameras", {})
    return [name for name, each in found.items() if not views or each["view"] in views]


def fixed_cameras(take):
    return cameras(take, ("egocentric", "overhead", "external"))


def ending(take, suffix):
    return [name for name in take.streams if name.endswith(suffix)]


def stereo_pair(take):
    found = take.rig.get("cameras", {}).items()
    return next(((each["stereo_with"], n) for n, each in found if "stereo_with" in each), None)


def pick(random, choices):
    return choices[random.integers(len(choices))]


def rate_of(stream):
    return 1e9 / np.median(np.diff(stream.stamps))


def moving_parts(take, arm):
    """The stream that shows an arm's motion, and its columns that are not a gripper."""
    joints = take.rig["arms"][arm]["joints"]
    columns = [n for n, name in enumerate(joints) if not name.startswith(("grip", "screw"))]
    return (f"{arm}.state", columns) if columns else (f"{arm}.pose", [0, 1, 2])


def travel(take, arm, from_ns, to_ns):
    """How far the arm goes between each pair of times."""
    name, columns = moving_parts(take, arm)
    stream = take.streams[name]
    grid = np.arange(stream.stamps[0], stream.stamps[-1], ns(0.1))
    path = np.array([np.interp(grid, stream.stamps, stream.values[:, n]) for n in columns])
    gone = np.r_[0, np.linalg.norm(np.diff(path), axis=0).cumsum()]
    return np.interp(to_ns, grid, gone) - np.interp(from_ns, grid, gone)


def span(take, random, seconds, moving=None):
    """A random span of the episode. With an arm's name: one of the half in which it moves most."""
    if seconds == WHOLE:
        return -ns(60), ns(take.seconds + 60)
    starts = random.integers(ns(0.3), ns(take.seconds - seconds - 0.3), 21)
    if moving:
        gone = travel(take, moving, starts, starts + ns(seconds))
        starts = starts[gone >= np.median(gone)]
    return int(starts[0]), int(starts[0]) + ns(seconds)


def run_of(take, random, stream, count):
    """A mask of `count` messages in a row, and their span."""
    start_ns, _ = span(take, random, count / rate_of(stream))
    first = np.searchsorted(stream.stamps, start_ns)
    chosen = np.zeros(len(stream.stamps), bool)
    chosen[first : first + count] = True
    return chosen, (int(stream.stamps[first]), int(stream.stamps[first + count]))


def first_arm(take):
    return next(iter(take.rig["arms"]))


def changed(take, name, stream, where=None):
    """The usual case: one stream is replaced, and it is the one to name."""
    return Case(take.with_streams({name: stream}), (name,), where)

"""A camera's latency, from its frames and what the arms did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teleop_recorder.align.latency.estimate import Estimate, unknown
from teleop_recorder.align.latency.evidence import Stretch
from teleop_recorder.align.latency.motion import Motion
from teleop_recorder.align.latency.reduced import Grey
from teleop_recorder.align.latency.search import find_lag
from teleop_recorder.align.latency.stretches import SHORT, Plan, choose, paths_around
from teleop_recorder.align.latency.tracking import fresh, picture_steps, small_grey
from teleop_recorder.align.sampling import Floats
from teleop_recorder.bags.frames import Frames

_REPEATING_S = 0.05
"""Between frames further apart than this, a lull is a pause in the motion and not a repeat."""


@dataclass(frozen=True)
class Effort:
    plan: Plan
    side: int
    """Frames are shrunk to about this many pixels."""
    points: int
    step_s: float


FULL = Effort(Plan(rate_hz=30, most=60, overlap=True), side=320, points=60, step_s=0.025)
CLOSER = Effort(Plan(rate_hz=15, most=10, overlap=True), side=240, points=40, step_s=0.05)


def glance(seconds: float) -> Effort:
    """Four frames for each second of the episode, and about 100 at most."""
    most = int(np.clip(seconds / 4, 2, 6))
    return Effort(Plan(rate_hz=7.5, most=most, overlap=False), side=160, points=16, step_s=0.05)


def camera_lag(
    times_s: Floats, frames: Frames, motions: Sequence[Motion], effort: Effort, range_s: float
) -> Estimate:
    if not (runs := choose(times_s, motions, effort.plan, range_s)):
        return unknown(SHORT)
    stretches: list[Stretch] = []
    greys: dict[int, Grey | None] = {}
    decoded = False
    for run in runs:
        greys = {number: greys[number] for number in run.tolist() if number in greys}
        new = [number for number in run.tolist() if number not in greys]
        for number, picture in zip(new, frames[np.array(new, int)], strict=True):
            greys[number] = small_grey(picture, effort.side)
        good = {n: grey for n, grey in sorted(greys.items()) if grey is not None}
        if len(good) < 0.8 * len(run) or len({each.shape for each in good.values()}) > 1:
            continue
        decoded, numbers = True, np.array(list(good))
        if np.median(np.diff(times_s[run])) < _REPEATING_S:
            numbers = numbers[fresh(list(good.values()))]
        times = times_s[numbers]
        if (steps := picture_steps([good[n] for n in numbers.tolist()], effort.points)).size:
            stretches.append(Stretch(times, steps, paths_around(times, motions, range_s)))
    if not stretches:
        return unknown("the picture does not change" if decoded else "its frames cannot be decoded")
    return find_lag(stretches, range_s, effort.step_s)

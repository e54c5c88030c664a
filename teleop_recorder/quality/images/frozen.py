"""A camera that repeats its picture while the world moves on.

A picture that does not change is no fault by itself: the scene may be still, and a simulator or a
video codec then repeats it to the byte. So each run of repeats needs evidence that it missed
something, from the pictures on either side of it or from the witnesses.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.images.pictures import CABLE_ADVICE, shows_something
from teleop_recorder.quality.images.stream import Footage
from teleop_recorder.quality.images.survey import STILL
from teleop_recorder.quality.images.witnesses import BRISK, Witnesses
from teleop_recorder.quality.stretches import Stretch, stretches

CHECK = "images.frozen"
_HABIT = 6
"""This many short stalls are how the camera works, and not each a fault."""
_STALL_S = 0.6
_JERKY_S = 1.5
_PLAIN_CHANGE = 0.4
"""More than a far-off finger or a glint makes, which can move unseen amid the noise."""


class Sides(NamedTuple):
    """What the pictures do on either side of a run."""

    halts: bool
    """They change briskly right up to it."""
    resumes: bool
    """The first new picture differs as much as those that follow; real motion starts gently."""
    leaps: bool
    """It differs far more: it catches up."""
    goes_on: bool
    eases: bool
    """It comes to rest, and leaves by no more of a step than it came: a slow turn."""


def sides(peak: Floats, change: Floats, run: Stretch, least: float) -> Sides:
    """The first new picture must have a `change` of at least `least` to count."""
    first, end = run
    before, after = peak[max(first - 2, 1) : first], peak[end + 1 : end + 3]
    halts = len(before) > 0 and bool(before[-1] > BRISK and np.all(before > STILL))
    eases = not halts and end < len(peak) and bool(change[end] <= 1.6 * change[first - 1])
    if end >= len(peak) or not (peak[end] > BRISK and change[end] >= least):
        return Sides(halts, False, False, False, eases)
    goes_on = bool(np.any(after > STILL))
    then = np.nanmax(change[end + 1 : end + 3], initial=0)
    leaps = change[end] > 1.6 * then + 0.01
    return Sides(halts, bool(change[end] >= 0.9 * then), bool(leaps), goes_on, eases)


def frozen_colour(footage: Footage, witnesses: Witnesses) -> Iterator[Finding]:
    peak, change = footage.values("peak"), footage.values("change")
    # Black or blank frames are all alike, and are reported as what they are.
    visible = shows_something(footage) & ~footage.broken
    same = footage.survey["same"] & visible
    still = _unchanged(peak, change) & visible & ~footage.survey["crept"]
    stalls = [
        (first, end)
        for first, end in stretches(still)
        if footage.seconds(end - first) <= _STALL_S and _is_stall(peak, first, end)
    ]
    if habit := len(stalls) >= _HABIT:
        yield from _stuttering(footage, stalls)

    jerky = len(stalls) >= _HABIT // 2 or footage.survey["skimmed"].any()
    tolerated_s = _JERKY_S if jerky else _STALL_S * (len(stretches(same)) >= _HABIT)
    # The second longest, which the longest may dwarf.
    usual_stall = sorted([0, 0, *(end - first for first, end in stretches(still))])[-2]
    noisy = _is_noisy(footage, same, still)
    follows = cache(lambda: witnesses.follows_arms(footage, _longest(still)))
    found = np.zeros(len(same), bool)
    for identical, flags in ((True, same), (False, still)):
        for first, end in stretches(flags, least=2):
            run, sure = (first, end), identical and noisy
            if not footage.judged[first:end].any() or found[first:end].any():
                continue
            if habit and not sure and footage.seconds(end - first) <= _STALL_S:
                continue
            least = (
                0 if identical else _PLAIN_CHANGE * (1 if footage.too_long(end - first) else 0.5)
            )
            around, moved = sides(peak, change, run, least), witnesses.anything_moved(footage, run)
            # A real sensor's noise shows at rest too, so there a repeat to the byte stays suspect.
            live = not identical or footage.subject.rig.source == "simulation"
            if moved and live and not around.leaps and witnesses.may_rest(footage, run):
                moved = False
            why = _evidence(footage, run, around, moved, identical, sure)
            if not why and identical and witnesses.mate_saw_motion(footage, run):
                why = "while its stereo mate sees motion"
            if not why and witnesses.all_arms_moved(footage, run):
                told = footage.carried and (around.resumes or (identical and not habit))
                missed = footage.carried or around.leaps or end == len(same)
                why = "while the arm moves" * bool(told or (missed and not habit and follows()))
            if why or (sure and end - first > 2):
                found[first:end] = True
                # A camera that stalls often also halts and starts abruptly in a still scene.
                doubtful = footage.seconds(end - first) < tolerated_s
                doubtful &= not (identical and around.leaps and end - first > 2 * usual_stall)
                doubtful |= identical and around.eases
                may_fail = sure or (moved is not False and not doubtful)
                yield _finding(footage, run, identical, why, may_fail)


def frozen_depth(footage: Footage, witnesses: Witnesses) -> Iterator[Finding]:
    empty = ~(footage.values("share") >= footage.subject.limits.images.depth_share)
    same = footage.survey["same"] & ~empty
    runs = stretches(same, least=2)
    for first, end in runs:
        if not footage.judged[first:end].any():
            continue
        if not witnesses.mate_saw_motion(footage, (first, end)):
            continue
        # A shadow changes the colours and no distance, as does a slide over a flat table.
        elsewhere = np.delete(same, slice(first - 1, end))
        responds = len(elsewhere) >= 10 and elsewhere.mean() < 0.5
        if responds or len(elsewhere) < 10:
            why = "while its colour camera sees motion"
            yield _finding(footage, (first, end), True, why, may_fail=responds)


def _evidence(
    footage: Footage, run: Stretch, around: Sides, moved: bool | None, identical: bool, sure: bool
) -> str:
    """`sure`: the camera is too noisy for any true frame to repeat as these do."""
    first, end = run
    if around.leaps and around.halts:
        return "and then leaps"
    if moved is False:
        return ""
    if around.leaps and (around.goes_on or sure):
        return "and then leaps"
    if around.halts and (around.resumes or sure):
        return "in the middle of a motion"
    if sure and moved:
        return "while the scene moves"
    whole = footage.judged[first:end].sum() >= footage.judged.sum() - 1
    if whole and footage.seconds(end - first) >= 1 and (identical or moved):
        return "from start to end" if identical or not footage.fixed else "while the scene moves"
    if around.halts and end == len(footage.judged) and moved and (identical or not footage.fixed):
        return "in the middle of a motion"
    return ""


def _finding(
    footage: Footage, run: Stretch, identical: bool, why: str, may_fail: bool = True
) -> Finding:
    judged = run[0] + np.flatnonzero(footage.judged[run[0] : run[1]])
    run, count = (int(judged[0]), int(judged[-1]) + 1), len(judged)
    text = f"it repeats one picture{', byte for byte,' * identical} for {{length}} "
    text += why or "though nothing is seen to move"
    # A live camera that never sees a change may just be aimed away from the work.
    aimed_away = not identical and not footage.carried and count >= footage.judged.sum() - 1
    fails = may_fail and bool(why) and footage.too_long(count) and not aimed_away
    return footage.finding(CHECK, fails, run, text, footage.seconds(count), CABLE_ADVICE)


def _unchanged(peak: Floats, change: Floats) -> Flags:
    """Heavy noise or compression changes a picture by more than `STILL`, but only now and then."""
    slight = peak <= 2 * STILL
    still = (peak <= STILL) | (
        slight & (change < 0.02 * np.nanquantile(np.append(change, 0), 0.75))
    )
    for first, end in stretches(still, bridge=3):
        still[first:end] |= slight[first:end]
    return np.asarray(still)


def _is_stall(peak: Floats, first: int, end: int) -> bool:
    """The picture changes briskly just before it and just after."""
    before, after = peak[max(first - 2, 0) : first], peak[end : end + 2]
    return bool(np.any(before > 2 * BRISK) and np.any(after > 2 * BRISK))


def _stuttering(footage: Footage, stalls: list[Stretch]) -> Iterator[Finding]:
    stalled = np.zeros(len(footage.judged), bool)
    for first, end in stalls:
        stalled[first:end] = True
    skimmed, second = footage.survey["skimmed"], round(1 / footage.seconds(1))
    for first, end in stretches((stalled | skimmed) & footage.judged, bridge=second):
        counted = stalled[first:end][~skimmed[first:end]]
        share, repeated = counted.sum() / max(len(counted), 1), len(stretches(counted)) >= _HABIT
        if repeated and share > footage.subject.limits.images.repeat_share:
            text = f"{share:.0%} of {{length}} repeat the one before, though the scene moves"
            advice = "It makes fewer pictures than it sends: add light, or lower its resolution."
            yield footage.finding(CHECK, False, (first, end), text, share, advice)


def _is_noisy(footage: Footage, same: Flags, still: Flags) -> bool:
    """Its sensor's noise shows even when nothing moves, so no true frame repeats another."""
    grain = footage.values("grain")
    quiet, known = grain[still & ~same], grain[~same & ~np.isnan(grain)]
    if len(known) < 4 or len(stretches(same)) >= _HABIT:
        return False
    # Heavy noise leaves no frame `still`, though none changes briskly.
    heavy = known.min() > 0.5 and np.nanmedian(footage.values("peak")[~same]) <= BRISK
    return bool(heavy or (len(quiet) >= 4 and np.quantile(known, 0.01) > 0.15))


def _longest(flags: Flags) -> Flags:
    kept = np.zeros(len(flags), bool)
    first, end = max(stretches(flags), key=lambda run: run[1] - run[0])
    kept[first:end] = True
    return kept

"""A fixed camera that has moved: during an episode, or since the rig's other episodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from teleop_recorder.config.quality import ImageLimits
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.images import viewpoint
from teleop_recorder.quality.images.stream import Footage
from teleop_recorder.quality.stretches import stretches

CHECK = "calibration.camera_moved"
_ADVICE = "Put the camera back and tighten its mount, or calibrate its extrinsics again."
_FAR = 4
_MOST_PEERS = 7


def within_episode(footage: Footage) -> Iterator[Finding]:
    survey, limit = footage.survey, footage.subject.limits.images.moved_share
    keys, shifts = survey["keys"], survey["shifts"]
    # One that is seldom seen to stay is carried by a base, a head or an arm, whatever its `view`.
    if not len(keys) or np.mean(shifts < limit / 2) < 0.6:
        return
    if survey["scene"].size:
        footage.measures["scene"] = viewpoint.packed(survey["scene"])
    frames, change = footage.track.frames, np.nan_to_num(footage.values("change"))
    assert frames is not None
    for key in np.flatnonzero(shifts > limit).tolist():
        since = keys[np.flatnonzero(~np.isnan(shifts[:key]))[-1]] + 1
        steps = change[since : keys[key] + 1]
        large = stretches(steps >= (steps.max() + np.median(steps)) / 2)
        first, end = next(each for each in large if each[0] <= steps.argmax() < each[1])
        run, share = (int(since + first), int(since + end)), float(shifts[key])
        if footage.judged[run[0] : run[1]].any():
            text = f"the camera moves: {_by(share)}"
            # The pictures are still true, but the pose that is exported with them is not.
            fails = footage.camera.extrinsics is not None and share > _FAR * limit
            # On a mobile base the pose stays true, since the frame that it is in moves too.
            fails &= footage.camera.view != "egocentric"
            yield footage.finding(CHECK, fails, run, text, share, _ADVICE)


def against_peers(
    report: Report, peers: Sequence[Report], limits: ImageLimits
) -> Iterator[Finding]:
    """The nearest episodes vote, so that one knock does not mark those on both sides of it."""
    earlier = [each for each in reversed(peers) if each.id < report.id]
    later = [each for each in peers if each.id > report.id]
    for name, own in report.measures.get("images", {}).items():
        if "scene" not in own:
            continue
        view = viewpoint.unpacked(own["scene"])
        before = _shifts(view, name, earlier, limits)
        if not earlier and len(after := _shifts(view, name, later, limits)) >= 3 and min(after):
            before = after
        moved = [each for each in before if each > limits.moved_share]
        if len(moved) <= len(before) / 2:
            continue
        # If the one before was the odd one out, those after agree with this one.
        if len(before) == 1 and (after := _shifts(view, name, later, limits)) and not max(after):
            continue
        share = float(np.median(moved))
        text = f"the camera has moved against the rig's other episodes: {_by(share)}"
        yield Finding(CHECK, "warn", name, text, report.start_ns, report.end_ns, share, _ADVICE)


def _shifts(
    view: viewpoint.View, name: str, reports: Sequence[Report], limits: ImageLimits
) -> list[float]:
    """Two that agree with it settle the matter, which keeps the usual case cheap."""
    scenes = [each.measures.get("images", {}).get(name, {}).get("scene") for each in reports]
    shifts: list[float] = []
    for scene in [each for each in scenes if each][:_MOST_PEERS]:
        if (shift := viewpoint.shift(view, viewpoint.unpacked(scene).texture)) is not None:
            shifts.append(shift if shift > limits.moved_share else 0)
        if shifts == [0, 0]:
            break
    return shifts


def _by(share: float) -> str:
    return f"its whole picture shifts by {share:.1%} of its width"

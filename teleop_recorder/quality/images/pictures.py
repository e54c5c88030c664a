"""Frames that are broken, of another size, black, blown out, blurred or empty."""

from collections.abc import Iterator

import numpy as np

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.images.stream import Footage

BLUR_ADVICE = "Clean the lens, focus it and turn autofocus off; with more light, expose for less."
CABLE_ADVICE = "Check the camera's cable and USB bandwidth, and its driver's log."
HEAVY_BLUR = 1.25
"""Times `blur_width`."""
_BLANK = 6
_PLAIN = 40
"""A thumbnail with this much contrast plainly shows something."""
_RISE = 0.3
_LASTING_S = 0.99


def undecodable(footage: Footage) -> Iterator[Finding]:
    track, advice, torn = footage.track, CABLE_ADVICE, footage.survey.get("torn", 0) > 0
    for first, end in footage.runs(footage.broken | torn):
        problems = [track.problems[each] for each in range(first, end) if each in track.problems]
        cause = "the data is corrupt" if footage.broken[first] else "the picture ends part way down"
        text = f"{{length}} cannot be decoded: {problems[0] if problems else cause}"
        # No export gets past such a frame, or else it trains on one that is part grey.
        yield footage.finding("images.undecodable", True, (first, end), text, end - first, advice)


def size_changed(footage: Footage) -> Iterator[Finding]:
    frames = footage.track.frames
    assert frames is not None
    known = np.array([(each.width, each.height) for each in frames.known_formats])
    sizes, whole = known[frames.format_ids], ~footage.broken
    kinds, counts = np.unique(sizes[footage.judged & whole], axis=0, return_counts=True)
    if len(kinds) < 2:
        return
    opening = sizes[footage.judged & whole][0]
    # A change for good is dated from when it came, even if that was early.
    once = np.diff(sizes[footage.judged & whole], axis=0).any(axis=1).sum() == 1
    usual = opening if once else kinds[counts.argmax()]
    for first, end in footage.runs((sizes != usual).any(axis=1) & whole):
        width, height = sizes[first]
        text = f"the size changes from {usual[0]}x{usual[1]} to {width}x{height} for {{length}}"
        advice = "Fix the camera's resolution, and check whether its driver restarted."
        yield footage.finding("images.size_changed", True, (first, end), text, width, advice)


def exposure(footage: Footage) -> Iterator[Finding]:
    limits, level, white = footage.subject.limits.images, *map(footage.values, ("level", "white"))
    contrast, blown = footage.values("contrast"), _blown(footage)
    # A small thing on a black or a white ground is a true picture, unless the ground is new.
    empty = contrast < _PLAIN
    black = (level <= limits.black_level) & (empty | (level < 0.1 * footage.usual(level, 0.9)))
    dark = (level <= limits.dark_level) | (level < 0.3 * footage.usual(level))
    for first, end in footage.runs(dark | black):
        fails = footage.too_long(black[first:end].sum())
        darkest = float(np.nanmin(level[first:end]))
        text = f"it is {'black' if black[first:end].any() else 'very dark'} for {{length}}: "
        text += f"its brightest parts are {darkest:.0f} of 255"
        advice = "Check the lens cap, the lights and the exposure."
        yield footage.finding("images.black", fails, (first, end), text, darkest, advice)

    # A white table is always white, and a wrist camera may come close to something that is.
    risen = white > max(limits.blown_share, footage.usual(white, 0.1) + _RISE)
    for first, end in footage.runs(blown):
        worst = float(np.nanmax(white[first:end]))
        text = f"{worst:.0%} of the picture is saturated, for {{length}}"
        advice = "Lower the exposure or the gain, or keep lamps and windows out of view."
        sudden = any(
            white[inner] > white[outer] + _RISE for inner, outer in _edges(white, first, end)
        )
        lost = (empty & (white > 0.98)) | (risen & (footage.fixed or sudden))
        fails = footage.too_long(lost[first:end].sum())
        yield footage.finding("images.blown_out", fails, (first, end), text, worst, advice)

    for first, end in footage.runs((contrast < _BLANK) & ~dark & ~blown):
        text = "it shows one flat colour for {length}"
        advice = "Check that nothing covers the lens, and the driver's pixel format."
        fails = footage.too_long(end - first) and footage.usual(contrast, 0.9) > 8 * _BLANK
        fails = fails and (footage.fixed or bool(np.nanmax(contrast[first:end]) < 1))
        yield footage.finding("images.black", fails, (first, end), text, end - first, advice)


def badly_exposed(footage: Footage) -> Flags:
    dark = footage.values("level") <= footage.subject.limits.images.dark_level
    return np.asarray(dark | _blown(footage) | (footage.values("contrast") < _BLANK))


def shows_something(footage: Footage) -> Flags:
    return np.asarray(~badly_exposed(footage) | (footage.values("contrast") > 2 * _PLAIN))


def _blown(footage: Footage) -> Flags:
    white, limit = footage.values("white"), footage.subject.limits.images.blown_share
    rise = limit / 3 if footage.fixed else limit * 2 / 3
    return np.asarray((white > limit) | (white > footage.usual(white) + rise))


def blurred(footage: Footage) -> Iterator[Finding]:
    limits = footage.subject.limits.images
    width = np.where(badly_exposed(footage), np.nan, footage.values("width"))
    usual, sharp = footage.usual(width), footage.usual(width, 0.1)
    if np.isnan(usual):
        return
    footage.measures["width"] = round(usual, 2)
    # Edges also seem wider when a light and a dark thing meet, but only blur makes them weaker.
    weaker = (steep := footage.values("steep")) < 0.9 * footage.usual(steep)
    softer = weaker & (width > max(limits.blur_ratio * usual, 0.7 * limits.blur_width))
    soft = softer | (width > limits.blur_width)
    heavy = (width > HEAVY_BLUR * limits.blur_width) & (width > limits.blur_ratio**2 * sharp)
    for first, end in footage.runs(soft):
        worst, seconds = float(np.nanmedian(width[first:end])), footage.seconds(end - first)
        # A camera that is carried blurs when it moves fast or comes close, as it will for a policy.
        steps = [width[inner] / width[outer] for inner, outer in _edges(width, first, end)]
        sudden = bool(steps) and (all(e > 1.15 for e in steps) or any(e > 1.35 for e in steps))
        signs = sudden + (seconds >= _LASTING_S) + (worst > limits.blur_width)
        if (not footage.fixed and signs < 2) or (end - first < 2 and worst <= limits.blur_width):
            continue
        fails = footage.seconds(heavy[first:end].sum()) >= _LASTING_S and (footage.fixed or sudden)
        text = f"it is blurred for {{length}}: its sharpest edges are {worst:.1f} pixels wide"
        text += f", against {sharp:.1f} elsewhere" * (worst > 1.2 * sharp)
        yield footage.finding("images.blurred", fails, (first, end), text, worst, BLUR_ADVICE)


def _edges(values: Floats, first: int, end: int) -> list[tuple[int, int]]:
    """The frames just inside and just outside each end of a run."""
    pairs = (first, first - 1), (end - 1, end)
    return [(inner, outer) for inner, outer in pairs if 0 <= outer < len(values)]


def empty_depth(footage: Footage) -> Iterator[Finding]:
    share, least = footage.values("share"), footage.subject.limits.images.depth_share
    for first, end in footage.runs((share < least) | (share < 0.3 * footage.usual(share))):
        lowest = float(np.nanmin(share[first:end]))
        # A camera on the wrist may come nearer to things than it can measure.
        empty = share[first:end] < (least if footage.fixed else least / 25)
        text = f"only {lowest:.1%} of its pixels have a distance, for {{length}}"
        advice = "Check the projector, and that the scene is beyond the sensor's least range."
        fails = footage.too_long(empty.sum())
        yield footage.finding("images.empty_depth", fails, (first, end), text, lowest, advice)

"""Pictures that are wrong while their stamps are right."""

import cv2
import numpy as np

from benchmarks.corpus.streams import depth_png, jpeg, pixels_of
from benchmarks.gate.faults.case import (
    WHOLE,
    cameras,
    changed,
    ending,
    fault,
    first_arm,
    pick,
    run_of,
    span,
)

_GRAIN = np.random.default_rng(0).normal(0, 1.5, (1000, 1200, 3)).round().astype(np.int16)


def grainy(pixels, random) -> bytes:
    """A JPEG with fresh sensor noise, which a lens's or a lamp's fault does not take away."""
    (height, width), (row, column) = pixels.shape[:2], random.integers(500, size=2)
    grain = _GRAIN[row : row + height, column : column + width]
    return jpeg(cv2.add(pixels, grain, dtype=cv2.CV_8U))


def repainted(stream, chosen, paint):
    values = [paint(data) if hit else data for data, hit in zip(stream.values, chosen, strict=True)]
    return stream.but(values=values)


def _filtered(take, seconds, random, change):
    stream = take.streams[name := pick(random, cameras(take))]
    where = span(take, random, seconds)
    paint = lambda data: grainy(change(pixels_of(data)), random)  # noqa: E731
    spoilt = repainted(stream, stream.during(*where), paint)
    return changed(take, name, spoilt, None if seconds == WHOLE else where)


def _frozen(take, seconds, random, repeat):
    stream = take.streams[name := pick(random, cameras(take))]
    where = span(take, random, seconds, moving=first_arm(take))
    chosen = stream.during(*where)
    still = stream.values[chosen.argmax()]
    spoilt = repainted(stream, chosen, lambda _: repeat(still))
    return changed(take, name, spoilt, None if seconds == WHOLE else where)


@fault("images", "s", 0.3, 1, 3, WHOLE, needs=cameras)
def frozen(take, seconds, random):
    return _frozen(take, seconds, random, lambda still: still)


@fault("images", "s", 1, 3, needs=cameras)
def frozen_with_noise(take, seconds, random):
    """As from a capture card whose camera hangs: no two frames have the same bytes."""
    return _frozen(take, seconds, random, lambda still: grainy(pixels_of(still), random))


@fault("images", "s", 0.2, 1, WHOLE, needs=cameras)
def black(take, seconds, random):
    return _filtered(take, seconds, random, lambda pixels: np.full_like(pixels, 3))


@fault("images", "of the light for 2 s", 0.1, 0.04, needs=cameras)
def dark(take, gain, random):
    return _filtered(take, 2, random, lambda pixels: cv2.convertScaleAbs(pixels, alpha=gain))


@fault("images", "clipped for 2 s", 0.6, 0.8, 0.95, needs=cameras)
def blown_out(take, share, random):
    def expose(pixels):
        # A fisheye's corners get no light, however long the exposure.
        weakest = pixels[::4, ::4].min(axis=2)
        level = np.quantile(weakest[pixels[::4, ::4].max(axis=2) > 12], 1 - share)
        return cv2.convertScaleAbs(pixels, alpha=255 / max(level, 1))

    return _filtered(take, 2, random, expose)


def _blur(percent):
    return lambda pixels: cv2.GaussianBlur(pixels, (0, 0), percent / 100 * pixels.shape[1])


@fault("images", "% of the width for 2 s", 0.6, 1.2, 2.5, needs=cameras)
def blurred(take, percent, random):
    """The strength is the blur's σ; the least is 1.3 pixels of a policy's 224."""
    return _filtered(take, 2, random, _blur(percent))


@fault("images", "% of the width", 1, 2.5, needs=cameras)
def out_of_focus(take, percent, random):
    return _filtered(take, WHOLE, random, _blur(percent))


def _frames(take, count, random, paint):
    stream = take.streams[name := pick(random, cameras(take))]
    chosen, where = run_of(take, random, stream, count)
    return changed(take, name, repainted(stream, chosen, paint), where)


@fault("images", "frames", 1, 10, needs=cameras)
def not_an_image(take, count, random):
    return _frames(take, count, random, lambda data: random.bytes(len(data)))


@fault("images", "frames", 1, 10, needs=cameras)
def cut_short(take, count, random):
    return _frames(take, count, random, lambda data: data[: len(data) // 2])


@fault("images", "frames", 1, 30, needs=cameras)
def size_changed(take, count, random):
    halve = lambda data: jpeg(cv2.resize(pixels_of(data), None, fx=0.5, fy=0.5))  # noqa: E731
    return _frames(take, count, random, halve)


def _has_depth(take):
    return ending(take, ".depth")


def _holes(take, seconds, share, random):
    stream = take.streams[name := _has_depth(take)[0]]
    where, (height, width) = span(take, random, seconds), pixels_of(stream.values[0]).shape

    def paint(data):
        kept = cv2.resize((random.random((12, 16)) >= share).astype("u2"), (width, height))
        return depth_png(pixels_of(data) * kept)

    spoilt = repainted(stream, stream.during(*where), paint)
    return changed(take, name, spoilt, None if seconds == WHOLE else where)


@fault("images", "s", 0.3, 2, WHOLE, needs=_has_depth)
def empty_depth(take, seconds, random):
    return _holes(take, seconds, 1, random)


@fault("images", "empty for 2 s", 0.9, needs=_has_depth)
def depth_holes(take, share, random):
    return _holes(take, 2, share, random)

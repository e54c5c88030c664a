"""A few numbers for every frame of a stream, from decoding only some of them.

The bytes of every frame are checked. At least ten frames a second are decoded, and so is any whose
size stands out, and then all those between two that differ. The rest take their neighbour's
numbers. Nothing here depends on the limits or the marks.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.align.latency.reduced import Grey
from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Index
from teleop_recorder.bags.frames import Frames
from teleop_recorder.bags.images import Picture
from teleop_recorder.quality.images import pixels, viewpoint
from teleop_recorder.quality.images.pixels import Look
from teleop_recorder.quality.stretches import stretches
from teleop_recorder.quality.subject import Arrays

STILL = 3
"""Grey levels by which noise and compression change a thumbnail."""
KEY_S = 0.5
_BYTES_A_FRAME = {"jpeg": 18_000, "raw": 500_000}
"""What can be afforded, on average."""
_SLOWEST_HZ = 10
_SAMPLE_S, _SAMPLE_EVERY_S = 1.25, 5
_MOST_KEPT = 500
"""Small pictures, which a closer look need not decode again."""
_STEPS = ("peak", "change", "grain")


def survey_colour(frames: Frames, rate_hz: float, fixed: bool) -> Arrays:
    """`same`, `corrupt`, the fields of `Look`, and each frame against the one before:

    `peak` and `change` are the largest and the mean difference of their thumbnails, and `grain` is
    the share of pixels that differ at all. At a `crept` frame, steps that each look like noise have
    added up to a change. Among `skimmed` frames, short repeats go unseen. Of a fixed camera, it
    also has what `viewpoint.Watch` gives.
    """
    same, corrupt, usable = _read_bytes(frames)
    table = {
        name: np.full(len(frames), np.nan, np.float32) for name in (*Look._fields, *_STEPS, "crept")
    }
    fresh = np.flatnonzero(usable & ~same)
    codec = frames.known_formats[frames.format_ids[fresh[0]]].codec if len(fresh) else "raw"
    cost = math.ceil(np.median(frames.places[:, 2]) / _BYTES_A_FRAME.get(codec, 8000))
    stride = max(min(cost, round(rate_hz / _SLOWEST_HZ)), 1)

    watch = viewpoint.Watch(max(round(KEY_S * rate_hz), 1))
    seen = _first_choice(frames, fresh, same | ~usable, stride, 0.1)
    kept: dict[int, Grey] = {}
    for number, small, look in _compare(frames, seen, np.zeros(len(seen), bool), table, corrupt):
        if stride > 1 and len(kept) < _MOST_KEPT:
            kept[number] = small
        _note(table, number, seeing := look())
        if fixed and seeing.contrast >= 2 * pixels.LEAST_CONTRAST and seeing.white < 0.5:
            watch.add(number, small)
    seen = seen[~corrupt[seen]]
    skimmed = np.zeros(len(frames), bool)
    if stride > 1 and len(seen) > 1:
        closer, changing = np.zeros((2, len(frames)), bool)
        differ, turns, sampled = _worth_a_closer_look(table, seen, rate_hz)
        skimmed[seen[0] + 1 : seen[-1] + 1] = np.repeat(sampled, np.diff(seen))
        for pair in np.flatnonzero(differ | turns).tolist():
            closer[seen[pair] : seen[pair + 1] + 1] = True
            changing[seen[pair] : seen[pair + 1]] = differ[pair]
        again = fresh[closer[fresh]]
        opens = np.diff(fresh.searchsorted(again), prepend=-2) > 1
        for number, _, look in _compare(frames, again, opens, table, corrupt, kept):
            # Where only the motion is in doubt, a frame looks as the sample before it does.
            sample = seen[seen.searchsorted(number, "right") - 1]
            alike = (table[name][sample] for name in Look._fields)
            _note(table, number, look() if changing[number] and number != sample else alike)
        seen = np.union1d(seen, again)
        seen = seen[~corrupt[seen]]

    crept = table.pop("crept") > 0
    filled = _filled(table, seen, same) | {"crept": crept, "skimmed": skimmed}
    return {"same": same, "corrupt": corrupt, **filled, **watch.finish()}


def survey_depth(frames: Frames, rate_hz: float) -> Arrays:
    """`same`, `corrupt`, and the `share` of pixels with a distance."""
    same, corrupt, usable = _read_bytes(frames)
    share, fresh = np.full(len(frames), np.nan, np.float32), np.flatnonzero(usable & ~same)
    packed = any(each.codec != "raw" for each in frames.formats)
    # A PNG is slow to decode, but shrinks when it empties.
    stride = max(round(rate_hz * (2 * KEY_S if packed else 1 / _SLOWEST_HZ)), 1)
    chosen = _first_choice(frames, fresh, np.zeros(len(frames), bool), stride, 0.3)
    while len(chosen):
        for number, picture in zip(chosen.tolist(), frames[chosen], strict=True):
            try:
                share[number] = pixels.depth_share(picture)
            except TeleopError:
                corrupt[number], share[number] = True, 1
        known = np.flatnonzero(~np.isnan(share[fresh]))
        low, high = np.sort([share[fresh[known[:-1]]], share[fresh[known[1:]]]], axis=0)
        differ = (high > 2 * low + 0.002) & (np.diff(known) > 1)
        chosen = fresh[(known[:-1] + known[1:])[differ] // 2]
    seen = np.flatnonzero(~np.isnan(share))
    return {"same": same, "corrupt": corrupt, **_filled({"share": share}, seen, same)}


def _read_bytes(frames: Frames) -> tuple[Flags, Flags, Flags]:
    """Which frames repeat the one before, which are corrupt, and which could be decoded."""
    same, corrupt = np.zeros((2, len(frames)), bool)
    usable = np.array([not each.problem for each in frames.known_formats])[frames.format_ids]
    raw = np.array([each.codec == "raw" for each in frames.known_formats])[frames.format_ids]
    worth = usable & ~raw
    if (usable & raw).any():
        # A raw frame has no structure to check, and a strip of it shows whether it is new.
        strips = frames.places[usable & raw]
        strips[:, 1] += strips[:, 2] // 2
        strips[:, 2] //= 64
        hashes = np.array([hash(each) for each in frames.shelf.read(strips)])
        alike = hashes[1:] == hashes[:-1]
        worth[usable & raw] = np.append(alike, False) | np.append(False, alike)
    numbers, last, before = np.flatnonzero(worth), -2, None
    for number, picture in zip(numbers.tolist(), frames[numbers], strict=True):
        same[number] = number == last + 1 and picture == before
        corrupt[number] = corrupt[last] if same[number] else pixels.is_corrupt(picture)
        last, before = number, picture
    return same, corrupt, usable & ~corrupt


def _first_choice(frames: Frames, fresh: Index, odd: Flags, stride: int, growth: float) -> Index:
    """Every `stride`th, the last, those beside an odd one, and both sides of a change in size."""
    if not len(fresh):
        return fresh
    sizes = np.log(frames.places[fresh, 2].clip(1))
    edges = (np.abs(np.diff(sizes)) > growth) | (np.diff(frames.format_ids[fresh]) != 0)
    edges |= np.diff(np.cumsum(odd)[fresh]) > 0
    chosen = np.append(edges, True) | np.append(True, edges)
    chosen[::stride] = True
    return np.asarray(fresh[chosen])


def _note(table: Arrays, number: int, look: Iterable[float]) -> None:
    for name, value in zip(Look._fields, look, strict=True):
        table[name][number] = value


def _compare(
    frames: Frames,
    chosen: Index,
    opens: Flags,
    table: Arrays,
    corrupt: Flags,
    decoded: Mapping[int, Grey] = {},
) -> Iterator[tuple[int, Grey, Callable[[], Look]]]:
    """Set each frame against the one chosen before it, unless it `opens`, in `table`."""
    before: tuple[Grey, Grey, Grey] | None = None
    for number, first, picture in zip(chosen.tolist(), opens.tolist(), frames[chosen], strict=True):
        before = None if first else before
        if (small := decoded[number] if number in decoded else _decoded(picture)) is None:
            corrupt[number] = True
            continue
        thumbnail = pixels.shrunk(small, 4 if small.shape[1] > 160 else 2)
        anchor = thumbnail
        if before and before[0].shape == small.shape:
            difference = cv2.absdiff(thumbnail, before[1])
            table["peak"][number] = difference.max()
            # Less one grey level, so that noise adds little.
            table["change"][number] = cv2.mean(np.maximum(difference, 1))[0] - 1
            table["grain"][number] = cv2.countNonZero(cv2.absdiff(small, before[0])) / small.size
            if table["peak"][number] <= 2 * STILL:
                if cv2.norm(thumbnail, before[2], cv2.NORM_INF) > 2 * STILL:
                    table["crept"][number] = 1
                else:
                    anchor = before[2]
        before = small, thumbnail, anchor
        yield number, small, partial(pixels.look, picture, small, thumbnail)


def _decoded(picture: Picture) -> Grey | None:
    try:
        small = pixels.grey(picture)
    except (TeleopError, cv2.error):
        return None
    return small if small.dtype == np.uint8 else np.zeros(small.shape, np.uint8)


def _worth_a_closer_look(table: Arrays, seen: Index, rate_hz: float) -> tuple[Flags, Flags, Flags]:
    """For each two neighbours of `seen`: they differ; the motion turns; it is only `skimmed`."""

    def apart(name: str, ratio: float, margin: float) -> Flags:
        values = np.nan_to_num(table[name][seen])
        low, high = np.sort([values[:-1], values[1:]], axis=0)
        return np.asarray(high > low * ratio + margin)

    def widened(flags: Flags) -> Flags:
        return np.asarray(np.convolve(flags, [1, 1, 1])[1:-1] > 0)

    found = apart("level", 1.2, 2) | apart("white", 1, 0.1) | apart("width", 1.12, 0)
    found |= apart("torn", 1, 0)
    peak = table["peak"][seen[1:]]
    still = peak <= 2 * STILL
    pace = np.pad(table["change"][seen[1:]] / np.diff(seen), 1, "edge")
    # A repeat makes a dip, and whatever ends it, or knocks the camera, makes a leap.
    dips = ~still & (pace[1:-1] < 0.55 * np.minimum(pace[:-2], pace[2:]))
    leaps = (pace[1:-1] > 2 * np.maximum(pace[:-2], pace[2:])) & (pace[1:-1] > 0.1)
    turns = widened((widened(still) & (peak > 3 * STILL)) | dips | leaps)
    skimmed = np.zeros(len(turns), bool)
    if turns.mean() > 0.4 and turns.sum() > 4 * _SLOWEST_HZ:
        # Of a camera that stutters all the time, samples will do, with the ends of its long halts.
        skimmed = seen[1:] / rate_hz % _SAMPLE_EVERY_S > _SAMPLE_S
        long = np.zeros(len(turns), bool)
        for first, end in stretches(still):
            long[first:end] = seen[end] - seen[first] > 0.4 * rate_hz
        turns &= ~skimmed | widened(widened(long))
    return found, turns, skimmed


def _filled(table: Arrays, seen: Index, same: Flags) -> dict[str, NDArray[Any]]:
    if not len(seen):
        return {name: values.astype(np.float16) for name, values in table.items()}
    numbers, filled = np.arange(len(same)), {}
    earlier = seen[(seen.searchsorted(numbers, "right") - 1).clip(0)]
    later = seen.searchsorted(numbers).clip(0, len(seen) - 1)
    # A difference is shared among the new frames that it spans.
    spanned = np.diff(np.cumsum(~same)[seen], prepend=0).clip(1)[later]
    for name, values in table.items():
        if name in _STEPS:
            values = values[seen[later]] / (spanned if name == "change" else 1)
            values[0] = np.nan
            values[same] = 0
        else:
            values = values[earlier]
        filled[name] = values.astype(np.float16)
    return filled

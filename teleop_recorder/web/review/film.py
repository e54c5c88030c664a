"""An episode as the reviewer scrubs it: the exported rows, and the time on either side of them."""

from dataclasses import dataclass, replace

import numpy as np

from segment_marker.timeline import Timeline
from teleop_recorder.align.recording import Recording
from teleop_recorder.align.result import AlignmentError, Rows, Times
from teleop_recorder.align.rows import align
from teleop_recorder.align.sampling import MAX_GAP_NS, Index, Ticks, follow_reference, make_grid
from teleop_recorder.align.timebase import Span, set_times
from teleop_recorder.align.track import Track
from teleop_recorder.bags.frames import Frames

NO_FRAME = -1
MAX_POSITIONS = 1_000_000


@dataclass(frozen=True)
class Film:
    """Arrays have one entry a position."""

    times_ns: Times
    numbers: dict[str, Index]
    """By stream: each position's frame in that stream's track, or NO_FRAME."""
    offsets_ns: dict[str, Times]
    """That frame's time, less the position's."""
    rows: Rows | None = None
    exported: slice | None = None
    """The positions that are `rows`."""
    problem: AlignmentError | None = None


def make_film(
    episode_id: str, recording: Recording, timeline: Timeline, whole: Span | None
) -> Film:
    """`whole` is the episode before any trim."""
    recording = _timed_for(recording, timeline)
    try:
        rows = align(episode_id, recording, timeline)
    except AlignmentError as error:
        return loose_film(recording, whole, error)
    first_ns, last_ns = _shown(recording, whole)
    fps = recording.rig.fps
    earlier = -make_grid(-int(rows.grid_ns[0]), 1 - first_ns, fps)[:0:-1]
    later = make_grid(int(rows.grid_ns[-1]), last_ns, fps)[1:]
    before, after = _true_times(recording, earlier), _true_times(recording, later)
    before, after = before[before < rows.true_ns[0]], after[after > rows.true_ns[-1]]
    film = _nearest_frames(recording, np.concatenate([before, rows.true_ns, after]))
    exported = slice(len(before), len(before) + len(rows))
    depths = {f"{name}.depth": frames for name, frames in rows.depths.items()}
    for name, frames in (rows.cameras | depths).items():
        film.numbers[name][exported] = frames.index
        film.offsets_ns[name][exported] = rows.timing[name].offset_ns
    return Film(film.times_ns, film.numbers, film.offsets_ns, rows, exported)


def loose_film(recording: Recording, whole: Span | None, problem: AlignmentError | None) -> Film:
    """Whatever there is, for an episode that gives no rows."""
    grid_ns = make_grid(*_shown(recording, whole), recording.rig.fps)
    film = _nearest_frames(recording, _true_times(recording, grid_ns))
    return Film(film.times_ns, film.numbers, film.offsets_ns, problem=problem)


def pictured(recording: Recording) -> dict[str, Frames]:
    """Every frame of each camera and depth stream that has any."""
    tracks = recording.tracks.items()
    return {name: track.frames for name, track in tracks if track.frames is not None}


def in_order(track: Track) -> tuple[Index, Ticks]:
    """A track's messages by time. Where its stamps jump back, its arrivals give the order."""
    jumps = (np.diff(track.times_ns) < -MAX_GAP_NS // 2).any()
    times_ns = track.received_ns - track.stream.latency_ns if jumps else track.times_ns
    order = times_ns.argsort(kind="stable")
    return order, Ticks.of(times_ns[order], track.received_ns[order], track.stream.rate)


def _timed_for(recording: Recording, timeline: Timeline) -> Recording:
    """Clocks are judged on the time that is kept, and a trim may be newer than the reading."""
    if not recording.header.marked or timeline.start_ns is None or timeline.end_ns is None:
        return recording
    stamped = {
        name: replace(track, clock="receive", clock_note="", drift_ppm=0)
        for name, track in recording.tracks.items()
        if track.stamps_run
    }
    set_times(stamped.values(), (timeline.start_ns, timeline.end_ns))
    return replace(recording, tracks=recording.tracks | stamped)


def _shown(recording: Recording, whole: Span | None) -> Span:
    """The marks' span, unless it is empty, far too long, or holds none of the data."""
    arrivals = [track.received_ns for track in recording.tracks.values()]
    longest_ns = int(MAX_POSITIONS * 1e9 / recording.rig.fps)
    first_ns, last_ns = whole or (0, 0)
    if arrivals:
        from_ns, to_ns = int(min(map(np.min, arrivals))), int(max(map(np.max, arrivals))) + 1
        usable = 0 < last_ns - first_ns <= longest_ns and first_ns < to_ns and from_ns < last_ns
        first_ns, last_ns = (first_ns, last_ns) if usable else (from_ns, to_ns)
    return first_ns, min(max(last_ns, first_ns + 1), first_ns + longest_ns)


def _true_times(recording: Recording, grid_ns: Times) -> Times:
    cameras = [each for each in recording.tracks.values() if each.stream.role == "camera"]
    if not cameras or not len(grid_ns):
        return grid_ns
    reference = max(cameras, key=lambda track: track.stream.required)
    return follow_reference(grid_ns, in_order(reference)[1], recording.rig.fps)[1]


def _nearest_frames(recording: Recording, times_ns: Times) -> Film:
    numbers, offsets_ns = {}, {}
    for name in pictured(recording):
        order, ticks = in_order(recording.tracks[name])
        picks = ticks.nearest(times_ns)
        # A frame from the far side of a gap would show this camera out of step with the others.
        numbers[name] = np.where(picks.held, NO_FRAME, order[picks.index])
        offsets_ns[name] = np.where(picks.held, 0, picks.offset_ns)
    return Film(times_ns, numbers, offsets_ns)

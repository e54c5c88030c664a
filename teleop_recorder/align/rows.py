"""Turn an episode into rows. docs/alignment.md states the rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from segment_marker.messages import ArmsState
from segment_marker.timeline import Timeline
from teleop_recorder.align import geometry
from teleop_recorder.align.features import join_arms, signal_of
from teleop_recorder.align.idle import moving_rows
from teleop_recorder.align.labels import label_rows
from teleop_recorder.align.recording import ARMS_TOPIC, Recording, load_recording
from teleop_recorder.align.result import AlignmentError, Flags, Labels, Rows, Signal, Times, Timing
from teleop_recorder.align.sampling import (
    Floats,
    Picks,
    follow_causally,
    follow_reference,
    make_grid,
    settle_causal_grid,
    settle_grid,
)
from teleop_recorder.align.series import Series, columns_of, split
from teleop_recorder.align.timebase import Span
from teleop_recorder.align.unmarked import covered
from teleop_recorder.bags.cdr import decode_string
from teleop_recorder.bags.frames import Frames
from teleop_recorder.campaign.episode import Episode

__all__ = ["AlignmentError", "Labels", "Rows", "Signal", "Timing", "align", "align_episode"]

MAX_ROWS = 5_000_000


def align_episode(
    episode: Episode,
    causal: bool = False,
    trim_idle: bool = False,
    latencies_ns: Mapping[str, int] | None = None,
) -> Rows:
    """Raises AlignmentError if the rows would be wrong, and TeleopError if the bag is damaged.

    `latencies_ns` replaces the saved or stated latencies, by stream.
    """
    recording = load_recording(episode, latencies_ns=latencies_ns)
    return align(episode.id, recording, episode.timeline, causal, trim_idle, episode.finishes)


@dataclass(frozen=True)
class _Beat:
    """The rows' times, and the reference camera's frames for them."""

    grid_ns: Times
    true_ns: Times
    repeated: Flags
    reference: str = ""
    picks: Picks | None = None

    def __getitem__(self, rows: slice) -> "_Beat":
        picks = self.picks and Picks._make(each[rows] for each in self.picks)
        times = self.grid_ns[rows], self.true_ns[rows]
        return _Beat(*times, self.repeated[rows], self.reference, picks)


@dataclass
class _Samples:
    """By stream."""

    values: dict[str, dict[str, Floats]] = field(default_factory=dict)
    velocities: dict[str, dict[str, Floats]] = field(default_factory=dict)
    frames: dict[str, Frames] = field(default_factory=dict)
    timing: dict[str, Timing] = field(default_factory=dict)


def align(
    episode_id: str,
    recording: Recording,
    timeline: Timeline,
    causal: bool = False,
    trim_idle: bool = False,
    finishes: bool = True,
) -> Rows:
    """For a caller that has read the recording already."""
    notes = [f"{n}: {each.clock_note}" for n, each in recording.tracks.items() if each.clock_note]
    cut_short = False
    if not recording.header.marked:
        timeline, cut_short = covered(timeline, recording, notes)
    rig, span = recording.rig, _span(timeline, recording.rig.fps)
    series = _usable_series(recording, span, notes)
    beat = _from_first_command(_beat(series, span, rig.fps, causal), series, causal, notes)
    samples = _sample(series, beat, causal, notes)
    if trim_idle:
        beat = _without_idle(beat, samples, recording, notes)
        samples = _sample(series, beat, causal, notes)

    def named(role: str, suffix: str = "") -> dict[str, str]:
        streams = [name for name in samples.timing if recording.streams[name].role == role]
        return {name.removesuffix(suffix): name for name in streams}

    arms = [ArmsState.from_json(decode_string(each)) for each in recording.standing[ARMS_TOPIC]]
    return Rows(
        id=episode_id,
        header=recording.header,
        rig=rig,
        timeline=timeline,
        causal=causal,
        grid_ns=beat.grid_ns,
        true_ns=beat.true_ns,
        state=join_arms(rig, "state", samples.values),
        velocity=join_arms(rig, "state", samples.velocities),
        action=join_arms(rig, "action", samples.values),
        cameras={name: samples.frames[name] for name in named("camera")},
        depths={name: samples.frames[each] for name, each in named("depth", ".depth").items()},
        poses={n: signal_of(samples.values[each]) for n, each in named("pose", ".pose").items()},
        sensors={name: signal_of(samples.values[name]) for name in named("sensor")},
        labels=label_rows(timeline, beat.true_ns, arms, rig.source == "deployment", finishes),
        timing=samples.timing,
        calibration=geometry.calibrations(recording),
        extrinsics=geometry.extrinsics(recording),
        notes=tuple(dict.fromkeys(notes)),
        cut_short=cut_short,
    )


def _span(timeline: Timeline, fps: float) -> Span:
    if timeline.start_ns is None or timeline.end_ns is None:
        raise AlignmentError(f"it has no {'start' if timeline.start_ns is None else 'end'} mark")
    if timeline.end_ns <= timeline.start_ns:
        raise AlignmentError("it ends as it starts; time may have jumped back")
    if (seconds := (timeline.end_ns - timeline.start_ns) / 1e9) * fps > MAX_ROWS:
        raise AlignmentError(f"its marks are {seconds:.0f} s apart: over {MAX_ROWS} rows")
    return timeline.start_ns, timeline.end_ns


def _usable_series(recording: Recording, span: Span, notes: list[str]) -> dict[str, list[Series]]:
    found = {}
    for name, stream in recording.streams.items():
        try:
            if name not in recording.tracks:
                raise AlignmentError(f"{name}: nothing was recorded on {stream.topic}", name)
            found[name] = split(recording.tracks[name], span)
        except AlignmentError as error:
            track = recording.tracks.get(name)
            # A required sensor need not be numbers: it may be sound, or a point cloud.
            opaque = stream.role == "sensor" and track and track.numbers and not track.numbers.names
            if stream.required and not opaque:
                raise
            notes.append(f"left out {error}")
    if not found:
        raise AlignmentError("none of its streams can be used")
    return found


def _beat(series: dict[str, list[Series]], span: Span, fps: float, causal: bool) -> _Beat:
    grid_ns = make_grid(*span, fps)
    for name, (first, *_) in series.items():
        if first.track.stream.role != "camera" or not first.track.stream.required:
            continue
        if causal:
            grid_ns = settle_causal_grid(grid_ns, first.ticks, fps)
            grid_ns = grid_ns[first.ticks.latest(grid_ns, grid_ns) >= 0]
            first.check_covers(span[0], int(grid_ns[0]) if len(grid_ns) else span[1])
            picks, true_ns, repeated = follow_causally(grid_ns, first.ticks)
        else:
            grid_ns = settle_grid(grid_ns, first.ticks, fps)
            picks, true_ns, repeated = follow_reference(grid_ns, first.ticks, fps)
        return _Beat(grid_ns, true_ns, repeated, name, picks)
    return _Beat(grid_ns, grid_ns, np.zeros(len(grid_ns), bool))


def _from_first_command(
    beat: _Beat, series: dict[str, list[Series]], causal: bool, notes: list[str]
) -> _Beat:
    everything = [each for group in series.values() for each in group]
    for each in sorted(everything, key=lambda each: not each.track.is_command):
        stream, command = each.track.stream, each.track.is_command
        if not (command or (causal and stream.required)):
            continue
        missing = int(
            (each.ticks.latest(beat.true_ns, None if command else beat.grid_ns) < 0).sum()
        )
        what = f"the first command for {', '.join(each.names)}" if command else "its first message"
        if missing == len(beat.true_ns):
            raise AlignmentError(f"{stream.name}: the episode ends before {what}", stream.name)
        if missing:
            each.check_covers(int(beat.true_ns[0]), int(beat.true_ns[missing]))
            notes.append(f"{stream.name}: dropped {missing} rows before {what}")
            beat = beat[missing:]
    return beat


def _sample(
    series: dict[str, list[Series]], beat: _Beat, causal: bool, notes: list[str]
) -> _Samples:
    samples = _Samples()
    for name, group in series.items():
        track = group[0].track
        chosen = [
            beat.picks
            if beat.picks and name == beat.reference
            else each.pick(beat.true_ns, beat.grid_ns if causal else None)
            for each in group
        ]
        try:
            if causal and any((picks.offset_ns > 0).any() for picks in chosen):
                raise AlignmentError(f"{name}: it begins after the first row", name)
            gaps = {g for s, p in zip(group, chosen, strict=True) for g in s.check(p, beat.true_ns)}
        except AlignmentError as error:
            if track.stream.required:
                raise
            notes.append(f"left out {error}")
            continue
        repeated = np.zeros(len(beat.true_ns), bool)
        if track.frames is not None:
            samples.frames[name] = track.frames[group[0].messages[chosen[0].index]]
            again = np.diff(chosen[0].index, prepend=-1) == 0
            repeated = beat.repeated if name == beat.reference else again
        else:
            samples.values[name], samples.velocities[name] = columns_of(group, chosen)
        offsets_ns = np.stack([picks.offset_ns for picks in chosen])
        times_ns = group[0].ticks.times_ns
        samples.timing[name] = Timing(
            topic=track.stream.topic,
            type=track.type,
            clock=track.clock,
            latency_ns=track.stream.latency_ns,
            drift_ppm=track.drift_ppm,
            rate_hz=(len(times_ns) - 1) * 1e9 / max(int(np.ptp(times_ns)), 1),
            offset_ns=offsets_ns[np.abs(offsets_ns).argmax(axis=0), np.arange(len(repeated))],
            repeated=repeated,
            held=np.logical_or.reduce([picks.held for picks in chosen]),
            gaps=tuple(sorted(gaps)),
        )
    if not samples.timing:
        raise AlignmentError("none of its streams can be used")
    return samples


def _without_idle(beat: _Beat, samples: _Samples, recording: Recording, notes: list[str]) -> _Beat:
    moving = [
        column
        for name, columns in samples.values.items()
        if recording.streams[name].role != "sensor"
        for column in columns.values()
    ]
    if not moving:
        notes.append("not trimmed: it has no joints or poses to judge motion by")
        return beat
    if (rows := moving_rows(np.column_stack(moving), recording.rig.fps)) is None:
        raise AlignmentError("nothing moves in it, so trimming its idle rows leaves none")
    if idle := len(beat.grid_ns) - len(beat.grid_ns[rows]):
        notes.append(f"trimmed {idle} idle rows")
    return beat[rows]

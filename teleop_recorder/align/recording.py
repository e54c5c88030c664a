"""Read an episode's streams into tracks, in one pass over its bag."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from segment_marker.errors import TeleopError
from segment_marker.messages import ArmsState
from segment_marker.timeline import Timeline
from teleop_recorder.align.result import AlignmentError, Times
from teleop_recorder.align.timebase import SimulationClock, Span, set_times
from teleop_recorder.align.track import Track
from teleop_recorder.bags.image_reader import ImageReader
from teleop_recorder.bags.number_reader import (
    FieldReader,
    JointReader,
    NumberReader,
    pose_columns,
    sensor_columns,
)
from teleop_recorder.bags.scan import Batch, Shelf, scan
from teleop_recorder.bags.types import is_stamped
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.campaign.latency import saved_latencies
from teleop_recorder.config.rig import Rig
from teleop_recorder.config.streams import Part, Stream

ROW_ROLES = ("camera", "depth", "state", "action", "pose", "sensor")
ARMS_TOPIC = f"/{ArmsState.TOPIC}"
CLOCK_TOPIC = "/clock"
STATIC_TOPIC = "/tf_static"
_MOST_KEPT = {ARMS_TOPIC: sys.maxsize, STATIC_TOPIC: 10_000}
"""The arms' state is stored only as it changes; some drivers repeat /tf_static without end."""


@dataclass(frozen=True)
class Recording:
    header: EpisodeHeader
    rig: Rig
    streams: dict[str, Stream]
    """Those that were asked for, with their topics as in the bag."""
    tracks: dict[str, Track]
    """Those of them that have messages."""
    standing: dict[str, list[bytes]]
    """By topic: /tf_static, the arms' state, and the first of each camera_info."""
    span: Span | None = None
    """From the start mark to the end mark, whatever has been trimmed."""


def rig_of(episode: Episode) -> tuple[EpisodeHeader, Rig]:
    if (header := episode.header) is None:
        raise AlignmentError("it has no header; bring a bag into a campaign with `teleop import`")
    try:
        return header, Rig.model_validate(header.rig)
    except ValueError as error:
        raise AlignmentError(f"the rig in its header cannot be read: {error}") from None


def parts_of(rig: Rig, stream: Stream) -> list[tuple[Part, tuple[str, ...]]]:
    """How to read a state, action, leader or policy stream, as `rig.streams()` gives it."""
    arm = rig.arms[stream.name.partition(".")[0]]
    layouts = {"state": arm.state_layout, "action": arm.action_layout, "leader": arm.leader_layout}
    layouts["policy"] = arm.command_layout(arm.policy.all_parts) if arm.policy else []
    return [each for each in layouts[stream.role] if each[0].topic == stream.topic]


def reader_for(rig: Rig, stream: Stream) -> NumberReader | ImageReader:
    if stream.role in ("camera", "depth"):
        return ImageReader()
    if stream.role in ("state", "action", "leader", "policy"):
        return JointReader(parts_of(rig, stream))
    return FieldReader(pose_columns if stream.role == "pose" else sensor_columns)


class TrackBuilder:
    def __init__(
        self, stream: Stream, reader: NumberReader | ImageReader, latency_ns: int | None = None
    ) -> None:
        """`latency_ns` is taken off in place of the one that `stream` states."""
        self.stream = stream if latency_ns is None else replace(stream, latency_ns=latency_ns)
        self._stated_latency_ns = stream.latency_ns
        self.log_ns: list[Times] = []
        self._reader = reader
        self._stamps_ns: list[Times] = []
        self._types: dict[str, bool] = {}

    def add(self, batch: Batch) -> None:
        stamped = self._types[batch.channel.type] = is_stamped(batch.channel)
        self._stamps_ns.append(batch.stamps_ns() if stamped else np.zeros_like(batch.log_ns))
        self.log_ns.append(batch.log_ns)
        self._reader.add(batch)

    def finish(self, shelf: Shelf) -> Track:
        """Its `received_ns` are log times."""
        stamps, log_ns = np.concatenate(self._stamps_ns), np.concatenate(self.log_ns)
        track = Track(self.stream, next(iter(self._types)), stamps, log_ns)
        track.stamps_run = all(self._types.values())
        track.stated_latency_ns = self._stated_latency_ns
        if isinstance(self._reader, NumberReader):
            track.numbers, track.problems = self._reader.finish(), self._reader.problems
            return track
        # Frames that the recorder left raw are on a topic of their own.
        order = log_ns.argsort(kind="stable") if len(self._types) > 1 else np.arange(len(log_ns))
        track.stamps_ns, track.received_ns = stamps[order], log_ns[order]
        track.times_ns, track.frame_id = track.received_ns, self._reader.frame_id
        track.frames = frames = self._reader.finish(self.stream.name, shelf, order)
        for number, form in enumerate(frames.known_formats):
            if form.problem:
                unusable = np.flatnonzero(frames.format_ids == number).tolist()
                track.problems |= dict.fromkeys(unusable, form.problem)
        return track


def load_recording(
    episode: Episode,
    roles: Collection[str] = ROW_ROLES,
    latencies_ns: Mapping[str, int] | None = None,
) -> Recording:
    """Faults in the data are kept in the tracks; only a damaged bag raises.

    A latency is the campaign's saved one, or else the rig's. `latencies_ns` replaces either, by
    stream; a camera's applies to its depth too.
    """
    header, rig = rig_of(episode)
    builders: dict[str, TrackBuilder] = {}
    by_topic: dict[str, list[TrackBuilder]] = {}
    standing: dict[str, list[bytes]] = {ARMS_TOPIC: [], STATIC_TOPIC: []}
    latencies = saved_latencies(episode.folder.parent.parent, header)
    for name, value in sorted((latencies_ns or {}).items()):
        latencies[name] = latencies[f"{name}.depth"] = value
    for stream in rig.streams():
        record = header.streams.get(stream.name)
        topic = record.topic if record else "/" + stream.topic.lstrip("/")
        if stream.role == "info":
            standing[topic] = []
        if stream.role not in roles:
            continue
        recorded = replace(stream, topic=topic, latency_ns=(record or stream).latency_ns)
        builder = TrackBuilder(recorded, reader_for(rig, stream), latencies.get(stream.name))
        builders[stream.name] = builder
        for each in filter(None, (topic, record.compressed_topic if record else None)):
            by_topic.setdefault(each, []).append(builder)

    simulated = header.clock == "simulation"
    shelf, ticks = Shelf(), []
    for batch in scan(episode.folder, {*by_topic, *standing, *[CLOCK_TOPIC] * simulated}, shelf):
        topic = batch.channel.topic
        for builder in by_topic.get(topic, ()):
            builder.add(batch)
        if topic == CLOCK_TOPIC:
            ticks.append((batch.log_ns, batch.stamps_ns()))
        elif (kept := standing.get(topic)) is not None:
            room = _MOST_KEPT.get(topic, 1) - len(kept)
            kept += map(batch.payload, range(min(room, len(batch.starts))))

    tracks = {name: each.finish(shelf) for name, each in builders.items() if each.log_ns}
    if simulated and tracks:
        use_simulation_time(list(tracks.values()), ticks)
    set_times(tracks.values(), _span(episode.timeline) if header.marked else None)
    streams = {name: builder.stream for name, builder in builders.items()}
    return Recording(header, rig, streams, tracks, standing, _span(episode.untrimmed))


def _span(timeline: Timeline) -> Span | None:
    start_ns, end_ns = timeline.start_ns, timeline.end_ns
    return None if start_ns is None or end_ns is None else (start_ns, end_ns)


def use_simulation_time(tracks: list[Track], ticks: list[tuple[Times, Times]]) -> SimulationClock:
    """Turn log times into simulation time, by /clock or else by the densest stamped stream."""
    if ticks:
        clock = SimulationClock(*map(np.concatenate, zip(*ticks, strict=True)))
    elif stamped := [each for each in tracks if each.stream.steady and each.stamps_ns[1:].any()]:
        densest = max(stamped, key=lambda track: len(track.stamps_ns))
        clock = SimulationClock(densest.received_ns, densest.stamps_ns)
    else:
        raise TeleopError("it is on simulation time, but has neither /clock nor a stamped stream")
    for track in tracks:
        track.times_ns = track.received_ns = clock.to_simulation(track.received_ns)
    return clock

"""Part of a bag: its opening frames at once, or all of it that is not damaged."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from segment_marker.errors import TeleopError
from teleop_recorder.align.recording import (
    CLOCK_TOPIC,
    Recording,
    TrackBuilder,
    reader_for,
    rig_of,
    use_simulation_time,
)
from teleop_recorder.align.timebase import set_times
from teleop_recorder.bags.scan import Shelf, scan_sound
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.latency import saved_latencies

_PAST_START_NS = 300_000_000


def read_opening(episode: Episode) -> Recording:
    """Its cameras, as far as the start mark. However long the bag, this reads about a second."""
    start = next((mark for mark in episode.marks if mark.kind == "start"), None)
    return read_until(episode, ("camera", "depth"), start.log_ns if start else 0)


def read_until(episode: Episode, roles: Collection[str], log_ns: int | None = None) -> Recording:
    """Stops a little after `log_ns`, and leaves out each chunk that fails its checksum."""
    header, rig = rig_of(episode)
    latencies = saved_latencies(episode.folder.parent.parent, header)
    builders: dict[str, TrackBuilder] = {}
    by_topic: dict[str | None, list[TrackBuilder]] = {}
    for stream in rig.streams():
        if stream.role in roles and (record := header.streams.get(stream.name)):
            recorded = replace(stream, latency_ns=record.latency_ns)
            builder = TrackBuilder(recorded, reader_for(rig, stream), latencies.get(stream.name))
            builders[stream.name] = builder
            for topic in (record.topic, record.compressed_topic):
                by_topic.setdefault(topic, []).append(builder)
    margin_ns = _PAST_START_NS + max([0, *(each.stream.latency_ns for each in builders.values())])
    shelf, ticks = Shelf(), []
    with suppress(TeleopError):
        for batch in scan_sound(episode.folder, {*filter(None, by_topic), CLOCK_TOPIC}, shelf):
            if log_ns is not None and batch.log_ns[0] > log_ns + margin_ns:
                if any(each.log_ns for each in builders.values()):
                    break
                log_ns = int(batch.log_ns[0])
            if batch.channel.topic == CLOCK_TOPIC:
                ticks.append((batch.log_ns, batch.stamps_ns()))
            for builder in by_topic.get(batch.channel.topic, ()):
                builder.add(batch)
    tracks = {name: each.finish(shelf) for name, each in builders.items() if each.log_ns}
    if header.clock == "simulation" and tracks:
        with suppress(TeleopError):
            use_simulation_time(list(tracks.values()), ticks)
    set_times(tracks.values())
    return Recording(header, rig, {n: each.stream for n, each in builders.items()}, tracks, {})

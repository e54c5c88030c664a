"""Bags as other programs write them."""

import sqlite3
from contextlib import closing

from mcap.writer import Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode
from rosbags.rosbag2 import Writer as RosbagsWriter
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from teleop_recorder.bags.foreign.bag import open_bag
from teleop_recorder.config.rig import Rig
from tests.support import synthetic as s


def rig_bursts(seconds, streams=None, rig=s.RIG):
    """`streams` replaces sources by stream name (None: nothing), or adds them by topic."""
    rig = Rig.model_validate(rig)
    topics = {stream.name: stream.topic for stream in rig.streams()}
    sources = s.default_sources(rig) | (streams or {})
    by_topic = {topics.get(name, name): each for name, each in sources.items() if each}
    return sorted(s.source_bursts(by_topic, s.START_NS, seconds), key=lambda b: b.received_ns)


def write_sqlite(folder, bursts, compression=None):
    writer, connections = RosbagsWriter(folder, version=8), {}
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        for burst in bursts:
            channel = burst.channel
            if channel.topic not in connections:
                types = get_typestore(Stores.EMPTY)
                types.register(get_types_from_msg(channel.definition[1], channel.type))
                connections[channel.topic] = writer.add_connection(
                    channel.topic, channel.type, typestore=types
                )
            writer.write(connections[channel.topic], burst.received_ns[0], burst.payloads[0])
    return folder


def write_mcap(path, bursts, **options):
    with path.open("wb") as file:
        writer, ids = Writer(file, **{"chunk_size": 9000} | options), {}
        writer.start("ros2")
        for burst in bursts:
            channel, (log_ns,) = burst.channel, burst.received_ns
            if channel.topic not in ids:
                encoding, text = channel.definition
                schema = writer.register_schema(channel.type, encoding, text.encode())
                ids[channel.topic] = writer.register_channel(channel.topic, "cdr", schema)
            writer.add_message(ids[channel.topic], log_ns, burst.payloads[0], log_ns)
        writer.finish()
    return path


def execute(bag, statement):
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute(statement)


def messages_of(path, topic):
    with open_bag(path) as bag:
        return [(log_ns, payload) for name, log_ns, _, payload in bag.messages() if name == topic]


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}

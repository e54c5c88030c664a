"""Write a rosbag2 folder with the `mcap` library, where there is no rosbag2."""

from pathlib import Path
from typing import ClassVar

from mcap.writer import CompressionType, Writer

from teleop_recorder.bags import durable
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.definitions import definition_of
from teleop_recorder.bags.metadata import FileSummary, describe, to_yaml, write_metadata


class McapFile:
    """One indexed, checksummed MCAP file in rosbag2's dialect."""

    def __init__(self, path: Path, chunk_bytes: int = 1 << 20) -> None:
        self.summary = FileSummary(path.name)
        self._file = path.open("xb")
        self._writer = Writer(self._file, chunk_size=chunk_bytes, compression=CompressionType.NONE)
        self._schema_ids: dict[str, int] = {}
        self._channel_ids: dict[str, int] = {}
        self._writer.start(profile="ros2")
        # Without this record rosbag2 reads the channels' QoS as an older version, and fails.
        self._writer.add_metadata("rosbag2", {"serialized_metadata": to_yaml(describe([]))})

    def write(self, burst: Burst) -> None:
        topic, summary = burst.channel.topic, self.summary
        channel_id = self._channel_ids.get(topic) or self._register(burst.channel)
        add = self._writer.add_message
        for row in zip(burst.received_ns, burst.payloads, burst.sent_ns, strict=True):
            add(channel_id, *row)
        summary.counts[topic] += len(burst.payloads)
        summary.first_ns = min(summary.first_ns, *burst.received_ns)
        summary.last_ns = max(summary.last_ns, *burst.received_ns)

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        with self._file:
            self._writer.finish()

    def _register(self, channel: Channel) -> int:
        if channel.type not in self._schema_ids:
            encoding, text = channel.definition or definition_of(channel.type)
            schema_id = self._writer.register_schema(channel.type, encoding, text.encode())
            self._schema_ids[channel.type] = schema_id
        details = {
            "offered_qos_profiles": to_yaml(channel.offered_qos) if channel.offered_qos else "",
            "topic_type_hash": channel.type_hash,
        }
        self.summary.channels[channel.topic] = channel
        self._channel_ids[channel.topic] = self._writer.register_channel(
            channel.topic, "cdr", self._schema_ids[channel.type], details
        )
        return self._channel_ids[channel.topic]


class McapWriter(McapFile):
    NAME: ClassVar[str] = "mcap"

    def __init__(self, folder: Path, chunk_bytes: int = 1 << 20) -> None:
        folder.mkdir(parents=True)
        self.path = folder / f"{folder.name}_0.mcap"
        super().__init__(self.path, chunk_bytes)

    def sync(self) -> None:
        durable.sync(self.path, uncache=True)

    def close(self) -> None:
        super().close()
        write_metadata(self.path.parent, [self.summary])

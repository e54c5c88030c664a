"""The messages of one storage file: MCAP or SQLite, perhaps inside zstd."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
import zstandard
from rosbags.rosbag2.metadata import dump_qos_v9, parse_qos

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Channel, Qos
from teleop_recorder.bags.mcap_records import DamagedBag, McapLayout, damage_named
from teleop_recorder.bags.metadata import from_yaml

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MCAP_MAGIC, _SQLITE_MAGIC = b"\x89MCAP", b"SQLite format 3\0"

Row = tuple[str, int, int, bytes]
"""Topic, log time, publish time and payload."""


class Topics:
    """What a bag's files and its metadata say about its topics, put together."""

    def __init__(self) -> None:
        self.channels: dict[str, Channel] = {}
        self.encodings: dict[str, str] = {}
        self.other_types: dict[str, str] = {}
        """A second type that a topic was published with."""

    def add(self, channel: Channel, encoding: str) -> str:
        if channel.type.count("/") == 1:  # before Dashing, names had no `msg`
            channel = replace(channel, type=channel.type.replace("/", "/msg/"))
        known = self.channels.get(channel.topic, channel)
        self.encodings.setdefault(channel.topic, encoding)
        if channel.type and known.type != channel.type:
            self.other_types[channel.topic] = channel.type
        else:
            self.channels[channel.topic] = replace(
                known,
                offered_qos=known.offered_qos or channel.offered_qos,
                type_hash=known.type_hash or channel.type_hash,
                definition=known.definition or channel.definition,
            )
        return channel.topic


def offered_qos(stored: Any) -> list[Qos]:
    """From any version's spelling. QoS that cannot be read costs no data, and is left out."""
    try:
        return _qos_of_text(stored) if isinstance(stored, str) else _qos(stored)
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError):
        return []


def _qos(stored: Any) -> list[Qos]:
    return [dict(each) for each in dump_qos_v9(parse_qos(stored))]


@lru_cache(256)
def _qos_of_text(text: str) -> list[Qos]:
    stored = from_yaml(text)
    return [] if isinstance(stored, str) else _qos(stored)


class Storage:
    """`scratch` is a new path for a copy, where the file cannot be read in place."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = self._readable = path
        if _magic(path).startswith(ZSTD_MAGIC):
            self._readable = _unpack(path, scratch)
        magic = _magic(self._readable)
        self.format = "mcap" if magic.startswith(_MCAP_MAGIC) else "sqlite3"
        if magic.startswith(b"#ROSBAG"):
            raise TeleopError(f"{path} is a ROS 1 bag; convert it first with rosbags-convert")
        if not magic.startswith((_MCAP_MAGIC, _SQLITE_MAGIC)):
            reason = "it is neither MCAP nor SQLite" if magic else "it is empty"
            raise TeleopError(f"{path} is not a bag: {reason}")
        # A killed recorder leaves messages in a log, and SQLite applies that by writing.
        logs = [Path(f"{path}{end}") for end in ("-wal", "-journal")]
        self._logs = [log for log in logs if log.is_file() and log.stat().st_size]
        if self._logs and self._readable == path:
            self._readable = shutil.copyfile(path, scratch)
            for log in self._logs:
                shutil.copyfile(log, f"{scratch}{log.name.removeprefix(path.name)}")

    def messages(self, topics: Topics) -> Iterator[Row]:
        """In the order of writing. A topic is in `topics` before its first message."""
        return self._mcap(topics) if self.format == "mcap" else self._sqlite(topics)

    def _mcap(self, topics: Topics) -> Iterator[Row]:
        with self._readable.open("rb") as file, damage_named(self.path):
            layout = McapLayout(file)

            def learn(key: int) -> str:
                record = layout.channels[key]
                schema = layout.schemas[record.schema_id] if record.schema_id else None
                text = schema.data.decode(errors="replace") if schema else ""
                channel = Channel(
                    record.topic,
                    schema.name if schema else "",
                    offered_qos(record.metadata.get("offered_qos_profiles", "")),
                    record.metadata.get("topic_type_hash", ""),
                    (schema.encoding, text) if schema and text else None,
                )
                return topics.add(channel, record.message_encoding)

            names: dict[int, str] = {}
            for key, log_ns, sent_ns, payload in layout.messages():
                if key not in names:
                    names[key] = learn(key)
                yield names[key], log_ns, sent_ns, payload
            for key, record in layout.channels.items():
                if record.topic not in topics.channels:
                    learn(key)

    def _sqlite(self, topics: Topics) -> Iterator[Row]:
        # Even `mode=ro` would leave -wal and -shm files beside the original.
        address = self._readable.absolute().as_uri() + ("" if self._logs else "?immutable=1")
        try:
            with closing(sqlite3.connect(address, uri=True)) as database, damage_named(self.path):
                names = self._sqlite_topics(database, topics)
                query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
                for key, log_ns, payload in database.execute(query):
                    if key not in names or type(payload) is not bytes or type(log_ns) is not int:
                        raise ValueError("a message has no topic, time or data")
                    yield names[key], log_ns, log_ns, payload
        except sqlite3.Error as error:
            raise DamagedBag(f"{self.path} is damaged: {error}") from None

    def _sqlite_topics(self, database: sqlite3.Connection, topics: Topics) -> dict[int, str]:
        listed = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = {name for (name,) in listed}
        if not {"topics", "messages"} <= tables:
            raise TeleopError(f"{self.path} is not a bag: it is some other SQLite database")
        definitions = {}
        if "message_definitions" in tables:
            query = "SELECT topic_type, encoding, encoded_message_definition FROM "
            rows = database.execute(query + "message_definitions")
            definitions = {name: (encoding, text) for name, encoding, text in rows if text}
        cursor, names = database.execute("SELECT * FROM topics"), {}
        for values in cursor:
            row = dict(zip([each[0] for each in cursor.description], values, strict=True))
            channel = Channel(
                str(row["name"]),
                str(row["type"]),
                offered_qos(row.get("offered_qos_profiles")),
                row.get("type_description_hash") or "",
                definitions.get(row["type"]),
            )
            names[row["id"]] = topics.add(channel, row["serialization_format"])
        return names


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC))


def _unpack(path: Path, target: Path) -> Path:
    room = shutil.disk_usage(target.parent).free * 0.9
    try:
        with path.open("rb") as packed, target.open("xb") as plain:
            reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            while piece := reader.read(1 << 20):
                if plain.tell() + len(piece) > room:
                    raise TeleopError(f"{path}: {target.parent} has too little room to unpack it")
                plain.write(piece)
    except zstandard.ZstdError as error:
        raise DamagedBag(f"{path} is damaged: {error}") from None
    return target

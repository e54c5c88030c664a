"""Read anybody's ROS 2 bag: MCAP or SQLite, split, compressed, with or without metadata.yaml."""

import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml
import zstandard

from segment_marker.errors import TeleopError
from teleop_recorder.bags import metadata
from teleop_recorder.bags.channel import Channel, Qos, qos
from teleop_recorder.bags.mcap_records import MAX_BLOCK_BYTES, DamagedBag, McapLayout, damage_named

Stored = tuple[Channel, int, int, bytes]
"""A message's channel, log time, publish time and payload."""

_DATA_FILE = re.compile(r"[^.].*\.(mcap|db3)(\.zstd)?")
_ZSTD = b"\x28\xb5\x2f\xfd"


class Bag:
    """A folder, its metadata.yaml, or one data file. Nothing is written beside it."""

    def __init__(self, path: Path) -> None:
        path = path.expanduser()
        self.path = path = path.parent if path.name == metadata.FILE_NAME else path
        self.channels: dict[str, Channel] = {}
        """Whole, with the empty topics, once all messages have been read."""
        self.counts = Counter[str]()
        self._declared: dict[str, int] = {}
        self._declared_total = 0
        if not path.exists():
            raise TeleopError(f"{path} does not exist")
        if path.suffix == ".bag" and path.is_file():
            raise TeleopError(f"{path} is a ROS 1 bag; convert it first with rosbags-convert")
        found = [each for each in (path.iterdir() if path.is_dir() else [path]) if each.is_file()]
        names = {each.name for each in found if _DATA_FILE.fullmatch(each.name)}
        # Playing a compressed bag leaves an unpacked copy beside each file.
        found = [each for each in found if each.name in names and f"{each.name}.zstd" not in names]
        self.files = sorted(found, key=lambda each: (len(each.name), each.name))
        if (path / metadata.FILE_NAME).is_file():
            self._read_metadata(path / metadata.FILE_NAME)
        if not self.files:
            raise TeleopError(f"{path} is not a bag: it has no .mcap or .db3 file")

    def _read_metadata(self, path: Path) -> None:
        if not (content := path.read_bytes()).strip():
            return
        try:
            described = yaml.safe_load(content)["rosbag2_bagfile_information"]
            for entry in described.get("topics_with_message_count") or ():
                topic = entry["topic_metadata"]
                self.channels[topic["name"]] = Channel(topic["name"], str(topic["type"]))
                self._declared[topic["name"]] = int(entry["message_count"])
            self._declared_total = int(described.get("message_count", 0))
            # Old versions put the folder's name in front.
            listed = [Path(each).name for each in described["relative_file_paths"]]
        except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError) as error:
            raise DamagedBag(f"{path} is not rosbag2's metadata: {error!r}") from None
        present = {each.name.removesuffix(".zstd"): each for each in self.files}
        listed = list(dict.fromkeys(name.removesuffix(".zstd") for name in listed))
        if missing := [name for name in listed if name not in present]:
            raise DamagedBag(f"{self.path} declares files that it lacks: {', '.join(missing)}")
        if unlisted := [name for name in present if name not in listed]:
            raise DamagedBag(
                f"{path} does not list {', '.join(unlisted)}; give one file, or reindex the bag"
            )
        self.files = [present[name] for name in listed]

    def messages(self) -> Iterator[Stored]:
        """All of them, as written. At the end it raises if any that were declared are missing."""
        self.counts = counts = Counter[str]()
        for path in self.files:
            for channel, log_ns, sent_ns, payload in self._file(path):
                counts[channel.topic] += 1
                # CDR begins with a zero, so this is rosbag2's compression of single messages.
                if payload.startswith(_ZSTD):
                    payload = _unpack(path, payload)
                yield channel, log_ns, sent_ns, payload
        wanted = [(count, counts[topic], f" on {topic}") for topic, count in self._declared.items()]
        for declared, held, where in [*wanted, (self._declared_total, counts.total(), "")]:
            if held < declared:
                raise DamagedBag(
                    f"{self.path} declares {declared} messages{where} but holds {held}"
                )

    def _file(self, path: Path) -> Iterator[Stored]:
        read = self._sqlite if ".db3" in path.suffixes[-2:] else self._mcap
        journal = path.with_name(f"{path.name}-wal")
        if path.suffix != ".zstd" and not (journal.is_file() and journal.stat().st_size):
            yield from read(path, path)
            return
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "copy")
            if path.suffix == ".zstd":
                with path.open("rb") as packed, copy.open("wb") as unpacked:
                    try:
                        zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
                    except zstandard.ZstdError as error:
                        raise DamagedBag(f"{path} is damaged: {error}") from None
            else:
                # The newest messages are still in the journal, and SQLite writes to apply it.
                shutil.copyfile(path, copy)
                shutil.copyfile(journal, f"{copy}-wal")
            yield from read(path, copy)

    def _mcap(self, path: Path, source: Path) -> Iterator[Stored]:
        with source.open("rb") as file, damage_named(path):
            layout, known = McapLayout(file), dict[int, Channel]()

            def channel_of(key: int) -> Channel:
                record = layout.channels[key]
                schema = layout.schemas.get(record.schema_id)
                if record.message_encoding != "cdr":
                    text = f"{record.topic} is encoded as {record.message_encoding!r}, not as cdr"
                    raise TeleopError(f"{path} is not a ROS 2 bag: {text}")
                known[key] = self.channels[record.topic] = Channel(
                    record.topic,
                    schema.name if schema else "",
                    _offered(record.metadata.get("offered_qos_profiles", "")),
                    record.metadata.get("topic_type_hash", ""),
                    (schema.encoding, schema.data.decode()) if schema else None,
                )
                return known[key]

            for key, log_ns, sent_ns, payload in layout.messages():
                yield known.get(key) or channel_of(key), log_ns, sent_ns, payload
            for key, record in layout.channels.items():
                if record.topic not in self.channels:
                    channel_of(key)

    def _sqlite(self, path: Path, source: Path) -> Iterator[Stored]:
        address = source.absolute().as_uri() + ("?immutable=1" if source == path else "")
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                texts = {}
                if database.execute("PRAGMA table_info(message_definitions)").fetchall():
                    columns = "topic_type, encoding, encoded_message_definition"
                    rows = database.execute(f"SELECT {columns} FROM message_definitions")
                    texts = {name: (encoding, text) for name, encoding, text in rows}
                known = {}
                for values in (cursor := database.execute("SELECT * FROM topics")):
                    row = dict(zip((each[0] for each in cursor.description), values, strict=True))
                    known[row["id"]] = self.channels[row["name"]] = Channel(
                        row["name"],
                        row["type"],
                        _offered(row.get("offered_qos_profiles") or ""),
                        row.get("type_description_hash") or "",
                        texts.get(row["type"]),
                    )
                query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
                for key, log_ns, payload in database.execute(query):
                    yield known[key], int(log_ns), int(log_ns), bytes(payload)
        except (sqlite3.Error, LookupError, TypeError, ValueError) as error:
            raise DamagedBag(f"{path} is damaged: {error}") from None


def _unpack(path: Path, payload: bytes) -> bytes:
    try:
        if zstandard.frame_content_size(payload) > MAX_BLOCK_BYTES:
            raise DamagedBag(f"{path} has a message of over {MAX_BLOCK_BYTES >> 30} GB")
        return zstandard.ZstdDecompressor().decompress(payload, max_output_size=1 << 28)
    except zstandard.ZstdError as error:
        raise DamagedBag(f"{path} is damaged: {error}") from None


def _offered(text: str) -> list[Qos]:
    """What matters for playing, whether spelt in words or, before Jazzy, in numbers."""
    try:
        profiles: Any = yaml.safe_load(text) or []
        return [
            qos(
                reliable=each["reliability"] not in (2, "best_effort"),
                latched=each["durability"] in (1, "transient_local"),
                depth=int(each["depth"]) or 10,
            )
            for each in profiles
        ]
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return []

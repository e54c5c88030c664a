"""A bag as a user names it: a rosbag2 folder, with or without metadata, or one file."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
import zstandard

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Channel
from teleop_recorder.bags.foreign.storage import ZSTD_MAGIC, Row, Storage, Topics, offered_qos
from teleop_recorder.bags.mcap_records import MAX_UNPACKED_BYTES, DamagedBag, check_unpacked_size
from teleop_recorder.bags.metadata import FILE_NAME, read_metadata

_PART = re.compile(r"(?P<bag>[^.].*?)(?:_(?P<number>\d{1,5}))?\.(?:mcap|db3)(?:\.zstd?)?", re.S)
_PACKED = re.compile(r"\.zstd?$")


class ForeignBag:
    def __init__(self, path: Path, scratch: Path) -> None:
        if not path.exists():
            raise TeleopError(f"{path} does not exist")
        if not path.is_dir() and not path.is_file():
            raise TeleopError(f"{path} is not a bag: it is neither a folder nor a file")
        self.path = path = path.parent if path.name == FILE_NAME else path
        self.folder = path if path.is_dir() else path.parent
        self.topics = Topics()
        self.notes: list[str] = []
        self._declared, self._declared_total = Counter[str](), 0
        files = self._folder_files() if path.is_dir() else self._one_file()
        self.files = [Storage(file, scratch / str(n)) for n, file in enumerate(files)]

    def messages(self) -> Iterator[Row]:
        """In the order of writing, unpacked. Call `check_counts` after the last."""
        unpacker = zstandard.ZstdDecompressor()
        for file in self.files:
            for row in file.messages(self.topics):
                # CDR begins with a zero byte, so this holds with no metadata too.
                if row[3][:4] == ZSTD_MAGIC:
                    row = *row[:3], _unpack(unpacker, row, file.path)
                yield row

    def check_counts(self, counts: dict[str, int]) -> None:
        claims = [(f" on {t}", count, counts.get(t, 0)) for t, count in self._declared.items()]
        for where, declared, held in [*claims, ("", self._declared_total, sum(counts.values()))]:
            if held < declared:
                raise DamagedBag(
                    f"{self.path} is incomplete: its {FILE_NAME} declares {declared} "
                    f"messages{where}, but it holds {held}"
                )

    def _folder_files(self) -> list[Path]:
        # Playing a compressed bag leaves an unpacked copy of each file beside it.
        present = {
            _PACKED.sub("", each.name): each
            for each in sorted(self.folder.iterdir())
            if _PART.fullmatch(each.name) and each.is_file()
        }
        if not (metadata := self._metadata()):
            return self._unlisted(list(present.values()))
        names, files = self._believe(metadata), []
        for name in names:
            file = present.pop(_PACKED.sub("", name), self.folder / name)
            if not file.is_file():
                raise DamagedBag(f"{self.path} is incomplete: its file {name} is missing")
            files.append(file)
        self.notes += [f"{name} is not listed in {FILE_NAME}, and was not read" for name in present]
        return files

    def _one_file(self) -> list[Path]:
        """The metadata beside a file counts only if it is about that file alone."""
        try:
            metadata = self._metadata()
            if metadata and _file_names(metadata) == [self.path.name]:
                self._believe(metadata)
        except (DamagedBag, LookupError, TypeError):
            self.notes.append(f"the {FILE_NAME} beside it cannot be read, and was not used")
        return [self.path]

    def _unlisted(self, files: list[Path]) -> list[Path]:
        parts = {file: match for file in files if (match := _PART.fullmatch(file.name))}
        inside = any(self.folder.glob(f"*/{FILE_NAME}"))
        if len({match["bag"] for match in parts.values()}) > 1 or (inside and not files):
            pattern = f"{shlex.quote(str(self.folder))}/*"
            raise TeleopError(f"{self.path} holds separate bags; name each, as in {pattern}")
        if not files:
            raise TeleopError(f"{self.path} is not a bag: it has no .mcap or .db3 file")
        numbers = {file: int(match["number"] or 0) for file, match in parts.items()}
        first, last = min(numbers.values()), max(numbers.values())
        if missing := set(range(first, last)) - set(numbers.values()):
            raise DamagedBag(f"{self.path} is incomplete: its part {min(missing)} is missing")
        return sorted(files, key=numbers.__getitem__)

    def _metadata(self) -> Any:
        file = self.folder / FILE_NAME
        if not file.is_file():
            return None
        with self._metadata_errors():
            return read_metadata(file)

    def _believe(self, metadata: Any) -> list[str]:
        with self._metadata_errors():
            self._declared_total = int(metadata.get("message_count", 0))
            for entry in metadata.get("topics_with_message_count") or ():
                topic = entry["topic_metadata"]
                channel = Channel(
                    str(topic["name"]),
                    str(topic["type"]),
                    offered_qos(topic.get("offered_qos_profiles")),
                    str(topic.get("type_description_hash") or ""),
                )
                self.topics.add(channel, topic.get("serialization_format", "cdr"))
                self._declared[channel.topic] += int(entry["message_count"])
            return _file_names(metadata)

    @contextmanager
    def _metadata_errors(self) -> Iterator[None]:
        try:
            yield
        except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
            reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise DamagedBag(
                f"{self.folder / FILE_NAME} is not rosbag2's metadata: {' '.join(reason.split())}"
            ) from None


@contextmanager
def open_bag(path: Path, scratch_in: Path | None = None) -> Iterator[ForeignBag]:
    """Compressed files are unpacked under `scratch_in`, by default the temporary folder."""
    with TemporaryDirectory(prefix="teleop-", dir=scratch_in) as scratch:
        yield ForeignBag(path.expanduser(), Path(scratch))


def _file_names(metadata: Any) -> list[str]:
    # Before version 4 they began with the folder's name, which may since have changed.
    paths = metadata["relative_file_paths"]
    return list(dict.fromkeys(re.split(r"[/\\]", path)[-1] for path in paths))


def _unpack(unpacker: zstandard.ZstdDecompressor, row: Row, path: Path) -> bytes:
    try:
        check_unpacked_size(zstandard.frame_content_size(row[3]), "it")
        return unpacker.decompress(row[3], max_output_size=MAX_UNPACKED_BYTES)
    except (zstandard.ZstdError, ValueError) as error:
        raise DamagedBag(f"{path} is damaged: a message on {row[0]}: {error}") from None

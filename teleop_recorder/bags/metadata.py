"""rosbag2's metadata.yaml, version 9."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from teleop_recorder.bags import durable
from teleop_recorder.bags.channel import Channel
from teleop_recorder.config.yaml_text import read_yaml

FILE_NAME = "metadata.yaml"
MAX_BYTES = 16 << 20
_MAX_VALUES = 2_000_000


@dataclass
class FileSummary:
    name: str
    channels: dict[str, Channel] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    first_ns: int = 2**63 - 1
    last_ns: int = 0


def describe(files: Sequence[FileSummary]) -> dict[str, Any]:
    channels = {topic: channel for file in files for topic, channel in file.channels.items()}
    counts = sum((file.counts for file in files), Counter[str]())
    return {
        "version": 9,
        "storage_identifier": "mcap",
        **_extent(files),
        "topics_with_message_count": [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": channel.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": channel.offered_qos,
                    "type_description_hash": channel.type_hash,
                },
                "message_count": counts[topic],
            }
            for topic, channel in channels.items()
        ],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file.name for file in files],
        "files": [{"path": file.name, **_extent([file])} for file in files],
        "custom_data": None,
        "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
    }


def _extent(files: Sequence[FileSummary]) -> dict[str, Any]:
    first_ns = min((file.first_ns for file in files if file.counts), default=0)
    last_ns = max((file.last_ns for file in files), default=0)
    return {
        "duration": {"nanoseconds": last_ns - first_ns},
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "message_count": sum(file.counts.total() for file in files),
    }


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False)


def from_yaml(text: bytes | str) -> Any:
    return read_yaml(text, _MAX_VALUES)


def read_metadata(path: Path) -> Any:
    """Of any version, and unchecked. None for the empty file that a power cut leaves."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MiB")
    document = from_yaml(path.read_bytes())
    return document and document["rosbag2_bagfile_information"]


def write_metadata(folder: Path, files: Sequence[FileSummary]) -> None:
    text = to_yaml({"rosbag2_bagfile_information": describe(files)})
    durable.write_text(folder / FILE_NAME, text)

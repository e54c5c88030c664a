"""Read messages from a finished rosbag2 folder."""

from collections.abc import Collection, Iterator
from pathlib import Path
from struct import error as StructError

from mcap.exceptions import McapError
from mcap.reader import make_reader

from segment_marker.errors import TeleopError
from teleop_recorder.bags.repair import mcap_files


def read_topics(folder: Path, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
    """Topic, log time and payload of each message, in time order within each file."""
    for path in mcap_files(folder):
        try:
            with path.open("rb") as file:
                messages = make_reader(file, validate_crcs=True).iter_messages(topics)
                for _, channel, message in messages:
                    yield channel.topic, message.log_time, message.data
        except (McapError, StructError, ValueError, KeyError) as error:
            raise TeleopError(f"{path} is damaged: {error}") from None

"""Read messages from a finished rosbag2 folder."""

from collections.abc import Collection, Iterator
from pathlib import Path

from teleop_recorder.bags.mcap_records import McapLayout, damage_named
from teleop_recorder.bags.repair import mcap_files


def read_topics(folder: Path, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
    """Topic, log time and payload of each message, in the order of writing."""
    for path in mcap_files(folder):
        with path.open("rb") as file, damage_named(path):
            layout = McapLayout(file)
            for channel, log_ns, _, payload in layout.messages(topics):
                yield layout.channels[channel].topic, log_ns, payload

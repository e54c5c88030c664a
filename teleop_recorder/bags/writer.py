"""The bag writer seam: rosbag2 where it imports, else the `mcap` library."""

from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Protocol

from teleop_recorder.bags.channel import Burst


class BagWriter(Protocol):
    """Makes a new rosbag2 folder that holds one MCAP file. Failures are OSErrors."""

    NAME: ClassVar[str]
    path: Path

    def __init__(self, folder: Path, chunk_bytes: int = ...) -> None: ...

    def write(self, burst: Burst) -> None: ...

    def flush(self) -> None:
        """Call it regularly: a message survives a kill after at most three calls."""

    def sync(self) -> None:
        """Wait until what is flushed is on the disk. Another thread may call it."""

    def close(self) -> None: ...


def choose_writer() -> type[BagWriter]:
    if find_spec("rosbag2_py"):
        from teleop_recorder.bags.rosbag2_writer import Rosbag2Writer

        return Rosbag2Writer
    from teleop_recorder.bags.mcap_writer import McapWriter

    return McapWriter

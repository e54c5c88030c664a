"""Write a rosbag2 folder with rosbag2 itself."""

import ctypes
import errno
import os
import tempfile
from collections import deque
from itertools import repeat
from pathlib import Path
from typing import ClassVar

import rosbag2_py
from rosbag2_py import _storage

from teleop_recorder.bags import durable
from teleop_recorder.bags.cdr import STRING, encode_string
from teleop_recorder.bags.channel import Burst, Channel, Qos
from teleop_recorder.bags.checksums import Checksummer

PADDING = Channel("/teleop/padding", STRING)
_libc = ctypes.CDLL(None, use_errno=True)


class Rosbag2Writer:
    NAME: ClassVar[str] = "rosbag2_py"

    def __init__(self, folder: Path, chunk_bytes: int = 1 << 20) -> None:
        self.path = folder / f"{folder.name}_0.mcap"
        self._chunk_bytes = chunk_bytes
        self._checksummer = Checksummer(self.path)
        self._topics: set[str] = set()
        self._size = self._last_ns = 0
        self._fresh = False
        self._flushes_waited: int | None = None
        self._writer = rosbag2_py.SequentialWriter()
        with tempfile.NamedTemporaryFile("w", dir=_scratch_folder()) as config:
            config.write(f"chunkSize: {chunk_bytes}\nnoChunkCRC: true\ncompression: None\n")
            config.flush()
            options = rosbag2_py.StorageOptions(str(folder), "mcap", storage_config_uri=config.name)
            try:
                self._writer.open(options, rosbag2_py.ConverterOptions("cdr", "cdr"))
            except RuntimeError as error:
                raise OSError(errno.EIO, str(error)) from None

    def write(self, burst: Burst) -> None:
        topic = burst.channel.topic
        if topic not in self._topics:
            self._create(burst.channel)
        rows = repeat(topic), burst.payloads, burst.received_ns, burst.sent_ns
        deque(map(self._writer.write, *rows), maxlen=0)
        self._fresh, self._last_ns = True, burst.received_ns[-1]

    def flush(self) -> None:
        """rosbag2 cannot be told to close a chunk, so one that stays open is filled up."""
        if self._grew():
            self._flushes_waited = None
        if self._flushes_waited is not None:
            self._flushes_waited += 1
        elif self._fresh:
            self._flushes_waited = 0
        if self._flushes_waited == 2:
            self.write(Burst.of(PADDING, encode_string(" " * self._chunk_bytes), self._last_ns))
            self._grew()
            self._flushes_waited = None
        self._fresh = False

    def sync(self) -> None:
        self._checksummer.catch_up()
        durable.sync(self.path, uncache=True)

    def close(self) -> None:
        self._writer.close()
        self._checksummer.catch_up()

    def _grew(self) -> bool:
        # The MCAP plugin writes through stdio, never flushes it, and ignores its errors.
        if _libc.fflush(None):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        before, self._size = self._size, self.path.stat().st_size
        return self._size > before

    def _create(self, channel: Channel) -> None:
        offered = [_to_rclcpp(each) for each in channel.offered_qos]
        details = 0, channel.topic, channel.type, "cdr", offered, channel.type_hash
        self._writer.create_topic(rosbag2_py.TopicMetadata(*details))
        self._topics.add(channel.topic)


def _scratch_folder() -> str | None:
    """In memory, so that a full system disk does not stop a recording onto another."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def _to_rclcpp(offered: Qos) -> object:
    profile = _storage.QoS(max(offered["depth"], 1))
    for policy in ("reliability", "durability", "liveliness"):
        choices = getattr(_storage, f"rmw_qos_{policy}_policy_t")
        getattr(profile, policy)(
            getattr(choices, f"RMW_QOS_POLICY_{policy}_{offered[policy]}".upper())
        )
    for policy in ("deadline", "lifespan", "liveliness_lease_duration"):
        # The binding takes 32-bit seconds; left unset, a duration is infinite anyway.
        if offered[policy]["sec"] < 2**31:
            getattr(profile, policy)(_storage.Duration(*offered[policy].values()))
    return profile

"""A topic's messages in memory: times and plain values, which become CDR only when written."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from tests.support import synthetic as made
from tests.support.synthetic import header, message

DEPTH_HEADER = bytes(12)
"""compressed_depth_image_transport's, which says nothing for 16-bit depth."""
_STAMP = struct.Struct("<iI")


@dataclass(frozen=True, eq=False)
class Stream:
    """Times are nanoseconds from the episode's start mark."""

    stamps: np.ndarray
    received: np.ndarray
    values: Sequence
    """An array with a row for each message, or a list of encoded images or of anything else."""
    pack: Callable
    """Makes a message of one value, stamped zero."""
    definition = None

    def but(self, **changes) -> "Stream":
        return replace(self, **changes)

    def during(self, start_ns, end_ns) -> np.ndarray:
        return (start_ns <= self.stamps) & (self.stamps < end_ns)

    def only(self, kept) -> "Stream":
        """The messages that a mask or a list of indices picks."""
        indices = np.arange(len(self.stamps))[kept]
        values = self.values
        values = [values[n] for n in indices] if isinstance(values, list) else values[indices]
        return self.but(stamps=self.stamps[indices], received=self.received[indices], values=values)

    def later(self, by_ns) -> "Stream":
        return self.but(stamps=self.stamps + by_ns, received=self.received + by_ns)

    def messages(self, start_ns, _seconds):
        """As `synthetic.Source` gives them. A stamp that would be before 1970 is zero."""
        times = zip(self.stamps.tolist(), self.received.tolist(), strict=True)
        for value, (stamp_ns, received_ns), (kind, payload) in zip(
            self.values, times, self._serialised, strict=True
        ):
            stamp = _STAMP.pack(*divmod(max(start_ns + stamp_ns, 0), 10**9))
            if kind == "tf2_msgs/msg/TFMessage":
                # Each transform has a stamp of its own, which follows no fixed offset.
                payload = made.serialise(self.pack(value, start_ns + stamp_ns))
            else:
                payload = b"".join((payload[:4], stamp, memoryview(payload)[12:]))
            yield start_ns + received_ns, kind, payload

    @cached_property
    def _serialised(self):
        return [(each.__msgtype__, made.serialise(each)) for each in map(self.pack, self.values)]


def sent(random, true_ns, values, pack, *, jitter_ms=0.05, delay_ms=0.4) -> Stream:
    """With a driver's scatter in the stamps, and a busy computer's in the receive times."""
    true_ns = np.asarray(true_ns, np.int64)
    count = len(true_ns)
    stamps = true_ns + (random.normal(0, jitter_ms, count).clip(-2, 2) * 1e6).astype(np.int64)
    return Stream(stamps, arrivals(random, stamps, delay_ms), values, pack)


def arrivals(random, stamps, delay_ms) -> np.ndarray:
    """About every five seconds the receiver stalls for 5 to 25 ms, and messages queue up."""
    count, seconds = len(stamps), np.ptp(stamps) / 1e9
    stalls = (random.random(count) < seconds / 5 / count) * random.uniform(5, 25, count)
    delays_ms = delay_ms * random.lognormal(0, 0.25, count) + stalls
    queued = np.maximum.accumulate(stamps + (delays_ms * 1e6).astype(np.int64))
    return queued + np.arange(count)


def beside(random, leader: Stream, values, pack, delay_ms) -> Stream:
    """A stream with another's stamps: its camera_info, its depth or its stereo mate."""
    return Stream(leader.stamps, arrivals(random, leader.stamps, delay_ms), values, pack)


def jpeg(pixels, quality=85) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def depth_png(millimetres) -> bytes:
    return DEPTH_HEADER + cv2.imencode(".png", millimetres)[1].tobytes()


def pixels_of(data: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(data.removeprefix(DEPTH_HEADER), "u1"), cv2.IMREAD_UNCHANGED)


def images(frame, label="bgr8; jpeg compressed bgr8"):
    return lambda data: replace(made.compressed_image(0, data, label), header=header(0, frame))


def joint_states(names):
    """A row is the positions, then the velocities and efforts if there are any."""
    return lambda row: made.joint_state(0, names, *row.reshape(-1, len(names)))


def poses(frame):
    """A row is x, y, z and a quaternion."""
    return lambda row: replace(made.pose_stamped(0, row[:3], row[3:]), header=header(0, frame))


def wrenches(frame):
    def pack(row):
        wrench = message("geometry_msgs/Wrench", *map(_vector, row.reshape(2, 3)))
        return message("geometry_msgs/WrenchStamped", header(0, frame), wrench)

    return pack


def imus(frame):
    """A row is the angular velocity and the acceleration."""
    unknown, absent = np.zeros(9), np.r_[-1.0, np.zeros(8)]
    level = message("geometry_msgs/Quaternion", 0, 0, 0, 1)

    def pack(row):
        rates = _vector(row[:3]), unknown, _vector(row[3:]), unknown
        return message("sensor_msgs/Imu", header(0, frame), level, absent, *rates)

    return pack


def camera_infos(frame):
    """A value is a calibration file's fields, with flat matrices."""
    whole = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    keys = "distortion_coefficients", "camera_matrix", "rectification_matrix", "projection_matrix"

    def pack(value):
        size = value["image_height"], value["image_width"], value["distortion_model"]
        arrays = (np.array(value[key], float) for key in keys)
        return message("sensor_msgs/CameraInfo", header(0, frame), *size, *arrays, 0, 0, whole)

    return pack


def transforms(links, stamp_ns=0):
    """Each link is a parent, a child, and x, y, z and a quaternion."""

    def one(parent, child, row):
        turn = message("geometry_msgs/Quaternion", *row[3:])
        placed = message("geometry_msgs/Transform", _vector(row[:3]), turn)
        return message("geometry_msgs/TransformStamped", header(stamp_ns, parent), child, placed)

    return message("tf2_msgs/TFMessage", [one(*link) for link in links])


def _vector(values):
    return message("geometry_msgs/Vector3", *values)

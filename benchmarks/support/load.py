"""Publish a rig's worth of messages until Ctrl-C, then save the stamps that were sent.

python -m benchmarks.support.load NAME STAMPS.npz
"""

import array
import heapq
import signal
import struct
import sys
import time
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Source:
    topic: str
    kind: str
    rate: int
    size: tuple[int, int] = (640, 480)
    jpeg_bytes: int = 50_000


def _cameras(count, kind, **options):
    suffix = "/compressed" if kind == "jpeg" else ""
    return [Source(f"/cam{n}/image_raw{suffix}", kind, 30, **options) for n in range(count)]


def _arm(name, state_rate, action_rate):
    return [
        Source(f"/{name}/joint_states", "joints", state_rate),
        Source(f"/{name}/commands", "joints", action_rate),
    ]


_REST = [
    Source("/cam0/depth", "depth", 30),
    *_arm("main", 500, 200),
    Source("/wrench", "wrench", 1000),
    Source("/imu", "imu", 200),
]
LOADS = {
    "reference": _cameras(4, "jpeg") + _REST,
    "raw": _cameras(4, "rgb") + _REST,
    "quiet": [
        Source("/cam0/image_raw/compressed", "jpeg", 5, jpeg_bytes=2000),
        *_arm("main", 10, 10),
    ],
    "small": _cameras(2, "jpeg") + _arm("main", 50, 50),
    "two-arm": _cameras(6, "jpeg", jpeg_bytes=150_000)
    + _arm("left", 500, 200)
    + _arm("right", 500, 200),
}
JOINTS = [f"joint{n}" for n in range(7)]


def rig_of(name):
    """The rig file's contents for a load."""
    rig = {"name": name, "cameras": {}, "arms": {}, "sensors": {}}
    for source in LOADS[name]:
        owner = source.topic.split("/")[1]
        if source.kind in ("jpeg", "rgb"):
            rig["cameras"][owner] = {"topic": source.topic}
        elif source.kind == "depth":
            rig["cameras"][owner]["depth"] = source.topic
        elif source.kind == "joints":
            role = "action" if source.topic.endswith("commands") else "state"
            rig["arms"].setdefault(owner, {"joints": JOINTS})[role] = source.topic
        else:
            rig["sensors"][owner] = {"topic": source.topic}
    return rig | {"inputs": [{"type": "joy", "topic": "/joy", "bindings": {0: "advance"}}]}


def _message(source, random):
    from geometry_msgs.msg import WrenchStamped
    from sensor_msgs.msg import CompressedImage, Image, Imu, JointState

    width, height = source.size
    if source.kind == "jpeg":
        return CompressedImage(
            format="jpeg", data=array.array("B", random.bytes(source.jpeg_bytes))
        )
    if source.kind in ("rgb", "depth"):
        encoding, step = ("rgb8", 3 * width) if source.kind == "rgb" else ("16UC1", 2 * width)
        data = array.array("B", random.bytes(step * height))
        return Image(width=width, height=height, encoding=encoding, step=step, data=data)
    if source.kind == "joints":
        values = random.random(len(JOINTS)).tolist()
        return JointState(name=JOINTS, position=values, velocity=values, effort=values)
    return WrenchStamped() if source.kind == "wrench" else Imu()


def main(name, stamps_file):
    import rclpy
    from rclpy.serialization import serialize_message
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, random = rclpy.create_node("load"), np.random.default_rng(0)
    stopping = []
    signal.signal(signal.SIGINT, lambda *_: stopping.append(True))
    sources, streams, due = LOADS[name], [], []
    start_ns = time.time_ns()
    for index, source in enumerate(sources):
        message = _message(source, random)
        publisher = node.create_publisher(type(message), source.topic, 10)
        streams.append((publisher, serialize_message(message), array.array("q")))
        heapq.heappush(due, (start_ns + int(random.integers(10**9 // source.rate)), index))
    while not stopping:
        stamp_ns, index = due[0]
        if (wait_ns := stamp_ns - time.time_ns()) > 0:
            time.sleep(wait_ns / 1e9)
        publisher, payload, sent = streams[index]
        stamp = struct.pack("<iI", *divmod(stamp_ns, 10**9))
        publisher.publish(b"".join((payload[:4], stamp, memoryview(payload)[12:])))
        sent.append(stamp_ns)
        heapq.heapreplace(due, (stamp_ns + 10**9 // sources[index].rate, index))
    np.savez(stamps_file, *(np.array(sent) for _, _, sent in streams))
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])

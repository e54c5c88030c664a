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

import cv2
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


def _pictures(width, height, random):
    """A few of one scene. Noise would fail the trial episode, which stops a recording."""
    scene = cv2.resize(random.integers(0, 255, (6, 8, 3), np.uint8), (width, height))
    return [np.roll(scene, shift, axis=1) for shift in range(4)]


def _jpeg(picture, size):
    """Exactly `size` bytes, the rest of them comments."""
    while (spare := size - len(data := cv2.imencode(".jpg", picture)[1].tobytes())) < 4:
        picture = picture[::2, ::2]
    parts = [len(part) for part in np.array_split(np.empty(spare), spare // 60_000 + 1)]
    comments = [b"\xff\xfe" + struct.pack(">H", n - 2) + bytes(n - 4) for n in parts]
    return b"".join([data[:2], *comments, data[2:]])


def _messages(source, random):
    """They are sent round and round."""
    from geometry_msgs.msg import WrenchStamped
    from sensor_msgs.msg import CompressedImage, Image, Imu, JointState

    width, height = source.size
    if source.kind == "jpeg":
        jpegs = (_jpeg(each, source.jpeg_bytes) for each in _pictures(width, height, random))
        return [CompressedImage(format="jpeg", data=array.array("B", each)) for each in jpegs]
    if source.kind in ("rgb", "depth"):
        encoding, step = ("rgb8", 3 * width) if source.kind == "rgb" else ("16UC1", 2 * width)
        shape = {"width": width, "height": height, "encoding": encoding, "step": step}
        contents = (each.tobytes()[: step * height] for each in _pictures(width, height, random))
        return [Image(**shape, data=array.array("B", each)) for each in contents]
    if source.kind == "joints":
        angles = np.linspace(0, 2 * np.pi, 4 * source.rate, endpoint=False)
        rows = np.sin(angles[:, None] + np.arange(len(JOINTS)) + random.random() / 50) / 2
        return [JointState(name=JOINTS, position=v, velocity=v, effort=v) for v in rows.tolist()]
    return [WrenchStamped() if source.kind == "wrench" else Imu()]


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
        messages = _messages(source, random)
        publisher = node.create_publisher(type(messages[0]), source.topic, 10)
        streams.append((publisher, list(map(serialize_message, messages)), array.array("q")))
        heapq.heappush(due, (start_ns + int(random.integers(10**9 // source.rate)), index))
    while not stopping:
        stamp_ns, index = due[0]
        if (wait_ns := stamp_ns - time.time_ns()) > 0:
            time.sleep(wait_ns / 1e9)
        publisher, payloads, sent = streams[index]
        payload = payloads[len(sent) % len(payloads)]
        stamp = struct.pack("<iI", *divmod(stamp_ns, 10**9))
        publisher.publish(b"".join((payload[:4], stamp, memoryview(payload)[12:])))
        sent.append(stamp_ns)
        heapq.heapreplace(due, (stamp_ns + 10**9 // sources[index].rate, index))
    np.savez(stamps_file, *(np.array(sent) for _, _, sent in streams))
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])

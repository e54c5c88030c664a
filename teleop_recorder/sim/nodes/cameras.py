"""The cameras, in a process of their own so that rendering never delays a joint state."""

import struct
import threading

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_msgs.msg import UInt8MultiArray
from threadpoolctl import threadpool_limits

from teleop_recorder.capture.node import run_node, spin
from teleop_recorder.config.streams import Stream
from teleop_recorder.sim.faults import Injector, Sample
from teleop_recorder.sim.nodes import common
from teleop_recorder.sim.nodes.common import Tick, header, relative
from teleop_recorder.sim.optics import HEIGHT, WIDTH, pinholes, sim_rig
from teleop_recorder.sim.render import SUPERSAMPLE, View
from teleop_recorder.sim.world import TICK_NS, History, World

_DEPTH_HEADER = struct.pack("<iff", 0, 0, 0)
"""compressed_depth_image_transport's, whose quantisation only 32-bit depth uses."""
_TOO_LATE_NS = 250_000_000


class Feed:
    """One image topic and its camera_info."""

    def __init__(self, node: Node, stream: Stream, info_topic: str, seed: int) -> None:
        self.stream, self._seed = stream, seed
        self.camera = camera = pinholes()[stream.name.removesuffix(".depth")]
        self._frame = sim_rig().cameras[camera.name].optical_frame(camera.name)
        self._images = node.create_publisher(CompressedImage, relative(stream.topic), 30)
        self._infos = node.create_publisher(CameraInfo, relative(info_topic), 30)
        self._info = CameraInfo(
            width=WIDTH,
            height=HEIGHT,
            distortion_model="plumb_bob",
            d=[0.0] * 5,
            k=camera.matrix.ravel(),
            r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
            p=camera.projection.ravel(),
        )

    def publish(self, history: History, sample: Sample, supersample: int) -> None:
        view = View(self.camera, history.at(sample.shown_ns))
        image = CompressedImage(header=header(sample.stamp_ns, self._frame))
        if self.stream.role == "depth":
            image.format = "16UC1; compressedDepth png"
            image.data.frombytes(_DEPTH_HEADER + view.depth_png())
        else:
            image.format = "bgr8; jpeg compressed bgr8"
            image.data.frombytes(view.jpeg(self._seed, supersample))
        self._info.header = image.header
        self._infos.publish(self._info)
        self._images.publish(image)


class Cameras:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._seed, self._faults = common.seed_and_faults(node)
        self._every = common.slowness(node)
        self._history: History | None = None
        self._skipped = 0
        self._late: dict[int, bool] = {}
        # Textures take a moment to make, which must not cost frames.
        for camera in pinholes().values():
            View(camera, World(0)).colour()
        streams = {stream.name: stream for stream in sim_rig().streams()}
        self._feeds = [
            Feed(node, stream, streams[f"{name}.info"].topic, self._seed)
            for name, stream in streams.items()
            if stream.role in ("camera", "depth")
        ]
        node.create_subscription(UInt8MultiArray, common.TICK_TOPIC, self._on_tick, 200)

    def _on_tick(self, message: UInt8MultiArray) -> None:
        """Take the exposures that fell in the tick that has just ended."""
        tick = Tick.unpack(message.data)
        end_ns = tick.world.at_ns
        start_ns = end_ns - TICK_NS * self._every
        if self._history is None or end_ns <= self._history.latest.at_ns:
            self._history = History(tick.world, common.KEPT_TICKS)
            return
        self._history.add(tick.world)
        injector = Injector(self._faults, self._seed, tick.epoch_ns)
        for feed in self._feeds:
            for at_ns in feed.camera.exposures_ns(tick.epoch_ns, start_ns, end_ns):
                if (at_ns - tick.epoch_ns) // feed.camera.period_ns % self._every:
                    continue
                if self._too_late(at_ns, tick.epoch_ns):
                    self._skipped += 1
                    text = f"this machine cannot keep up: {self._skipped} frames skipped so far"
                    self._node.get_logger().warning(text, throttle_duration_sec=5.0)
                elif sample := injector.sample(feed.stream.name, at_ns, tick.episode_ns):
                    feed.publish(self._history, sample, SUPERSAMPLE if self._every == 1 else 1)

    def _too_late(self, at_ns: int, epoch_ns: int) -> bool:
        """Skip a reference frame together with its nearest mates, so that the rest still match."""
        cycle = round((at_ns - epoch_ns) / (self._feeds[0].camera.period_ns * self._every))
        if cycle not in self._late:
            behind_ns = self._node.get_clock().now().nanoseconds - at_ns
            self._late = {cycle - 1: self._late.get(cycle - 1, False)}
            # Ten a second are kept for as long as may be, since a long gap spoils an episode.
            self._late[cycle] = behind_ns > _TOO_LATE_NS * (1 if cycle % (3 // self._every) else 3)
        return self._late[cycle]


def body(node: Node, stopping: threading.Event) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)  # numpy 1.26's BLAS threads would spin on every other core.
    Cameras(node)
    spin(node, stopping)


if __name__ == "__main__":
    run_node("sim_cameras", body)

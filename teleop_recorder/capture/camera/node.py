"""Publish one source's frames for every camera of the rig that reads it."""

import ctypes
import queue
import sys
import threading
import time
from array import array

import cv2
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from segment_marker.errors import TeleopError, suggest
from teleop_recorder.capture.bringup.cameras import device_groups, shared_device
from teleop_recorder.capture.camera.frame import BadFrame, Frame
from teleop_recorder.capture.camera.source import TIMEOUT_S, Source
from teleop_recorder.capture.camera.timing import SECOND_NS
from teleop_recorder.capture.node import parameter, rig_parameter, spin
from teleop_recorder.config.camera import Camera

QUEUE_DEPTH = 30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Outlet:
    """One camera's image and camera_info topics."""

    def __init__(self, node: Node, name: str, camera: Camera) -> None:
        self._name, self._camera, self._log = name, camera, node.get_logger()
        self._compressed = camera.topic.endswith("/compressed")
        kind = CompressedImage if self._compressed else Image
        self._images = node.create_publisher(kind, camera.topic, QUEUE_DEPTH)
        self._infos = node.create_publisher(CameraInfo, camera.camera_info, QUEUE_DEPTH)
        self._size: tuple[int, int] | None = None
        self._info = CameraInfo()

    def publish(self, whole: Frame, stamp: Time) -> None:
        frame = whole.half(self._camera.device.half if self._camera.device else None)
        header = Header(stamp=stamp.to_msg(), frame_id=self._camera.optical_frame(self._name))
        # rclpy checks each element of anything but an array.array.
        if self._compressed:
            data = array("B", frame.compressed(self._camera.jpeg_quality))
            image = CompressedImage(header=header, format="jpeg", data=data)
        else:
            rgb = cv2.cvtColor(frame.pixels(), cv2.COLOR_BGR2RGB)
            image = Image(header=header, encoding="rgb8", data=array("B", rgb.tobytes()))
            image.height, image.width, image.step = rgb.shape[0], rgb.shape[1], rgb.strides[0]
        self._images.publish(image)
        if self._size != (frame.width, frame.height):
            self._size = (frame.width, frame.height)
            self._info = self._describe(*self._size)
        self._info.header = header
        self._infos.publish(self._info)

    def _describe(self, width: int, height: int) -> CameraInfo:
        self._log.info(f"{self._name}: {width}x{height} on {self._images.topic_name}")
        if (calibration := self._camera.calibration) is None:
            return CameraInfo(width=width, height=height)  # A zero K says "not calibrated".
        if problem := calibration.mismatch(width, height):
            self._log.error(f"{self._name}: {problem}")
        return CameraInfo(
            width=calibration.image_width,
            height=calibration.image_height,
            distortion_model=calibration.distortion_model,
            d=calibration.distortion_coefficients,
            k=calibration.camera_matrix,
            r=calibration.rectification_matrix,
            p=calibration.projection_matrix,
        )


def publish_camera(node: Node, stopping: threading.Event) -> None:
    _keep_freed_memory()
    rig = rig_parameter(node)
    name = parameter(node, "camera", "", "A camera of the rig; all that share its source run.")
    groups = {each: group for group in device_groups(rig) for each in group}
    if name not in groups:
        raise TeleopError(f"no camera {name!r} has a device; {suggest(name, groups)}")
    device = shared_device(rig, groups[name])
    outlets = [Outlet(node, each, rig.cameras[each]) for each in groups[name]]
    source = Source(device, rig.cameras[name].rate or rig.fps, stopping)
    log = node.get_logger()
    frames: queue.Queue[Frame] = queue.Queue(maxsize=8)

    def report(problem: str | None) -> None:
        if problem:
            log.error(f"{device.label}: {problem}; trying again")
        else:
            log.info(f"reading {device.label}")

    def read() -> None:
        # On its own thread, so that a slow encode never delays a frame's arrival time.
        for frame in source.frames(report):
            try:
                frames.put_nowait(frame)
            except queue.Full:
                log.warning("dropping frames: publishing is too slow", throttle_duration_sec=5)

    reader = threading.Thread(target=read, daemon=True)
    spinner = threading.Thread(target=spin, args=(node, stopping))
    reader.start()
    spinner.start()
    try:
        while not stopping.is_set():
            try:
                frame = frames.get(timeout=0.1)
            except queue.Empty:
                hung = time.monotonic_ns() - source.alive_ns > 2 * TIMEOUT_S * SECOND_NS
                if not stopping.is_set() and (
                    not reader.is_alive() or (hung and device.kind == "v4l2")
                ):
                    # Exit code 1, so that the launcher starts this node again.
                    sys.exit(f"error: {device.label} has stopped giving frames")
                continue
            stamp = _ros_time(node, frame.steady_ns)
            try:
                for outlet in outlets:
                    outlet.publish(frame, stamp)
            except BadFrame as error:
                log.warning(f"{device.label}: {error}", throttle_duration_sec=5)
    finally:
        stopping.set()
        spinner.join()
        reader.join(timeout=1)


def _keep_freed_memory() -> None:
    """glibc gives each image's memory back, and faulting it in again costs as much as decoding."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def _ros_time(node: Node, steady_ns: int) -> Time:
    clock = node.get_clock()
    if clock.ros_time_is_active:  # A real age means nothing in simulated time.
        return clock.now()
    # Being preempted between the two reads only lowers the offset, so the largest is right.
    offset_ns = max(clock.now().nanoseconds - time.monotonic_ns() for _ in range(3))
    return Time(nanoseconds=steady_ns + offset_ns)

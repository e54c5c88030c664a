"""The camera drivers known by name, each set up from the topics that the rig asks for."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.config.camera import ZED_TOPIC, Camera, base_topic, info_topic_of
from teleop_recorder.config.rig import Rig, ros_name

_REALSENSE_TOPIC = re.compile(r"(/?\w+(?:/\w+)*?)/(color|infra[12]?)/image(_rect)?_raw")
_REALSENSE_SWITCHES: dict[str, dict[str, Any]] = {
    "infra1/": {"enable_infra1": True},
    "infra2/": {"enable_infra2": True},
    "color/": {"enable_color": True},
    "depth/": {"enable_depth": True},
    "depth/color/points": {"pointcloud.enable": True},
    "aligned_depth_to_": {"enable_depth": True, "align_depth.enable": True, "enable_sync": True},
    "gyro/": {"enable_gyro": True},
    "accel/": {"enable_accel": True},
    "imu": {"enable_gyro": True, "enable_accel": True, "unite_imu_method": 2},
}


def known_driver(rig: Rig, name: str) -> NodeSpec:
    driver = rig.cameras[name].driver
    build = {
        "usb_cam": _usb_cam,
        "v4l2_camera": _v4l2_camera,
        "realsense2_camera": _realsense,
        "zed": _zed,
    }
    assert driver is not None and driver.type is not None
    return build[driver.type](rig, name, dict(driver.parameters))


def _usb_cam(rig: Rig, name: str, given: dict[str, Any]) -> NodeSpec:
    camera = rig.cameras[name]
    parameters = {
        "camera_name": ros_name(name),
        "frame_id": camera.optical_frame(name),
        "framerate": camera.rate or rig.fps,
    } | given
    if isinstance(parameters["framerate"], int):  # The node dies on an integer.
        parameters["framerate"] = float(parameters["framerate"])
    return _webcam("usb_cam", "usb_cam_node_exe", name, camera, parameters)


def _v4l2_camera(rig: Rig, name: str, given: dict[str, Any]) -> NodeSpec:
    camera = rig.cameras[name]
    parameters = {"camera_frame_id": camera.optical_frame(name)} | given
    return _webcam("v4l2_camera", "v4l2_camera_node", name, camera, parameters)


def _webcam(
    package: str, executable: str, name: str, camera: Camera, parameters: dict[str, Any]
) -> NodeSpec:
    namespace = base_topic(camera.topic).rpartition("/")[0]
    if camera.calibration and "camera_info_url" not in parameters:
        file = _stored(camera.calibration.as_file(ros_name(name)))
        parameters["camera_info_url"] = f"file://{file}"
    remappings = _image_remaps("image_raw", camera.topic, camera.camera_info)
    return NodeSpec(
        f"{ros_name(name)}_driver",
        package=package,
        executable=executable,
        namespace=namespace,
        parameters=parameters,
        remappings={old: new.removeprefix(_inside(namespace)) for old, new in remappings.items()},
    )


def _inside(namespace: str) -> str:
    """What a relative topic loses inside this namespace. An absolute one stays whole."""
    return f"{namespace}/" if namespace and not namespace.startswith("/") else ""


def _realsense(rig: Rig, name: str, given: dict[str, Any]) -> NodeSpec:
    camera = rig.cameras[name]
    native = _REALSENSE_TOPIC.match(camera.topic)
    namespace, _, node = native[1].rpartition("/") if native else ("", "", ros_name(name))
    wanted = _topics_under(rig, native[1]) if native else []
    remappings: dict[str, str] = {}
    if not native or native[2] == "color":
        wanted.append("color/")
        # The D405's colour comes from its depth module, and is called rectified.
        for image in ("~/color/image_raw", "~/color/image_rect_raw"):
            remappings |= _image_remaps(image, camera.topic, camera.camera_info)
    if camera.depth and not (native and camera.depth.startswith(f"{native[1]}/")):
        wanted.append(aligned := "aligned_depth_to_color/image_raw")
        remappings |= _image_remaps(f"~/{aligned}", camera.depth, info_topic_of(camera.depth))
    # Unused streams are off: they would cost USB bandwidth.
    parameters: dict[str, Any] = {"camera_name": ros_name(name)}
    parameters |= {f"enable_{each}": False for each in ("depth", "infra1", "infra2")}
    for start, switches in _REALSENSE_SWITCHES.items():
        if any(topic.startswith(start) for topic in wanted):
            parameters |= switches
    if serial := given.get("serial_no"):  # The driver drops the _, which keeps digits a string.
        given["serial_no"] = "_" + serial.removeprefix("_")
    return NodeSpec(
        node,
        package="realsense2_camera",
        executable="realsense2_camera_node",
        namespace=namespace,
        parameters=parameters | given,
        remappings={old: new.removeprefix(_inside(namespace)) for old, new in remappings.items()},
    )


def _zed(rig: Rig, name: str, given: dict[str, Any]) -> NodeSpec:
    match = ZED_TOPIC.match(rig.cameras[name].topic)
    assert match is not None
    namespace, _, node = match[1].strip("/").rpartition("/")
    # Given a namespace, the launch file names the node after the camera.
    nested = {"namespace": namespace, "camera_name": node}
    arguments = nested if "/" in namespace else {"camera_name": namespace, "node_name": node}
    # Its tracking would give the camera a second parent in the robot's tree.
    arguments |= {"publish_tf": "false", "publish_map_tf": "false"}
    topics = _topics_under(rig, match[1])
    needs = {
        "video.publish_left_right": r"(left|right)/",
        "video.publish_stereo": r"stereo/",
        "video.publish_raw": r"\w+/\w+/raw/",
        "video.publish_gray": r"\w+/gray/",
        "sensors.publish_imu": r"imu/data$",
    }
    overrides = [f"{key}:=true" for key, p in needs.items() if any(re.match(p, t) for t in topics)]
    if theirs := given.pop("param_overrides", None):
        overrides.append(str(theirs))
    if overrides:
        arguments["param_overrides"] = ";".join(overrides)
    return NodeSpec(
        ros_name(f"{namespace}/{node}".replace("/", "_")),
        package="zed_wrapper",
        launch_file="zed_camera.launch.py",
        parameters=arguments | given,
    )


def _topics_under(rig: Rig, node: str) -> list[str]:
    topics = (stream.topic for stream in rig.streams())
    return [topic[len(node) + 1 :] for topic in topics if topic.startswith(f"{node}/")]


def _image_remaps(native: str, topic: str, info_topic: str) -> dict[str, str]:
    """A remap of an image topic does not carry its transports or its camera_info along."""
    suffixes = ("", "/compressed", "/compressedDepth")
    remappings = {native + suffix: base_topic(topic) + suffix for suffix in suffixes}
    return remappings | {info_topic_of(native): info_topic}


def _stored(text: str) -> Path:
    """A driver reads its calibration from a file, and the rig holds only the numbers."""
    folder = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser().absolute() / "camera_info"
    path = folder / f"teleop_{hashlib.sha256(text.encode()).hexdigest()[:16]}.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path

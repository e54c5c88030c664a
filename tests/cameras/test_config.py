from pathlib import Path

import cv2
import numpy as np
import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.cameras import camera_nodes, shared_device
from teleop_recorder.capture.camera.source import attempts
from teleop_recorder.config.calibration import load_calibration
from teleop_recorder.config.device import Device
from teleop_recorder.config.rig import Rig, load_rig
from tests.support.process import wait_until

CALIB = Path(__file__).parents[3] / "shared/data/calib"
INLINE = "{image_width: 672, image_height: 376, camera_matrix: [9, 0, 3, 0, 9, 2, 0, 0, 1]}"


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))

    def nodes(*cameras, more=""):
        path = tmp_path / "rig.yaml"
        path.write_text("name: r\ncameras:\n" + "".join(f"  {c}\n" for c in cameras) + more)
        nodes.rig = load_rig(path)
        assert Rig.model_validate(nodes.rig.model_dump(mode="json")) == nodes.rig
        found = camera_nodes(nodes.rig, path)
        assert all(each.respawn for each in found)
        return found

    return nodes


def test_usb_cam_gets_a_float_rate_and_a_calibration_file(nodes):
    driver = "{type: USB_CAM, parameters: {framerate: 15, video_device: /dev/video2}}"
    (spec,) = nodes(f"w: {{topic: /w/image_raw, calibration: {INLINE}, driver: {driver}}}")
    assert (spec.package, spec.executable) == ("usb_cam", "usb_cam_node_exe")
    assert "framerate:=15.0" in spec.argv()
    file = Path(spec.parameters["camera_info_url"].removeprefix("file://"))
    assert load_calibration(file) == nodes.rig.cameras["w"].calibration


def test_one_realsense_serves_its_cameras_and_sensors(nodes):
    driver = "{type: realsense, parameters: {serial_no: 012345, rgb_camera: {exposure: 90}}}"
    (spec,) = nodes(
        f"a: {{topic: /head/rs/infra1/image_rect_raw, driver: {driver}}}",
        f"b: {{topic: /head/rs/infra2/image_rect_raw, driver: {driver}}}",
        more="sensors: {imu: /head/rs/imu}",
    )
    assert (spec.namespace, spec.name) == ("/head", "rs")
    on = {key for key, value in spec.parameters.items() if value is True}
    assert on == {"enable_infra1", "enable_infra2", "enable_gyro", "enable_accel"}
    assert (spec.parameters["serial_no"], spec.parameters["rgb_camera.exposure"]) == ("_012345", 90)


def test_zed_is_named_after_its_topic_and_told_to_publish_both_eyes(nodes):
    driver = "{type: ZED, parameters: {camera_model: zed2i}}"
    (spec,) = nodes(
        f"l: {{topic: /top/zed_node/left/color/rect/image, driver: {driver}}}",
        "r: {topic: /top/zed_node/right/color/rect/image, stereo_with: l}",
    )
    assert set(spec.argv()) >= {
        "camera_name:=top",
        "node_name:=zed_node",
        "camera_model:=zed2i",
        "param_overrides:=video.publish_left_right:=true",
    }


def test_any_node_launch_file_or_command(nodes, tmp_path):
    node, launch, command = nodes(
        "a: {topic: /a, driver: {package: p, executable: e, remappings: {image: /a}}}",
        "b: {topic: /b, driver: {launch: my.launch.py, parameters: {fps: 30}}}",
        "c: {topic: /c, driver: {command: \"./cam 'two words' $HOME\"}}",
        "d: {topic: /d, driver: {command: [./cam, two words, $HOME]}}",
    )
    assert node.argv()[:4] == ["ros2", "run", "p", "e"] and "image:=/a" in node.argv()
    assert launch.argv()[-2:] == [str(tmp_path / "my.launch.py"), "fps:=30"]
    assert command.argv() == [str(tmp_path / "cam"), "two words", "$HOME"]


@pytest.mark.ros
@pytest.mark.parametrize(
    ("driver", "native", "topic"),
    [
        ("usb_cam", "image_raw", "/wrist/rgb/compressed"),
        ("v4l2_camera", "image_raw", "arm/wrist/image_raw"),
        ("v4l2_camera", "image_raw", "/image"),
        ("realsense", "~/color/image_raw", "/camera/camera/color/image_raw"),
        ("realsense", "~/color/image_rect_raw", "hand/d405/color/image_raw/compressed"),
        ("realsense", "~/color/image_raw", "/head/rgb"),
    ],
)
def test_a_drivers_own_topic_names_land_on_the_rigs(nodes, graph, driver, native, topic):
    import rclpy
    from sensor_msgs.msg import CameraInfo, Image

    (spec,) = nodes(f"cam: {{topic: {topic}, driver: {driver}}}")
    arguments = ["--ros-args", *spec.ros_arguments()]
    node = rclpy.create_node("driver", cli_args=arguments, context=graph.node.context)
    suffix = "/compressed" if topic.endswith("/compressed") else ""
    node.create_publisher(Image, native + suffix, 1)
    node.create_publisher(CameraInfo, native.rpartition("image")[0] + "camera_info", 1)
    for wanted in (topic, nodes.rig.cameras["cam"].camera_info):
        wait_until(lambda wanted=wanted: graph.node.count_publishers(wanted), wanted)
    node.destroy_node()


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ("driver: usbcam", "did you mean 'usb_cam'"),
        ("driver: zed", "needs camera_model"),
        ("driver: {type: zed, parameters: {camera_model: zedm}}", "cannot remap"),
        ("driver: {executable: e}", "package: is required"),
        ("driver: {package: p}", "exactly one of"),
        ("driver: {command: x, parameters: {a: 1}}", "does not go with command"),
        ("driver: usb_cam, device: 0", "not both"),
        ("driver: 'rtsp://a:secret@127.0.0.1'", "goes under `device`"),
        ("device: 'ftp://a:secret@127.0.0.1'", "ftp:// is not read"),
        ("device: absent.mp4", "no file .*absent.mp4"),
        ("device: {source: a.mp4, size: 640x480}", "only a V4L2 device"),
        ("calibration: absent.yaml", "absent.yaml: No such file"),
        ("calibration: 'package://absent/c.yaml'", "'absent' is not installed"),
        (f"calibration: {INLINE.replace('9', '0')}", "focal lengths"),
    ],
)
def test_mistakes_are_named(nodes, camera, message):
    with pytest.raises(TeleopError, match=message) as error:
        nodes(f"a: {{topic: /a, {camera}}}")
    assert "secret" not in str(error.value)


def test_a_stereo_pair_on_one_device_must_say_its_halves(nodes):
    with pytest.raises(TeleopError, match="half: left"):
        nodes("l: {topic: /l/i, device: 0}", "r: {topic: /r/i, device: 0, stereo_with: l}")


def test_v4l2_is_asked_for_mjpeg_at_the_calibrated_size(nodes):
    (_,) = nodes(
        f"l: {{topic: /l/i, calibration: {INLINE}, device: {{source: 2, half: left}}}}",
        "r: {topic: /r/i, stereo_with: l, device: {source: /dev/video2, half: right}}",
    )
    first, second = attempts(shared_device(nodes.rig, ["l", "r"]), 30)
    assert first == second | {"input_format": "mjpeg"}
    assert (second["video_size"], second["framerate"]) == ("1344x376", "30")


@pytest.mark.parametrize(
    "url",
    [
        "u:secret@cam/a",
        "u:se/cret@cam",
        "u:se@cret@cam",
        "cam/secret",
        "cam?p=secret",
        "u:se#c@cam",
    ],
)
def test_no_part_of_a_password_is_in_a_label(url):
    device = Device(source=f"rtsp://{url}")
    assert device.label in ("rtsp://cam", "rtsp://…")
    assert "cam" not in repr(device)


@pytest.mark.skipif(not CALIB.is_dir(), reason="needs ../shared/data")
def test_published_calibrations_load():
    loaded = {path.stem: load_calibration(path) for path in CALIB.iterdir()}
    assert loaded["so101_cam_overhead"].camera_matrix[2] == 322.55886768241146
    assert loaded["zed_right"].projection_matrix[3] == -359.466975


def test_a_file_written_by_opencv_loads(tmp_path):
    storage = cv2.FileStorage(str(tmp_path / "c.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", np.array([[500.0, 0, 320], [0, 501, 240], [0, 0, 1]]))
    storage.write("distortion_coefficients", np.full((8, 1), 1e-5))
    storage.release()
    text = (tmp_path / "c.yml").read_text()
    # OpenCV 4 and before write this first line.
    (tmp_path / "c.yml").write_text("%YAML:1.0\n" + text.partition("\n")[2])
    calibration = load_calibration(tmp_path / "c.yml")
    assert calibration.projection_matrix == (500, 0, 320, 0, 0, 501, 240, 0, 0, 0, 1, 0)
    assert calibration.distortion_model == "rational_polynomial"

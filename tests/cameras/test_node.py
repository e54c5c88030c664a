"""The camera node as a process, started as the launcher starts it."""

import base64
import signal
from pathlib import Path

import av
import numpy as np
import pytest

from teleop_recorder.capture.bringup.cameras import camera_nodes
from teleop_recorder.config.rig import load_rig
from tests.cameras.footage import IpCamera, jpeg, picture, write_video
from tests.support.process import wait_until

pytestmark = pytest.mark.ros
msg = pytest.importorskip("sensor_msgs.msg")
DATA = Path(__file__).parents[3] / "shared/data"


@pytest.fixture
def start(tmp_path, spawn):
    def start(cameras, *ros_arguments):
        path = tmp_path / "rig.yaml"
        path.write_text(f"name: bench\ncameras:\n{cameras}")
        (spec,) = camera_nodes(load_rig(path), path)
        return spawn(*spec.argv(), *ros_arguments)

    return start


def stamps(messages):
    return [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in list(messages)]


def rgb(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3).astype(int)


def test_an_mjpeg_file_passes_through_untouched_and_loops(tmp_path, graph, start):
    with av.open(write_video(tmp_path / "clip: é.avi", "mjpeg")) as container:
        stored = [bytes(packet) for packet in container.demux() if packet.size]
    images = graph.collect(msg.CompressedImage, "/robot/wrist/image_raw/compressed")
    infos = graph.collect(msg.CameraInfo, "/robot/wrist/camera_info")
    cameras = '  wrist: {topic: wrist/image_raw/compressed, device: "clip: é.avi"}'
    process = start(cameras, "-r", "__ns:=/robot")
    wait_until(lambda: len(images) > 40 and infos, "four loops")
    assert process.interrupt() == 0

    assert {bytes(image.data) for image in images} == set(stored)
    assert np.median(np.diff(stamps(images))) == pytest.approx(20e6, abs=1e5)
    assert min(np.diff(stamps(images))) > 19e6
    assert (infos[-1].width, infos[-1].height, infos[-1].k[0]) == (64, 48, 0)
    assert images[0].header.frame_id == "wrist_optical_frame"


def test_side_by_side_becomes_a_pair_with_one_stamp(tmp_path, graph, start):
    write_video(tmp_path / "pair.mp4")
    left, right = (graph.collect(msg.Image, f"/{side}/image") for side in ("left", "right"))
    start(
        "  left: {topic: /left/image, device: {source: pair.mp4, half: left}}\n"
        "  right: {topic: /right/image, stereo_with: left, device: {source: pair.mp4, half: RIGHT}}"
    )
    wait_until(lambda: len(set(stamps(left)) & set(stamps(right))) > 15, "pairs")

    assert (left[0].width, left[0].height, left[0].step, left[0].encoding) == (32, 48, 96, "rgb8")
    assert rgb(left[0])[24, 16, [0, 2]] == pytest.approx([200, 0], abs=12)
    assert rgb(right[0])[24, 16, [0, 2]] == pytest.approx([0, 200], abs=12)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
def test_real_footage_comes_with_its_calibration(graph, start):
    images = graph.collect(msg.CompressedImage, "/wrist/image_raw/compressed")
    infos = graph.collect(msg.CameraInfo, "/wrist/camera_info")
    start(
        "  wrist:\n    topic: /wrist/image_raw/compressed\n"
        f"    device: {DATA}/video/so101_wrist.mp4\n    calibration: {DATA}/calib/usb_cam.yaml"
    )
    wait_until(lambda: len(set(stamps(images)) & set(stamps(infos))) > 5, "images with info")

    assert bytes(images[0].data[:2]) == b"\xff\xd8"
    assert (infos[0].width, infos[0].k[0], infos[0].d[0]) == (640, 438.783367, -0.361976)


def test_a_stream_reconnects_and_its_password_is_never_shown(graph, start):
    images = graph.collect(msg.CompressedImage, "/ip/compressed")
    with IpCamera() as camera:
        camera.plugged = False
        process = start(f"  ip: {{topic: /ip/compressed, device: '{camera.url}/?key=hunter2'}}")
        for outages in (1, 2):
            wait_until(lambda n=outages: process.output.count("5XX") == n, "the outage's report")
            images.clear()
            camera.plugged = True
            wait_until(lambda: len(images) > 10, "images")
            camera.plugged = False
    process.popen.send_signal(signal.SIGTERM)
    assert process.popen.wait(20) == 0

    assert {bytes(image.data) for image in images} <= {jpeg(number) for number in range(10)}
    assert base64.b64decode(camera.logins[0].split()[1]) == b"admin:hunter2"
    assert "hunter2" not in process.output + " ".join(process.argv)
    assert f"http://127.0.0.1:{camera.server_port}" in process.output


def test_an_h264_stream_keeps_the_senders_spacing(graph, start):
    images = graph.collect(msg.Image, "/ip/image")
    with IpCamera() as camera:
        start(f"  ip: {{topic: /ip/image, device: '{camera.url}/ts'}}")
        wait_until(lambda: len(images) > 60, "images")

    assert np.median(np.diff(stamps(images))) == pytest.approx(20e6, abs=2e4)
    assert min(np.abs(rgb(images[-1]) - picture(n)[..., ::-1]).mean() for n in range(10)) < 8


@pytest.mark.parametrize(
    ("device", "cause"), [("/dev/v4l/by-id/absent", "No such file"), ("rig.yaml", "Invalid data")]
)
def test_a_source_that_cannot_be_read_is_named(start, device, cause):
    process = start(f"  wrist: {{topic: /wrist/image, device: {device}}}")
    wait_until(lambda: f"{device}: {cause}" in process.output, lambda: process.output)
    assert process.interrupt() == 0

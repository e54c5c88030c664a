import json
import os

import pytest

from teleop_recorder.capture.bringup.transport import PROFILE_VARIABLES
from teleop_recorder.capture.doctor import devices, machine
from teleop_recorder.config.rig import Rig
from tests.support.process import teleop


def problems(findings):
    found = [each for each in findings if each.status != "ok"]
    assert all(each.fix for each in found)
    return [f"{each.status} {each.message}" for each in found]


def test_transport_faults(tmp_path, monkeypatch):
    (tmp_path / "sys/net/core").mkdir(parents=True)
    (tmp_path / "sys/net/core/rmem_default").write_text("212992\n")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv(PROFILE_VARIABLES[0], str(tmp_path / "absent.xml"))
    profile, shm, udp = problems(machine.transport(tmp_path / "no_shm", tmp_path))
    assert profile.startswith("fail") and "absent.xml" in profile
    assert shm.startswith("fail") and "0 MB free" in shm
    assert udp.startswith("warn UDP buffers hold 208 KB")


def test_a_disk_too_small_for_the_rig_fails(tmp_path):
    (problem,) = problems(machine.disk(tmp_path, 1e15))
    assert problem.startswith("fail") and "0 minutes" in problem


def test_missing_drivers_and_devices(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    driver = {"type": "usb_cam", "parameters": {"video_device": str(tmp_path / "video9")}}
    rig = Rig(name="r", cameras={n: {"topic": f"/{n}/image", "driver": driver} for n in "ab"})
    found = "\n".join(problems(devices.cameras(rig, tmp_path / "rig.yaml")))
    for text in ("usb_cam is not installed", "video9 does not exist", "a and b both open"):
        assert text in found


@pytest.mark.skipif(os.geteuid() == 0, reason="root may open anything")
def test_a_closed_serial_port_is_a_warning(tmp_path):
    (tmp_path / "ttyACM0").touch(0o000)
    assert problems(devices.serial_ports(tmp_path))[0].startswith("warn serial port: no permission")


def test_a_missing_pedal_fails():
    rig = Rig(name="r", cameras={"a": "/a"}, inputs=[{"type": "pedal", "usb_id": "ffff:fffe"}])
    (found,) = problems(devices.pedals(rig))
    assert found.startswith("fail inputs.0: No pedal ffff:fffe is plugged in")


@pytest.mark.ros
def test_each_fault_on_the_graph_is_named_with_its_fix(tmp_path, graph):
    from tests.setup import robots

    robots.publish(graph, robots.so101(), late_s={"/static_camera/image_raw/compressed": 60})
    robots.controller(graph, "forward_controller", "/follower", robots.SO101)
    (tmp_path / "rig.yaml").write_text(f"""
        name: r
        cameras:
          small:
            topic: /follower/image_raw/compressed
            calibration: {{image_width: 640, image_height: 480, camera_matrix: [9,0,3,0,9,2,0,0,1]}}
          late: /static_camera/image_raw/compressed
          typo: /folower/image_raw
          wrong: /leader/joint_states
          slow: {{topic: /follower/image_raw, rate: 500}}
          ours: {{topic: /ours/image, device: rig.yaml}}
        arms:
          main:
            joints: {[*robots.SO101[::-1], "tail"]}
            state: /follower/joint_states
            action: /follower/forward_controller/commands
            action_joints: {robots.SO101[::-1]}
        sensors: {{extra: /absent}}
    """)
    report = json.loads(
        teleop("doctor", "--rig", "rig.yaml", "--json", code=1, cwd=tmp_path).stdout
    )
    said = [f"{f['status']} {f['stream']} {f['message']} {f['fix']}" for f in report["findings"]]
    for start, text in {
        "fail small": "64x48, but the calibration is for 640x480",
        "fail late": "60 s behind",
        "fail typo": "no publisher on /folower/image_raw",
        "fail wrong": "is a JointState, not an image",
        "warn slow": "below 500",
        "ok ours": "starts with the recording",
        "fail main.state": "lacks tail",
        "fail main.action": "action_joints: [shoulder_pan, ",
        "warn extra": "no publisher",
    }.items():
        assert any(line.startswith(start) and text in line for line in said), (start, said)

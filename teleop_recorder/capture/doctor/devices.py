"""Devices, their permissions, and the drivers to start. No device is opened."""

import grp
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from segment_marker.errors import TeleopError
from segment_marker.inputs.discovery import find_pedal
from segment_marker.inputs.keycodes import key_code
from teleop_recorder.capture.bringup.cameras import camera_nodes, driver_nodes
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.capture.doctor.finding import Finding, Status
from teleop_recorder.config.packages import package_prefix
from teleop_recorder.config.rig import Rig

_LIST_CAMERAS = "plug it in, and take its name from: ls /dev/v4l/by-id /dev/v4l/by-path"


def cameras(rig: Rig, rig_path: Path) -> Iterator[Finding]:
    try:
        camera_nodes(rig, rig_path)
    except TeleopError as error:
        yield Finding("camera", "fail", str(error), "correct the rig file")
        return
    opened: dict[Path, str] = {}
    for name, spec in driver_nodes(rig, rig_path).items():
        yield _driver(name, spec)
        if spec.package in ("usb_cam", "v4l2_camera") and spec.executable:
            path = Path(str(spec.parameters.get("video_device", "/dev/video0")))
            yield _access("camera", name, path, _LIST_CAMERAS)
            if (other := opened.setdefault(path.resolve(), name)) != name:
                fix = "give each driver its own video_device"
                yield Finding("camera", "fail", f"{other} and {name} both open {path}", fix, name)
    for name, camera in rig.cameras.items():
        if camera.device and camera.device.kind != "stream":
            file = camera.device.kind == "file"
            mode = os.R_OK if file else os.R_OK | os.W_OK
            yield _access("camera", name, Path(camera.device.source), _LIST_CAMERAS, mode)


def _driver(name: str, spec: NodeSpec) -> Finding:
    fix = "correct the rig file"
    if spec.command:
        what, found = spec.command[0], bool(shutil.which(spec.command[0]))
    elif spec.package is None:
        what, found = str(spec.launch_file), Path(str(spec.launch_file)).is_file()
    elif (prefix := package_prefix(spec.package)) is None:
        what, found = f"the package {spec.package}", False
        deb = f"ros-{os.environ.get('ROS_DISTRO', 'jazzy')}-{spec.package.replace('_', '-')}"
        fix = f"source the workspace that holds it or, if it is released: sudo apt install {deb}"
    else:
        file = spec.executable or spec.launch_file
        folder = prefix / ("lib" if spec.executable else "share") / spec.package
        what, found = f"{spec.package}'s {file}", any(p.name == file for p in folder.rglob("*"))
    if found:
        return Finding("driver", "ok", f"{name}: {what} is installed", stream=name)
    return Finding("driver", "fail", f"{name}: {what} is not installed", fix, name)


def pedals(rig: Rig) -> Iterator[Finding]:
    for number, pedal in enumerate(rig.inputs):
        if pedal.type != "pedal" or not pedal.enabled:
            continue
        name, fix = f"inputs.{number}", "plug it in, and run `teleop bind`"
        try:
            paths = find_pedal(pedal, [key_code(key) for key in pedal.buttons])
        except TeleopError as error:
            yield Finding("pedal", "fail", f"{name}: {error}", fix)
            continue
        for path in paths:
            yield _access("pedal", name, path, fix, os.R_OK)


def serial_ports(dev: Path = Path("/dev")) -> Iterator[Finding]:
    """The rig does not say which are the arms', so a closed one is only a warning."""
    for path in sorted([*dev.glob("ttyUSB*"), *dev.glob("ttyACM*")]):
        yield _access("serial", "serial port", path, "plug it in", severity="warn")


def _access(
    check: str,
    name: str,
    path: Path,
    absent_fix: str,
    mode: int = os.R_OK | os.W_OK,
    severity: Status = "fail",
) -> Finding:
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises inside a closed folder)
        return Finding(check, severity, f"{name}: {path} does not exist", absent_fix)
    if os.access(path, mode):
        return Finding(check, "ok", f"{name}: {path} can be opened")
    fix = f"give your user access to {path}, with a udev rule if it is a device"
    with suppress(KeyError):
        if path.is_char_device() and (group := grp.getgrgid(path.stat().st_gid).gr_name) != "root":
            fix = f"sudo usermod -aG {group} $USER, then log in again"
    return Finding(check, severity, f"{name}: no permission to open {path}", fix)

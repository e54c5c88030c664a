"""ROS, the DDS transport, the clock and the disk."""

import ctypes
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from teleop_recorder.capture.bringup.transport import PROFILE_VARIABLES, transport_environment
from teleop_recorder.capture.doctor.finding import Finding
from teleop_recorder.capture.recorder.disk import LOW_MINUTES, Disk
from teleop_recorder.capture.seams import describe_seams, frames_library
from teleop_recorder.config.rig import Rig
from teleop_recorder.config.shipped import shipped

MB = 1 << 20
TYPICAL_BYTES_PER_SECOND = 25 * MB
"""Four JPEG cameras and one of depth: what is assumed while the rig is not running."""
_TIME_ERROR = 5


def ros(rig: Rig | None) -> Iterator[Finding]:
    if not find_spec("rclpy"):
        fix = "source /opt/ros/jazzy/setup.bash or, with no ROS 2 installed, pip install '.[ros]'"
        yield Finding("ros", "fail", "rclpy is not installed, so nothing can be recorded", fix)
        return
    bring_up = "launch_ros" if find_spec("launch_ros") else "child processes"
    seams = describe_seams() | {"bring_up": bring_up}
    yield Finding("ros", "ok", ", ".join(f"{job}: {name}" for job, name in seams.items()))
    if rig and not frames_library():
        for name, frame in rig.tf_poses().items():
            fix = "source a full ROS 2, or give a PoseStamped topic"
            yield Finding("ros", "fail", f"{name}: the pose tf:{frame} needs tf2_ros", fix, name)


def transport(shm: Path = Path("/dev/shm"), proc: Path = Path("/proc")) -> Iterator[Finding]:
    rmw = os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    setting = f"{rmw}, domain {domain}, discovery range {reach}"
    if "fastrtps" in rmw:
        yield Finding("transport", "ok", setting)
        yield _profile()
        yield _shared_memory(shm)
    else:
        fix = "watch for lost messages, or export RMW_IMPLEMENTATION=rmw_fastrtps_cpp everywhere"
        yield Finding("transport", "warn", f"{setting}: only Fast DDS is tested and tuned", fix)
    with suppress(OSError, ValueError):
        size = int((proc / "sys/net/core/rmem_default").read_text())
        # Fast DDS keeps the system's default unless its profile asks for more.
        if size < 4 * MB and reach != "LOCALHOST":
            text = f"UDP buffers hold {size >> 10} KB, so images from other machines may be lost"
            fix = "sudo sysctl -w net.core.rmem_max=16777216 net.core.rmem_default=16777216"
            yield Finding("transport", "warn", text, fix)


def _profile() -> Finding:
    export = f"export {PROFILE_VARIABLES[0]}={shipped('fastdds.xml')}"
    if transport_environment():
        text = "drivers that you start yourself have a shared-memory segment smaller than an image"
        return Finding("transport", "warn", text, f"in their shells and this one: {export}")
    path = next(filter(None, map(os.environ.get, PROFILE_VARIABLES)), None)
    if path is None:
        return Finding("transport", "warn", "your own Fast DDS set-up is not checked", export)
    try:
        sizes = [int(e.text or 0) for e in ElementTree.parse(path).iterfind(".//{*}segment_size")]
    except (OSError, ValueError, ElementTree.ParseError) as error:
        return Finding("transport", "fail", f"the profile {path} is unreadable: {error}", export)
    if max(sizes, default=0) < 16 * MB:
        return Finding("transport", "warn", f"{path} sets no segment_size of 16 MB or more", export)
    return Finding("transport", "ok", f"the profile {path} has a {max(sizes) // MB} MB segment")


def _shared_memory(shm: Path) -> Finding:
    free = shutil.disk_usage(shm).free if shm.is_dir() else 0
    text = f"{shm} has {free // MB} MB free, and each node takes 64 MB"
    if free >= 512 * MB:
        return Finding("transport", "ok", text)
    fix = "start a container with --shm-size=2g, or: sudo mount -o remount,size=2G /dev/shm"
    return Finding("transport", "fail" if free < 192 * MB else "warn", text, fix)


def clock() -> Finding:
    # A zeroed struct timex only asks.
    adjtimex = getattr(ctypes.CDLL(None), "adjtimex", lambda _: -1)
    state = adjtimex(ctypes.create_string_buffer(512))
    if 0 <= state < _TIME_ERROR:
        return Finding("clock", "ok", "the system clock is synchronised")
    verdict = "is not synchronised" if state == _TIME_ERROR else "may not be synchronised"
    text = f"the system clock {verdict}, which matters when a rig has several computers"
    return Finding("clock", "warn", text, "run chrony on each, and see: chronyc tracking")


def disk(folder: Path, bytes_per_second: float) -> Iterator[Finding]:
    need = bytes_per_second or TYPICAL_BYTES_PER_SECOND
    load = f"{'this' if bytes_per_second else 'a typical'} rig's {need / MB:.1f} MB/s"
    space = Disk(folder)
    minutes = space.free_bytes() / need / 60
    text = f"{space.free_bytes() / 1e9:.1f} GB free in {folder}: {minutes:.0f} minutes at {load}"
    fix = "make room, or move the campaign to a larger disk"
    if not space.has_room_to_start(need):
        yield Finding("disk", "fail" if bytes_per_second else "warn", text, fix)
        return
    yield (
        Finding("disk", "warn", text, fix) if minutes < LOW_MINUTES else Finding("disk", "ok", text)
    )
    try:
        speed = _write_speed(folder, min(32 * MB, space.free_bytes() // 2))
    except OSError as error:
        text = f"cannot write in {folder}: {error.strerror}"
        yield Finding("disk", "fail", text, "choose a folder that you own")
        return
    text = f"writes {speed / MB:.0f} MB/s, against {load}"
    if speed >= 2 * need:
        yield Finding("disk", "ok", text)
    else:
        fix = "use a local SSD, or record compressed images (`compress: true`)"
        yield Finding("disk", "fail" if speed < bytes_per_second else "warn", text, fix)


def _write_speed(folder: Path, size: int) -> float:
    block = os.urandom(MB)  # Zeros would flatter a disk that compresses.
    blocks = max(size // MB, 1)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        start = time.monotonic()
        for _ in range(blocks):
            file.write(block)
        os.fsync(file.fileno())
        return blocks * MB / (time.monotonic() - start)

"""Run every check that applies."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.capture.doctor import devices, machine
from teleop_recorder.capture.doctor.finding import Finding
from teleop_recorder.config.rig import Rig


def examine(folder: Path, rig: Rig | None, rig_path: Path, namespace: str) -> Iterator[Finding]:
    yield from machine.ros(rig)
    yield from machine.transport()
    yield machine.clock()
    yield from devices.serial_ports()
    bytes_per_second = 0.0
    if rig is None:
        yield Finding("rig", "warn", "no rig was checked", "give a CAMPAIGN or --rig FILE")
    else:
        yield from devices.cameras(rig, rig_path)
        yield from devices.pedals(rig)
        if find_spec("rclpy"):
            from teleop_recorder.capture.doctor.graph import look

            try:
                findings, bytes_per_second = look(rig, namespace)
                yield from findings
            except TeleopError as error:
                fix = "check ROS_DOMAIN_ID, RMW_IMPLEMENTATION and --namespace"
                yield Finding("ros", "fail", str(error), fix)
    yield from machine.disk(folder, bytes_per_second)

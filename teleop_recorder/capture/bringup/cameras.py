"""What to start so that each camera's images arrive on its topic."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.drivers import known_driver
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.config.device import Device
from teleop_recorder.config.driver import Driver
from teleop_recorder.config.rig import Rig, ros_name

CAMERA_MODULE = "teleop_recorder.capture.camera"


def camera_nodes(rig: Rig, rig_path: Path) -> list[NodeSpec]:
    """One process for each driver and each device, however many cameras it serves.

    A namespace is absolute when the camera's topic is, and must then be left as it is.
    """
    return [*driver_nodes(rig, rig_path).values(), *_device_nodes(rig, rig_path)]


def driver_nodes(rig: Rig, rig_path: Path) -> dict[str, NodeSpec]:
    """Each driver, under the name of the first camera that it serves."""
    nodes: dict[str, NodeSpec] = {}
    started: list[object] = []
    for name, camera in rig.cameras.items():
        if (driver := camera.driver) is None:
            continue
        spec = known_driver(rig, name) if driver.type else _any_driver(name, driver, rig_path)
        # A known driver's place in the graph follows from the topic; any other's is as written.
        identity = (driver, spec.namespace, spec.name) if driver.type else driver
        if identity in started:
            continue
        for other, twin in nodes.items():
            if (twin.namespace, twin.name) == (spec.namespace, spec.name):
                raise TeleopError(
                    f"{rig_path}: cameras {other} and {name} come from one node but describe it "
                    "differently; keep `driver` on one of them"
                )
        started.append(identity)
        nodes[name] = replace(spec, respawn=True)
    return nodes


def _any_driver(camera: str, driver: Driver, rig_path: Path) -> NodeSpec:
    folder = rig_path.absolute().parent
    launch, command = driver.launch, driver.command
    if launch and not driver.package:
        launch = str(folder / launch)
    if command and "/" in command[0]:
        command = (str(folder / command[0]), *command[1:])
    return NodeSpec(
        driver.name or f"{ros_name(camera)}_driver",
        package=driver.package,
        executable=driver.executable,
        launch_file=launch,
        command=command,
        namespace=driver.namespace or "",
        parameters=driver.parameters,
        remappings=driver.remappings,
    )


def _device_nodes(rig: Rig, rig_path: Path) -> list[NodeSpec]:
    for names in device_groups(rig):
        device = shared_device(rig, names)
        if device.kind == "file" and not Path(device.source).is_file():
            raise TeleopError(f"{rig_path}: cameras.{names[0]}.device: no file {device.source}")
    # The node reads its source from the rig file, so no password shows in a process list.
    return [
        NodeSpec(
            f"{ros_name(names[0])}_camera",
            module=CAMERA_MODULE,
            parameters={"rig": str(rig_path.absolute()), "camera": names[0]},
            respawn=True,
        )
        for names in device_groups(rig)
    ]


def device_groups(rig: Rig) -> list[list[str]]:
    """The cameras that share each source, such as the halves of a side-by-side image."""
    groups: dict[str, list[str]] = {}
    for name, camera in rig.cameras.items():
        if camera.device:
            groups.setdefault(camera.device.source, []).append(name)
    return list(groups.values())


def shared_device(rig: Rig, names: list[str]) -> Device:
    """How to open one group's source. Each setting need only be given on one camera."""
    devices = {name: device for name in names if (device := rig.cameras[name].device)}
    first = devices[names[0]]
    settings: dict[str, Any] = {}
    for name, device in devices.items():
        camera = rig.cameras[name]
        for key in ("size", "format", "options"):
            if (value := getattr(device, key)) and settings.setdefault(key, value) != value:
                raise TeleopError(f"cameras {', '.join(names)} share a source but not its {key}")
        mate = devices.get(camera.stereo_with or "")
        if mate and first.kind != "file" and {mate.half, device.half} != {"left", "right"}:
            raise TeleopError(
                f"the stereo pair {camera.stereo_with} and {name} share a source: give one "
                "device `half: left` and the other `half: right`"
            )
    if "size" not in settings and (calibration := rig.cameras[names[0]].calibration):
        width = calibration.image_width * (2 if first.half else 1)
        settings["size"] = (width, calibration.image_height)
    return first.model_copy(update=settings)

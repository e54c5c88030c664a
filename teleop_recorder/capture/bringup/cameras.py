"""What to start so that each camera's images arrive on its topic."""

from dataclasses import replace
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.drivers import known_driver
from teleop_recorder.capture.bringup.spec import NodeSpec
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

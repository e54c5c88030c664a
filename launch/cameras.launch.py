"""Start the rig's cameras and broadcast their extrinsics."""

from launch import LaunchDescription

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.launching import PLACE, RIG, Given, launch_description
from teleop_recorder.capture.bringup.plan import cameras_nodes, placed
from teleop_recorder.capture.bringup.spec import NodeSpec


def nodes(given: Given) -> list[NodeSpec]:
    rig, path = given.rig()
    if not (found := cameras_nodes(rig, path)):
        raise TeleopError(f"{path}: no camera has a driver, a device or extrinsics")
    return placed(found, use_sim_time=rig.use_sim_time)


def generate_launch_description() -> LaunchDescription:
    return launch_description(RIG | PLACE, nodes)

"""Drive the rig's arms without recording. Nothing moves until `engage`."""

from launch import LaunchDescription

from teleop_recorder.capture.bringup.launching import PLACE, RIG, Given, launch_description
from teleop_recorder.capture.bringup.plan import placed, teleop_nodes
from teleop_recorder.capture.bringup.spec import NodeSpec


def nodes(given: Given) -> list[NodeSpec]:
    rig, path = given.rig()
    return placed(teleop_nodes(rig, path), use_sim_time=rig.use_sim_time)


def generate_launch_description() -> LaunchDescription:
    return launch_description(RIG | PLACE, nodes)

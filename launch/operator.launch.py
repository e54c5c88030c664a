"""Turn the operator's pedals, buttons and keys into marks."""

from launch import LaunchDescription

from teleop_recorder.capture.bringup.launching import PLACE, RIG, TASK, Given, launch_description
from teleop_recorder.capture.bringup.plan import Session, operator_nodes, placed
from teleop_recorder.capture.bringup.spec import NodeSpec

ARGUMENTS = {
    **RIG,
    **TASK,
    "recorder": ("Wait for our recorder; false marks for a plain `ros2 bag record`.", "true"),
    **PLACE,
}


def nodes(given: Given) -> list[NodeSpec]:
    session = Session.load(
        given["campaign"],
        given["rig"],
        given["task"],
        None,
        given.pairs("conditions"),
        given.flag("panel"),
    )
    found = operator_nodes(session, recorder=given.flag("recorder"))
    return placed(found, use_sim_time=session.rig.use_sim_time)


def generate_launch_description() -> LaunchDescription:
    return launch_description(ARGUMENTS, nodes)

"""Record episodes: the cameras, the driven arms, the operator's buttons and the recorder."""

from launch import LaunchDescription

from teleop_recorder.capture.bringup.launching import PLACE, RIG, TASK, Given, launch_description
from teleop_recorder.capture.bringup.plan import Session, record_nodes
from teleop_recorder.capture.bringup.spec import NodeSpec

ARGUMENTS = {
    **RIG,
    **TASK,
    "operator": ("The operator's id, as given to `teleop consent grant`.", None),
    "buttons": ("Start the operator node; false leaves it to operator.launch.py.", "true"),
    **PLACE,
}


def nodes(given: Given) -> list[NodeSpec]:
    session = Session.load(
        given["campaign"],
        given["rig"],
        given["task"],
        given["operator"],
        given.pairs("conditions"),
        given.flag("console"),
    )
    return record_nodes(session, given.flag("buttons"))


def generate_launch_description() -> LaunchDescription:
    return launch_description(ARGUMENTS, nodes)

"""Record episodes: the cameras, the driven arms, the buttons, the recorder and the console."""

from launch import LaunchDescription

from teleop_recorder.capture.bringup.launching import PLACE, RIG, TASK, Given, launch_description
from teleop_recorder.capture.bringup.plan import Session, record_nodes
from teleop_recorder.capture.bringup.spec import NodeSpec

ARGUMENTS = {
    **RIG,
    **TASK,
    "operator": ("The operator's id, as given to `teleop consent grant`.", None),
    "buttons": ("Start the operator node; false leaves it to operator.launch.py.", "true"),
    "console": ("Serve the operator's console to a browser.", "true"),
    "console_host": (
        "The console's address. Any but loopback needs a token: $TELEOP_TOKEN, or one is made.",
        "127.0.0.1",
    ),
    "console_port": ("The console's port; empty takes the usual one, or the next free.", ""),
    **PLACE,
}


def nodes(given: Given) -> list[NodeSpec]:
    session = Session.load(
        given["campaign"],
        given["rig"],
        given["task"],
        given["operator"],
        given.pairs("conditions"),
        given.flag("panel"),
    )
    address = given["console_host"], given.whole("console_port") if given["console_port"] else None
    return record_nodes(session, given.flag("buttons"), address if given.flag("console") else None)


def generate_launch_description() -> LaunchDescription:
    return launch_description(ARGUMENTS, nodes)

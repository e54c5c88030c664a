"""The steward's node. Its main thread does the work, at the lowest priority."""

import signal
import threading
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from segment_marker.errors import TeleopError
from teleop_recorder.capture.lifetime import STOP_SIGNALS, start_late
from teleop_recorder.capture.steward.priority import give_way, single_threaded

if TYPE_CHECKING:
    from rclpy.node import Node

_POLL_S = 0.25


def _interrupt(*_: object) -> None:
    """A check is dropped where it stands, since the next one does it again."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _run(node: "Node", stopping: threading.Event) -> None:
    from teleop_recorder.capture.memory import Launched
    from teleop_recorder.capture.node import (
        memory_parameter,
        parameter,
        rig_parameter,
        session_parameter,
    )
    from teleop_recorder.capture.steward.desk import Desk
    from teleop_recorder.capture.steward.link import Link
    from teleop_recorder.config.protocol import choose

    folder = parameter(node, "campaign", "", "The campaign's folder.")
    task = parameter(node, "task", "", "The task, until the operator node names one.")
    memory = memory_parameter(node)
    try:
        rig, campaign = rig_parameter(node), Launched(folder, memory)
    except TeleopError as error:
        if not memory:
            raise
        # A file was spoiled after the launch. Exiting with 2 would end the recording.
        node.get_logger().error(str(error))
        stopping.wait()
        return
    choice = campaign.recall()
    task = choice.task if choice else choose("task", task, campaign.protocol.tasks)
    desk = Desk(task, choice.conditions if choice else {})
    with closing(Link(node, session_parameter(node), desk)) as link, suppress(KeyboardInterrupt):
        for number in STOP_SIGNALS:
            signal.signal(number, _interrupt)
        give_way()
        # Only now, since importing the checks is work too.
        from teleop_recorder.capture.steward.steward import Steward

        with closing(Steward(campaign, rig, link.tell, node.get_logger().warning)) as steward:
            while not stopping.is_set():
                if not steward.turn(link.desk, time.monotonic_ns()):
                    time.sleep(_POLL_S)


if __name__ == "__main__":
    start_late()
    single_threaded()
    from teleop_recorder.capture.node import run_node

    run_node("steward", _run)

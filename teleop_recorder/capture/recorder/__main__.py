import gc
import json
import sys
import threading
import time

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from teleop_recorder.capture.bringup.plan import Session
from teleop_recorder.capture.node import parameter, run_node, session_parameter
from teleop_recorder.capture.recorder.history import TICK_NS
from teleop_recorder.capture.recorder.loop import Recorder


def record(node: Node, stopping: threading.Event) -> None:
    session = Session.load(
        parameter(node, "campaign", "", "The campaign's folder."),
        parameter(node, "rig", "", "Path of the rig file."),
        parameter(node, "task", "", "A task in campaign.yaml."),
        parameter(node, "operator", "", "The operator's id."),
        json.loads(parameter(node, "conditions", "[]", "A JSON list of key=value.")),
    )
    recorder = Recorder(node, session, session_parameter(node))
    # Only for the parameter services and /clock; it sleeps unless one of them is used.
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    server = threading.Thread(target=executor.spin, name="services", daemon=True)
    server.start()
    gc.freeze()
    try:
        due_ns = time.monotonic_ns()
        while not stopping.is_set():
            recorder.turn()
            if recorder.deaf:
                # After a crash, Fast DDS now and then announces a port that it failed to open.
                recorder.finish()
                sys.exit("error: DDS finds publishers but delivers nothing; starting again")
            now_ns = time.monotonic_ns()
            due_ns = max(due_ns + TICK_NS, now_ns)
            time.sleep((due_ns - now_ns) / 1e9)
        recorder.finish()
    finally:
        executor.shutdown()
        server.join()


run_node("recorder", record)

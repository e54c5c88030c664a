import gc
import json
import sys
import threading
import time
from dataclasses import replace

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from teleop_recorder.capture.bringup.plan import Session
from teleop_recorder.capture.memory import Launched
from teleop_recorder.capture.node import memory_parameter, parameter, run_node, session_parameter
from teleop_recorder.capture.recorder.history import TICK_NS
from teleop_recorder.capture.recorder.loop import Recorder


def record(node: Node, stopping: threading.Event) -> None:
    folder = parameter(node, "campaign", "", "The campaign's folder.")
    operator = parameter(node, "operator", "", "The operator's id.")
    campaign = Launched(folder, memory_parameter(node))
    # After a restart somebody else may be operating. Consent is checked before each episode.
    choice = campaign.recall()
    session = Session.load(
        campaign,
        parameter(node, "rig", "", "Path of the rig file."),
        parameter(node, "task", "", "A task in campaign.yaml."),
        None if choice else operator,
        json.loads(parameter(node, "conditions", "[]", "A JSON list of key=value.")),
    )
    if choice:
        session = replace(session, operator=choice.operator or operator)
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

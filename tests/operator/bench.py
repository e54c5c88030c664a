"""A real operator node, with the test playing the recorder, the arms and the buttons."""

import sys
import time

from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from segment_marker.messages import RecorderState
from segment_marker.node.channels import publisher
from tests.support.process import wait_until

CAMPAIGN = """
name: kitchen
tasks:
  cube_to_bowl:
    instruction: Put the {object} in the bowl
    segments:
      - {name: approach, instruction: "Move above the {object}"}
      - {name: grasp, instruction: "Grasp the {object}"}
failure_causes: [slip, human interruption]
conditions: {object: [red cube, sponge]}
"""
RIG = "name: bench\ncameras: {wrist: /wrist/image_raw}\n"
DRIVEN = """arms:
  main:
    joints: [a]
    state: /follower/joint_states
    action: /follower/commands
    leader: {topic: /leader, command_type: JointState, max_speed: 1.0, limits: {a: [-2, 2]}}
"""
JOY = """{type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo, 3: intervene,
   4: "cause:Slip", 5: abort, 6: engage, 7: stop}}"""


def operator_argv(folder, inputs="", extra="", **parameters):
    (folder / "campaign.yaml").write_text(CAMPAIGN)
    (folder / "rig.yaml").write_text(f"{RIG}{extra}inputs: [{inputs}]\n")
    defaults = {"rig": folder / "rig.yaml", "campaign": folder, "task": "cube_to_bowl"}
    defaults |= {"conditions": """'["object=sponge"]'""", "sounds": "false"}
    pairs = [f"{key}:={value}" for key, value in (defaults | parameters).items()]
    arguments = [part for pair in pairs for part in ("-p", pair)]
    return [sys.executable, "-m", "teleop_recorder.capture.operator", "--ros-args", *arguments]


class Bench:
    def __init__(self, graph):
        self.graph, self.node = graph, graph.node
        self.marks = graph.collect_json("teleop/markers")
        self.statuses = graph.collect_json("teleop/status")

    def play_recorder(self):
        """Answer as a healthy recorder that has stored every mark."""
        send = publisher(self.node, RecorderState)

        def repeat():
            while not self.graph.closing.wait(0.1):
                marks = [m for m in self.marks if m["episode"] == self.marks[-1]["episode"]]
                send(RecorderState(instance="one", marks=marks, disk_minutes=90.5))

        self.graph.in_background(repeat)

    def status(self, state=None, alert=None):
        def reached():
            last = self.statuses[-1] if self.statuses else None
            fits = last and state in (None, last["state"])
            return fits and (alert is None or alert in " ".join(last["alerts"])) and last

        return wait_until(reached, lambda: f"{state} {alert}; last {self.statuses[-1:]}")

    def mark(self, count):
        wait_until(lambda: len(self.marks) >= count, lambda: f"{count} marks in {self.marks}")
        return self.marks[count - 1]

    def kinds(self):
        return [mark["kind"] for mark in self.marks]

    def publisher(self, kind, topic, qos=100):
        handle = self.node.create_publisher(kind, topic, qos)
        wait_until(handle.get_subscription_count, f"a subscriber to {topic}")
        return handle

    def call(self, name, namespace=""):
        client = self.node.create_client(Trigger, f"{namespace}teleop/{name}")
        assert client.wait_for_service(30)
        future = client.call_async(Trigger.Request())
        wait_until(future.done, f"an answer from {name}")
        return future.result()


def joy(*down, stamp_ns=None):
    message = Joy(buttons=[int(n in down) for n in range(8)])
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(time.time_ns() if stamp_ns is None else stamp_ns, 10**9)
    return message


def tap(handle, button, ahead_ms=0):
    """Stamps can run ahead of the clock, which parts presses without any sleeping."""
    stamp_ns = time.time_ns() + ahead_ms * 10**6
    handle.publish(joy(button, stamp_ns=stamp_ns))
    handle.publish(joy(stamp_ns=stamp_ns + 10**6))
    return stamp_ns

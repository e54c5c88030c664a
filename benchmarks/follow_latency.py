"""Time from publishing a 200 Hz leader's sample until DDS receives the command that carries it.

That is the arms node and two trips through DDS. `teleop record` is in an episode meanwhile, with
four 50 KB JPEG streams and a depth stream at 30 Hz, joints at 500 Hz, wrench at 1 kHz and an IMU.

    python benchmarks/follow_latency.py [--seconds 20] [--alone]
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import CompressedImage, Image, Imu, JointState, Joy
from std_msgs.msg import String

from segment_marker.messages import ArmsState, Drive, Status
from segment_marker.node.channels import qos_of
from teleop_recorder.capture.bringup.transport import private_domain

ARMS = "teleop_recorder.capture.arms"
JOINTS = [f"joint{n}" for n in range(1, 7)] + ["gripper"]
CAMERAS = [f"camera{n}" for n in range(4)]
STEP = 1e-6
"""The leader's first joint counts its samples, far too slowly to meet the speed limit."""

RIG = {
    "name": "latency",
    "cameras": {name: {"topic": f"/{name}/compressed"} for name in CAMERAS},
    "arms": {
        "main": {
            "joints": JOINTS,
            "state": "/state",
            "action": "/commands",
            "leader": {"topic": "/leader", "limits": {joint: [-2, 2] for joint in JOINTS}},
        }
    },
    "sensors": {"depth": "/depth", "wrench": "/wrench", "imu": "/imu"},
    "inputs": [{"type": "joy", "topic": "/joy", "bindings": {"0": "advance", "1": "engage"}}],
}
CAMPAIGN = {
    "name": "latency",
    "tasks": {"move": {"instruction": "Move", "segments": [{"name": "a", "instruction": "Move"}]}},
}


class Robot:
    """Every publisher, on one schedule in one thread."""

    def __init__(self, alone):
        self.node = rclpy.create_node("robot")
        self.leader, self.state = (JointState(name=JOINTS, position=[0.0] * 7) for _ in range(2))
        self.joy, self.drive = Joy(buttons=[0, 0]), String(data=Drive().to_json())
        streams = [("/leader", 200, self.leader), ("/state", 500, self.state)]
        streams += [(Drive.TOPIC, 5, self.drive)] if alone else [("/joy", 20, self.joy), *_load()]
        self._streams = [
            [0.0, 1 / rate, self.node.create_publisher(type(message), topic, 100), message]
            for topic, rate, message in streams
        ]
        self._commands = self.node.create_subscription(JointState, "/commands", print, 1000)
        self._reports = {
            kind: self.node.create_subscription(String, kind.TOPIC, print, qos_of(kind))
            for kind in (ArmsState, Status)
        }
        self.states = dict.fromkeys(self._reports)
        self.sent_ns, self.answers = [], []

    def run(self, seconds, until=lambda: False):
        end = time.monotonic() + seconds
        while not until() and (now := time.monotonic()) < end:
            for stream in self._streams:
                due, period, publisher, message = stream
                if now >= due:
                    stream[0] = max(due + period, now)
                    self._publish(publisher, message)
            for command, received_ns in _drain(self._commands):
                self.answers.append((round(command.position[0] / STEP), received_ns))
            for kind, subscription in self._reports.items():
                for report, _ in _drain(subscription):
                    self.states[kind] = kind.from_json(report.data)
            time.sleep(max(0, min(each[0] for each in self._streams) - time.monotonic()))
        return until()

    def is_in(self, kind, state):
        return self.states[kind] is not None and self.states[kind].state == state

    def press_until(self, button, kind, state):
        for attempt in range(20):
            self.drive.data = Drive(engagement=str(attempt)).to_json()
            for down in (1, 0):
                self.joy.buttons[button] = down
                self.run(0.2)
            if self.run(2, lambda: self.is_in(kind, state)):
                return
        sys.exit(f"never {state}: {self.states}")

    def _publish(self, publisher, message):
        if hasattr(message, "header"):
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        if message is self.leader:
            message.position[0] = len(self.sent_ns) * STEP
            self.sent_ns.append(time.time_ns())
        publisher.publish(message)


def _load():
    noise = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    _, jpeg = cv2.imencode(".jpg", cv2.resize(noise, (640, 480)), [cv2.IMWRITE_JPEG_QUALITY, 55])
    picture = CompressedImage(format="jpeg", data=array("B", jpeg.tobytes()))
    pixels = array("B", bytes(640 * 480 * 2))
    depth = Image(height=480, width=640, step=1280, encoding="16UC1", data=pixels)
    cameras = [(f"/{name}/compressed", 30, picture) for name in CAMERAS]
    return [
        *cameras,
        ("/depth", 30, depth),
        ("/wrench", 1000, WrenchStamped()),
        ("/imu", 200, Imu()),
    ]


def _drain(subscription):
    while taken := subscription.handle.take_message(subscription.msg_type, False):
        yield taken[0], taken[1]["received_timestamp"]


def start(folder, alone):
    rig = folder / "rig.yaml"
    rig.write_text(json.dumps(RIG))
    argv = [sys.executable, "-m", ARMS, "--ros-args", "-p", f"rig:={rig}"]
    if not alone:
        (folder / "campaign.yaml").write_text(json.dumps(CAMPAIGN))
        teleop = Path(sys.executable).with_name("teleop")
        subprocess.run([teleop, "consent", "grant", folder, "bench"], check=True, stdout=sys.stderr)
        argv = [teleop, "record", folder, "--rig", rig, "--task", "move", "--operator", "bench"]
        argv.append("--no-console")
    return psutil.Popen(argv, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def measure(robot, process, seconds, alone):
    robot.run(30, lambda: robot.states[ArmsState])
    robot.press_until(1, ArmsState, "tracking")
    if not alone:
        robot.run(30, lambda: robot.is_in(Status, "ready"))
        robot.press_until(0, Status, "recording")
    (arms,) = [each for each in (process, *process.children(True)) if ARMS in each.cmdline()]
    first = len(robot.sent_ns)
    arms.cpu_percent()
    robot.run(seconds)
    last, cpu = len(robot.sent_ns), arms.cpu_percent()
    robot.run(0.5)
    if not robot.is_in(ArmsState, "tracking") or not (alone or robot.is_in(Status, "recording")):
        sys.exit(f"it did not last: {robot.states}")
    # A sample that shared its command with the next one counts, with that command's time.
    carried, received_ns = np.array(robot.answers).T
    answered_ns = received_ns[np.searchsorted(carried, np.arange(first, last))]
    delays_ms = (answered_ns - np.array(robot.sent_ns[first:last])) / 1e6
    return {
        "recording": not alone,
        "samples": last - first,
        "median_ms": round(float(np.median(delays_ms)), 2),
        "p99_ms": round(float(np.percentile(delays_ms, 99)), 2),
        "max_ms": round(float(delays_ms.max()), 2),
        "cpu_percent_of_a_core": cpu,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--alone", action="store_true", help="only the arms node, no recording")
    options = parser.parse_args()
    with private_domain() as environment, tempfile.TemporaryDirectory() as folder:
        os.environ.update(environment)
        rclpy.init()
        process = start(Path(folder), options.alone)
        try:
            print(
                json.dumps(measure(Robot(options.alone), process, options.seconds, options.alone))
            )
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
            rclpy.try_shutdown()


if __name__ == "__main__":
    main()

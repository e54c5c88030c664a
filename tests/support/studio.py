"""A campaign, live publishers and pedals around the real recorder."""

import array
import heapq
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field

import yaml
from mcap.reader import make_reader
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, JointState

from teleop_recorder.bags.cdr import decode_string
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from tests.support.operator import BINDINGS, Pedals, stamp
from tests.support.process import TELEOP, teleop, wait_until

CAMPAIGN = """
name: kitchen
tasks:
  cube_to_bowl:
    instruction: Put the {object} in the bowl
    segments:
      - {name: approach, instruction: "Move above the {object}"}
      - {name: grasp, instruction: "Grasp the {object}"}
      - {name: place, instruction: Put it in the bowl}
  wave: {instruction: Wave}
failure_causes: [slip, misgrasp]
conditions:
  object: [red cube, sponge]
"""
WRIST, STATE = "/wrist/image_raw/compressed", "/follower/joint_states"
RIG = {
    "name": "bench",
    "cameras": {"wrist": {"topic": WRIST, "view": "wrist"}},
    "arms": {"main": {"joints": ["a", "b"], "state": STATE}},
    "inputs": [{"type": "joy", "topic": "/joy", "bindings": dict(enumerate(BINDINGS))}],
}


def frame(index, size=2000):
    return CompressedImage(
        format="jpeg", data=array.array("B", index.to_bytes(4, "big") * (size // 4))
    )


def joints(index):
    return JointState(name=["a", "b"], position=[float(index), 0.0])


@dataclass
class Feed:
    """One publisher. Tests change `paused` and `restamp` while it runs."""

    publisher: object
    make: object
    period_ns: int
    paused: bool = False
    restamp: object = lambda time_ns: time_ns
    sent: list = field(default_factory=list)
    """The scheduled time and the bytes of each message."""

    def publish(self, time_ns):
        message = self.make(len(self.sent))
        if hasattr(message, "header"):
            message.header.stamp = stamp(self.restamp(time_ns))
        payload = serialize_message(message)
        self.sent.append((time_ns, payload))
        self.publisher.publish(payload)


class Studio:
    def __init__(self, root, graph, spawn):
        self.root, self.graph, self._spawn = root, graph, spawn
        self.rig_file = root / "rig.yaml"
        self.prepare(root)
        self.pedals = Pedals(graph)
        self.feeds, self._due = {}, []
        graph.in_background(self._publish)

    def prepare(self, root):
        root.mkdir(exist_ok=True)
        (root / "campaign.yaml").write_text(CAMPAIGN)
        self.campaign = Campaign(root)
        consent.grant(self.campaign, "007")
        self.set_rig()

    def set_rig(self, **changes):
        self.rig_file.write_text(yaml.safe_dump(RIG | changes, sort_keys=False))

    def feed(self, topic, make, rate, qos=100, phase_ns=0, **options):
        """Publish `make(index)` at `rate`; with no rate, only when the test says."""
        publisher = self.graph.node.create_publisher(type(make(0)), topic, qos)
        feed = self.feeds[topic] = Feed(publisher, make, rate and round(1e9 / rate), **options)
        if rate:
            heapq.heappush(self._due, (time.time_ns() + phase_ns, id(feed), feed))
        return feed

    def feed_rig(self):
        return self.feed(WRIST, frame, 30), self.feed(STATE, joints, 100)

    def record(self, *options, task="wave"):
        """Start `teleop record`."""
        fixed = "--rig", self.rig_file, "--task", task, "--operator", "007", "--no-console"
        return self._spawn(TELEOP, "record", self.campaign.root, *fixed, *options)

    def start_episode(self):
        self.pedals.wait_for("ready")
        return self.pedals.press("advance")

    def saved(self, count=1):
        """The episodes' folders, once `count` bags are closed."""

        def closed():
            folders = sorted(
                path.parent for path in self.campaign.root.glob("episodes/*/annotations.jsonl")
            )
            return len(folders) >= count and folders

        return wait_until(closed, f"{count} closed bags")

    def pass_time(self, seconds):
        """Let the streams run; the length of a recording is part of what is tested."""
        time.sleep(seconds)

    def _publish(self):
        while not self.graph.closing.is_set():
            wait_ns = self._due[0][0] - time.time_ns() if self._due else 10**7
            if wait_ns > 0:
                time.sleep(min(wait_ns, 10**7) / 1e9)
                continue
            due_ns, key, feed = heapq.heappop(self._due)
            heapq.heappush(self._due, (due_ns + feed.period_ns, key, feed))
            if not feed.paused:
                feed.publish(due_ns)


def read_bag(folder):
    """Each topic's payloads, read with the `mcap` library alone."""
    payloads = defaultdict(list)
    for path in folder.glob("*.mcap"):
        with path.open("rb") as file:
            for _, channel, message in make_reader(file, validate_crcs=True).iter_messages():
                payloads[channel.topic].append(message.data)
    return payloads


def json_of(payloads):
    return [json.loads(decode_string(payload)) for payload in payloads]


def show(folder):
    return json.loads(teleop("show", folder, "--json").stdout)


def assert_whole(feed, stored, from_ns, to_ns):
    """The stored payloads are an unbroken run of those sent, and cover the span."""
    # DDS pads each message to four bytes.
    sent = [payload + bytes(-len(payload) % 4) for _, payload in feed.sent]
    stored = [payload + bytes(-len(payload) % 4) for payload in stored]
    first = sent.index(stored[0])
    assert stored == sent[first : first + len(stored)]
    wanted = [n for n, (time_ns, _) in enumerate(feed.sent) if from_ns <= time_ns < to_ns]
    assert first <= wanted[0]
    assert wanted[-1] < first + len(stored)

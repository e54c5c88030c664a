"""The recorder's storage with no ROS around it: the test gives the batches and the marks."""

import time

from segment_marker.marks import Mark
from teleop_recorder.bags.cdr import STRING, decode_string, encode_string
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.describe import describe_episode
from teleop_recorder.capture.recorder.history import TICK_NS, Batch, History
from teleop_recorder.capture.recorder.takes import Surroundings, Takes
from teleop_recorder.config.rig import Rig

DATA = Channel("/data", STRING)


def make_campaign(root):
    root.mkdir(exist_ok=True)
    (root / "campaign.yaml").write_text("name: test\ntasks: {t: {instruction: Go}}\n")
    return Campaign(root)


class Driver:
    """Each turn is a tick of steady time, and one message that carries the turn's number."""

    def __init__(self, campaign, writer, size=100):
        rig = Rig(name="r", cameras={"c": "/data"})
        script = campaign.protocol.script("t", {})
        self.turns, self.size, self.log = 0, size, []
        node = Surroundings(
            lambda start: describe_episode(
                start.episode, rig, campaign.protocol, script, "op", {}, {}
            ),
            lambda: {"stamp_ns": time.time_ns()},
            list,
            lambda mark: None,
            self.log.append,
        )
        self.takes = Takes(campaign, writer, History(lambda channel: False), node)
        # Else the start-up recovery could race the test for the episode.
        self.takes._janitor.submit(int).result()

    @property
    def now_ns(self):
        return 10**12 + self.turns * TICK_NS

    def turn(self, count=1, lag_ns=0):
        for _ in range(count):
            self.turns += 1
            payload = encode_string(str(self.turns).ljust(self.size))
            bursts = [Burst.of(DATA, payload, time.time_ns())]
            self.takes.add_batch(Batch(self.now_ns, bursts, lag_ns))

    def mark(self, episode, seq, kind, ago_ns=0, **fields):
        if kind == "start":
            fields |= {"segment": "t", "instruction": "Go"}
        mark = Mark(episode=episode, seq=seq, kind=kind, stamp_ns=time.time_ns() - ago_ns, **fields)
        self.takes.add_marks([mark], self.now_ns)
        return mark

    def close(self):
        self.takes.close("stopped", self.now_ns)


def turns_in(episode):
    return [int(decode_string(payload)) for _, _, payload in read_topics(episode.folder, ["/data"])]

"""A load, a campaign and a pedal, for the recording benchmarks."""

import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import yaml
from mcap.reader import NonSeekingReader

from benchmarks.support.load import LOADS, rig_of
from teleop_recorder.bags.cdr import stamps_ns
from teleop_recorder.capture.bringup.transport import private_domain
from tests.support.process import TELEOP, Process, teleop, wait_until


class Bench:
    """Use it in a `with` block, inside `dds()`."""

    def __init__(self, load, graph, folder=None):
        from tests.support.operator import Pedals

        self.load, self.topics = load, [source.topic for source in LOADS[load]]
        self._stack = ExitStack()
        self.root = Path(self._stack.enter_context(TemporaryDirectory(dir=folder)))
        (self.root / "rig.yaml").write_text(yaml.safe_dump(rig_of(load), sort_keys=False))
        (self.root / "campaign.yaml").write_text("name: bench\ntasks: {t: {instruction: Wait}}\n")
        teleop("consent", "grant", self.root, "bench")
        self.pedals = Pedals(graph)
        module = "benchmarks.support.load"
        self._publisher = self.start(sys.executable, "-m", module, load, self.root / "sent.npz")

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for log in sorted(self.root.glob("*.log")) if failure else ():
            print(log.read_text()[-3000:], file=sys.stderr)
        self._stack.close()

    def start(self, *argv, **options):
        process = Process(argv, self.root / f"{time.monotonic_ns()}.log", **options)
        self._stack.callback(process.kill)
        return process

    def record(self, wheels_teleop=None):
        """Start `teleop record`: this environment's, or one that is installed on the ROS wheels."""
        environment = dict(os.environ)
        if wheels_teleop:
            for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "ROS_DISTRO"):
                environment.pop(name, None)
        options = ["--rig", self.root / "rig.yaml", "--task", "t", "--operator", "bench"]
        argv = wheels_teleop or TELEOP, "record", self.root, *options, "--no-console"
        process = self.start(*argv, env=environment)
        self.pedals.wait_for("ready")
        return process

    def start_episode(self):
        """A stream that stalls just after `ready` makes the rig refuse a press, so insist."""
        while self.pedals.wait_for(where=lambda s: s["state"] != "waiting")["state"] == "ready":
            self.pedals.press("advance", expect_mark=False)
            with suppress(AssertionError):
                self.pedals.wait_for("recording", timeout=2)

    def sent(self):
        """Stop the load, and give each topic's stamps."""
        self._publisher.interrupt()
        with np.load(self.root / "sent.npz") as file:
            return dict(zip(self.topics, file.values(), strict=True))

    def stored(self, folder):
        """Each topic's stamps in a bag, and how many sync sets it has."""
        stamps, sets = {topic: [] for topic in self.topics}, 0
        wait_until((folder / "metadata.yaml").exists, "the bag to close")
        for path in folder.glob("*.mcap"):
            with path.open("rb") as file:
                for _, channel, message in NonSeekingReader(file).iter_messages(
                    log_time_order=False
                ):
                    sets += channel.topic == "/teleop/sync"
                    if channel.topic in stamps:
                        stamps[channel.topic] += stamps_ns([message.data])
        return {topic: np.array(found) for topic, found in stamps.items()}, sets


def count_lost(sent, stored, from_ns, to_ns):
    """How many of the messages stamped in [from_ns, to_ns) are missing, and how many there were."""
    lost = total = 0
    for topic, stamps in sent.items():
        wanted = stamps[slice(*stamps.searchsorted([from_ns, to_ns]))]
        lost += int(np.count_nonzero(~np.isin(wanted, stored[topic])))
        total += len(wanted)
    return lost, total


def family(process):
    return [psutil.Process(process.popen.pid), *process.children()]


def cpu_seconds(process):
    """Of the process and all its descendants: DDS's threads, and each program's others."""
    seconds = Counter()
    for each in family(process):
        argv = each.cmdline()
        program = argv[2].rpartition(".")[2] if argv[1:2] == ["-m"] else "main"
        for task in Path(f"/proc/{each.pid}/task").iterdir():
            name = program if task.name == str(each.pid) else f"{program}'s threads"
            name = "DDS" if (task / "comm").read_text().startswith("dds") else name
            seconds[name] += int((task / "schedstat").read_text().split()[0]) / 1e9
    return seconds


def megabytes(process):
    """Proportional set size, so that shared libraries and shared memory count once."""
    return sum(each.memory_full_info().pss for each in family(process)) / 1e6


@contextmanager
def dds():
    """A private domain with the shipped transport profile, for all that is measured."""
    with private_domain() as environment:
        os.environ.update(environment)
        yield

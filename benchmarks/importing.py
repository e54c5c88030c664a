"""Time and memory of `teleop info` and `teleop import`, beside `cp` and `rosbags-convert`.

python -m benchmarks.importing [--seconds 60]
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml
from mcap.writer import CompressionType

from teleop_recorder.campaign.episode import MARKS
from tests.importing.bags import rig_bursts, write_mcap, write_sqlite
from tests.support import synthetic as s

TOOLS = Path(sys.executable).parent
RIG = s.RIG | {
    "cameras": {f"camera{n}": f"/camera{n}/compressed" for n in range(4)},
    "sensors": {"force": "/wrench"},
}


def load(seconds, script=None):
    """Four 50 KB streams at 30 Hz, joints at 500 and 200 Hz, and a wrench at 1 kHz."""
    frame = np.random.default_rng(0).bytes(50_000)
    streams = {name: s.camera(payloads=[frame]) for name in RIG["cameras"]}
    streams |= {"main.state": s.joints(rate=500), "main.action": s.joints(rate=200)}
    second = rig_bursts(0, streams | {"force": s.wrench(1000)}, RIG)
    for number in range(seconds):
        for burst in second:
            yield replace(burst, received_ns=[burst.received_ns[0] + s.ns(number)])
        if script and number % 10 == 9:
            marks = s.make_marks(f"take{number}", script, s.START_NS + s.ns(number - 8), 8)
            yield from (s.json_burst(MARKS, mark, mark.stamp_ns) for mark in marks)


def timed(label, size, *argv):
    began = time.perf_counter()
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{label} failed")
    # A child inherits its parent's peak memory, so that figure is an upper bound.
    cost = f"{usage.ru_utime + usage.ru_stime:5.1f} CPU s {usage.ru_maxrss / 1e3:5.0f} MB"
    print(f"  {label:18}{seconds:6.1f} s {size / 1e6 / seconds:6.0f} MB/s {cost}", flush=True)


def measure(root, kind, seconds):
    campaign = s.make_campaign(root / "campaign")
    (rig := root / "rig.yaml").write_text(yaml.safe_dump(RIG))
    script = campaign.protocol.script("cube_to_bowl", {"object": "sponge"})
    bursts = load(seconds, script if "marks" in kind else None)
    if kind == "SQLite":
        bag = write_sqlite(root / "bag", bursts) / "bag.db3"
    else:
        plain = {"compression": CompressionType.NONE, "chunk_size": 768 << 10}
        bag = write_mcap(root / "bag.mcap", bursts, **plain)
    size = bag.stat().st_size
    print(f"{kind}: {seconds} s, {size / 1e6:.0f} MB")
    timed(
        "copy and sync",
        size,
        "dd",
        f"if={bag}",
        f"of={root}/copy",
        "bs=1M",
        "conv=fsync",
        "status=none",
    )
    (root / "copy").unlink()
    target = ["--dst", root / "converted", "--dst-storage", "mcap"]
    timed("rosbags-convert", size, TOOLS / "rosbags-convert", "--src", bag, *target)
    shutil.rmtree(root / "converted")
    timed("teleop info", size, TOOLS / "teleop", "info", bag)
    labels = ["--task", script.task, "--operator", "op1", "--condition", "object=sponge"]
    for label in ("teleop import", "the same again"):
        timed(label, size, TOOLS / "teleop", "import", campaign.root, bag, "--rig", rig, *labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    seconds = parser.parse_args().seconds
    for kind in ("MCAP", "SQLite", "MCAP with marks"):
        with TemporaryDirectory() as folder:
            measure(Path(folder), kind, seconds)


if __name__ == "__main__":
    main()

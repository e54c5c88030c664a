"""Kill the real recorder at seeded moments, and measure what each recovered episode lacks.

python -m benchmarks.record_crashes --load reference --kills 100
"""

import argparse
import random
import shutil
import time

import numpy as np
import psutil

from benchmarks.support.bench import Bench, dds
from benchmarks.support.load import LOADS
from teleop_recorder.campaign.campaign import Campaign
from tests.support.graph import Graph
from tests.support.process import teleop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", default="reference", choices=list(LOADS))
    parser.add_argument("--kills", type=int, default=100)
    options = parser.parse_args()
    chance, kills_ns = random.Random(0), []
    with dds(), Graph() as graph, Bench(options.load, graph) as bench:
        process = bench.record()
        for _ in range(options.kills):
            bench.start_episode()
            recorder = process.child("capture.recorder")
            time.sleep(chance.uniform(0.2, 1.2))
            recorder.kill()
            kills_ns.append(time.time_ns())
            psutil.wait_procs([recorder])
            bench.pedals.wait_for("waiting")
        bench.pedals.wait_for("ready")
        process.interrupt()
        teleop("recover", bench.root)
        sent, gone_ms, outcomes = bench.sent(), [], []
        for episode, kill_ns in zip(Campaign(bench.root).episodes(), kills_ns, strict=True):
            stored, _ = bench.stored(episode.folder)
            missing = [
                np.setdiff1d(sent[t][sent[t] >= episode.timeline.start_ns], stored[t]) for t in sent
            ]
            gone_ms.append(max(kill_ns - min(each[0] for each in missing), 0) / 1e6)
            outcomes.append(episode.timeline.outcome)
            shutil.rmtree(episode.folder)
    print(f"{options.load}: {outcomes.count('interrupted')} of {options.kills} recovered")
    print(f"ms gone before the kill: median {np.median(gone_ms):.0f}, worst {max(gone_ms):.0f}")


if __name__ == "__main__":
    main()

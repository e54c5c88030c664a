"""Record for a long time: loss, memory, and how soon the next episode can start.

python -m benchmarks.record_soak --load reference --episodes 30 --seconds 20
"""

import argparse
import shutil
import time

import numpy as np

from benchmarks.support.bench import Bench, count_lost, dds, megabytes
from benchmarks.support.load import LOADS
from teleop_recorder.campaign.campaign import Campaign
from tests.support.graph import LATCHED, Graph

ROLL_NS = 10**9
PAUSE_S = 0.6


def run_episodes(graph, bench, process, episodes, seconds):
    """Gives memory samples, and the time from each last press to `ready`."""
    from std_msgs.msg import String

    def arrival(message):
        return time.time_ns(), '"state":"ready"' in message.data

    statuses = graph.collect(String, "/teleop/status", LATCHED, arrival)
    memory, waits_ms = [], []
    for _ in range(episodes):
        end = time.monotonic() + seconds - PAUSE_S
        bench.start_episode()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 10))
            memory.append(megabytes(process))
        press_ns = bench.pedals.press("advance")
        time.sleep(PAUSE_S - 0.12)
        bench.pedals.wait_for("ready")
        ready_ns = min(at_ns for at_ns, ready in statuses[-20:] if ready and at_ns > press_ns)
        waits_ms.append((ready_ns - press_ns) / 1e6)
    return memory, waits_ms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", default="reference", choices=list(LOADS))
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=20, help="from one start to the next")
    options = parser.parse_args()
    with dds(), Graph() as graph, Bench(options.load, graph) as bench:
        process = bench.record()
        memory, waits_ms = run_episodes(graph, bench, process, options.episodes, options.seconds)
        process.interrupt()
        sent, counts, outcomes, faults = bench.sent(), [], [], []
        for episode in Campaign(bench.root).episodes():
            timeline, (stored, sets) = episode.timeline, bench.stored(episode.folder)
            span = timeline.start_ns - ROLL_NS, timeline.end_ns + ROLL_NS
            counts.append((*count_lost(sent, stored, *span), sets, len(stored[bench.topics[0]])))
            outcomes.append(timeline.outcome)
            faults += [fault.text for fault in timeline.faults]
            shutil.rmtree(episode.folder)
    lost, total, sets, frames = np.sum(counts, axis=0)
    fifths = [f"{np.median(part):.0f}" for part in np.array_split(memory, min(5, len(memory)))]
    print(f"{options.load}: {outcomes.count('success')} of {options.episodes} episodes are whole")
    print(f"lost, rolls included: {lost} of {total}; faults marked: {sorted(set(faults))}")
    print(f"reference frames with a set: {sets / frames:.2%}")
    print(f"MB, by fifth of the run: {', '.join(fifths)}")
    print(f"ms until ready: median {np.median(waits_ms):.1f}, worst {max(waits_ms):.1f}")


if __name__ == "__main__":
    main()

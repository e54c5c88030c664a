"""CPU, memory and loss of `teleop record` beside rosbag2, on one load and one transport.

Needs a full ROS 2:  python -m benchmarks.record_cost [--loads ...] [--wheels .venv/bin/teleop]
"""

import argparse
import time
from statistics import median

import yaml

from benchmarks.support.bench import Bench, count_lost, cpu_seconds, dds, megabytes
from benchmarks.support.load import LOADS
from tests.support.graph import Graph
from tests.support.process import wait_until

TUNED = "rosbag2, tuned"
WARM_UP_S = 3


def start_rosbag2(bench, tuned):
    options = ["-o", bench.root / "bag"]
    if tuned:
        deep = {"history": "keep_last", "depth": 5000, "reliability": "reliable"}
        overrides = bench.root / "qos.yaml"
        overrides.write_text(yaml.safe_dump({topic: dict(deep) for topic in bench.topics}))
        options += ["--storage-preset-profile", "fastwrite"]
        options += ["--qos-profile-overrides-path", overrides]
    process = bench.start("ros2", "bag", "record", *options, "--topics", *bench.topics)
    wait_until(lambda: process.output.count("Subscribed to") >= len(bench.topics), "rosbag2")
    return process


def measure(load, recorder, seconds, wheels):
    with Graph() as graph, Bench(load, graph) as bench:
        if ours := recorder.startswith("teleop"):
            process = bench.record(wheels if recorder.endswith("mcap") else None)
            bench.start_episode()
        else:
            process = start_rosbag2(bench, recorder == TUNED)
        time.sleep(WARM_UP_S)
        before, from_ns = cpu_seconds(process), time.time_ns()
        time.sleep(seconds)
        after, to_ns, memory = cpu_seconds(process), time.time_ns(), megabytes(process)
        time.sleep(1)
        process.interrupt()
        sent = bench.sent()
        (folder,) = bench.root.glob("episodes/*" if ours else "bag")
        stored, sets = bench.stored(folder)
    shares = {name: (after[name] - before[name]) * 1e11 / (to_ns - from_ns) for name in after}
    parts = [f"{name} {share:.1f}" for name, share in shares.items() if share >= 0.05]
    return {
        "cpu": sum(shares.values()),
        "memory": memory,
        "lost": count_lost(sent, stored, from_ns, to_ns),
        "note": ", ".join(parts + [f"sets {sets / len(stored[bench.topics[0]]):.1%}"] * ours),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loads", nargs="+", default=list(LOADS), choices=list(LOADS))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--wheels", help="a `teleop` installed on the ROS wheels, to time too")
    parser.add_argument("--quick", action="store_true", help="leave out rosbag2's defaults")
    options = parser.parse_args()
    recorders = [TUNED, "teleop, rosbag2_py"]
    recorders += ["teleop, mcap"] if options.wheels else []
    recorders += [] if options.quick else ["rosbag2, defaults"]
    print("| Load | Recorder | CPU, % of a core (range) | Against tuned | MB | Lost | |")
    print("|---|---|---|---|---|---|---|")
    with dds():
        for load in options.loads:
            runs = {recorder: [] for recorder in recorders}
            for _ in range(options.repeats):
                for recorder in recorders:
                    runs[recorder].append(measure(load, recorder, options.seconds, options.wheels))
            peer = median(run["cpu"] for run in runs[TUNED])
            for recorder, results in runs.items():
                cpus = [run["cpu"] for run in results]
                lost, total = map(sum, zip(*(run["lost"] for run in results), strict=True))
                print(
                    f"| {load} | {recorder} | {median(cpus):.1f} ({min(cpus):.1f}–{max(cpus):.1f}) "
                    f"| {median(cpus) / peer:.2f} | {median(run['memory'] for run in results):.0f} "
                    f"| {lost} of {total} | {results[-1]['note']} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

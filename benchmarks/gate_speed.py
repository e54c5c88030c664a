"""Time `teleop check` on four 640×480 cameras, cold and then with nothing changed.

    python -m benchmarks.gate_speed [--campaign EPISODESxSECONDS]... [--repeats N]

The pictures are real footage with sensor noise, and the joints a real Koch arm's, played forwards
and backwards at 100 Hz. Each time includes starting the command. "Cold" has no cache of ours, and
the bags are dropped from the page cache. The long campaign needs 4 GB of temporary space.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks import corpus
from benchmarks.corpus import real, streams
from teleop_recorder.bags import durable
from teleop_recorder.workers.pool import cores
from tests.support.process import TELEOP

VIEWS = {"wrist": "wrist", "head": "egocentric", "left": "overhead", "right": "external"}
CAMPAIGNS = [(3, 20), (20, 30), (1, 300)]


def to_and_fro(steps, count):
    return np.abs((steps + count - 1) % (2 * count - 2) - (count - 1))


def long_take(seed, seconds):
    """The cameras show different parts of one clip, so no two frames at a time are the same."""
    random, take = np.random.default_rng(seed), real.so101(seed % 5)
    frames = real.footage("video/so101_wrist.mp4", 50, 740, 0)
    lens, found = take.streams["wrist.info"].values[0], {}
    true_ns = (np.arange(-1, seconds + 1, 1 / 30) * 1e9).astype(np.int64)
    for name in VIEWS:
        shown = to_and_fro(np.arange(len(true_ns)) + random.integers(len(frames)), len(frames))
        colour = [frames[n] for n in shown], streams.images(name)
        phase_ns = random.integers(33_000_000)
        found[name] = streams.sent(random, true_ns + phase_ns, *colour, jitter_ms=0.3, delay_ms=8)
        info = [lens] * len(true_ns), streams.camera_infos(name)
        found[f"{name}.info"] = streams.beside(random, found[name], *info, delay_ms=7)
    at = np.arange(-1, seconds + 1, 0.01)
    rows = (at + 1) * random.uniform(27, 33)
    for name in ("main.state", "main.action"):
        values, pack = take.streams[name].values, take.streams[name].pack
        played = CubicSpline(np.arange(len(values)), values)(to_and_fro(rows, len(values)))
        found[name] = streams.sent(random, at * 1e9, played, pack)
    cameras = {
        n: {"topic": f"/{n}/image_raw/compressed", "view": view} for n, view in VIEWS.items()
    }
    marks = ((seconds / 2, "segment"),)
    return take.but(
        rig=take.rig | {"cameras": cameras}, seconds=seconds, streams=found, marks=marks
    )


def timed(campaign):
    """Wall and CPU seconds, and the episodes' reports."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([TELEOP, "check", campaign.root, "--json"], capture_output=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr.decode())
    reports = json.loads(done.stdout)["episodes"]
    unjudged = {"gate.error", "integrity.unreadable", "rows.refused"}
    if skipped := [f for each in reports for f in each["findings"] if f["check"] in unjudged]:
        raise SystemExit(f"an episode was not fully checked: {skipped[0]['message']}")
    return wall, sum(after[:2]) - sum(before[:2]), reports


def measure(episodes, seconds, repeats):
    with TemporaryDirectory() as folder:
        campaign = corpus.new_campaign(Path(folder) / "campaign")
        for seed in range(episodes):
            long_take(seed, seconds).write(campaign)
        bags, cold, cached = list(campaign.root.rglob("*.mcap")), [], []
        size = sum(path.stat().st_size for path in bags)
        for _ in range(repeats):
            shutil.rmtree(campaign.root / ".cache", ignore_errors=True)
            for path in bags:
                durable.sync(path, uncache=True)
            cold.append(timed(campaign))
            cached.append(timed(campaign))
    if cold[0][2] != cached[0][2]:
        raise SystemExit("the cached reports differ from the fresh ones")
    wall, cpu = (statistics.median(each[n] for each in cold) for n in (0, 1))
    again = statistics.median(each[0] for each in cached)
    verdicts = ", ".join(f"{n} {v}" for v, n in Counter(e["verdict"] for e in cold[0][2]).items())
    return (
        f"| {episodes} × {seconds} s, {size / 1e9:.1f} GB | {wall:.1f} s | "
        f"{episodes * seconds / wall:.1f}× | {cpu:.1f} s | {again:.2f} s | {verdicts} |"
    )


def size_of(text):
    episodes, seconds = map(int, text.split("x"))
    return episodes, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--campaign", action="append", type=size_of, metavar="EPISODESxSECONDS")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print(f"On {cores()} cores; the median of {given.repeats}.\n")
    print("| Campaign | Cold | Real time | CPU | Unchanged | Verdicts |\n" + "|---" * 6 + "|")
    for size in given.campaign or CAMPAIGNS:
        print(measure(*size, given.repeats), flush=True)


if __name__ == "__main__":
    main()

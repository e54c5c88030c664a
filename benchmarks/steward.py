"""How soon a rig is ready, and how soon each verdict comes, in a campaign of any size.

python -m benchmarks.steward [--load small] [--crowd CAMPAIGN]
"""

import argparse
import time
from pathlib import Path

from benchmarks.support.bench import Bench, count_lost, cpu_seconds, dds
from benchmarks.support.load import LOADS
from teleop_recorder.campaign.campaign import Campaign
from tests.support.graph import Graph
from tests.support.process import wait_until

ROLL_NS = 10**9


def lend_episodes(crowd, root):
    """As links, so that the crowd is only read. They come with no catalog."""
    (root / "episodes").mkdir()
    for episode in Campaign(crowd).episodes():
        (root / "episodes" / episode.id).symlink_to(episode.folder.absolute())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", default="small", choices=list(LOADS))
    parser.add_argument("--crowd", type=Path, help="from benchmarks.support.crowd")
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    with dds(), Graph() as graph, Bench(options.load, graph) as bench:
        if options.crowd:
            lend_episodes(options.crowd, bench.root)
        ends_s, verdicts_s = {}, {}
        guidance = graph.collect_json("/teleop/guidance")

        def note_verdicts():
            while not graph.closing.wait(0.05):
                if guidance and (verdict := guidance[-1].get("verdict")):
                    verdicts_s.setdefault(verdict["episode"], time.monotonic())

        graph.in_background(note_verdicts)
        started_s = time.monotonic()
        process = bench.record()
        print(f"ready after {time.monotonic() - started_s:.2f} s")
        print(f"recorder's CPU until then: {cpu_seconds(process)['recorder']:.2f} s")
        for _ in range(options.episodes):
            bench.start_episode()
            time.sleep(options.seconds)
            bench.pedals.press("advance")
            ends_s[last := bench.pedals.status["episode"]] = time.monotonic()
            time.sleep(0.5)
        wait_until(lambda: last in verdicts_s, "the last verdict", 300)
        waits = [
            f"{verdicts_s[e] - at_s:.1f}" if e in verdicts_s else "-" for e, at_s in ends_s.items()
        ]
        print(f"s from the last press to the verdict, post-roll included: {', '.join(waits)}")
        print(f"steward's CPU: {cpu_seconds(process)['steward']:.1f} s")
        process.interrupt()
        sent, lost, total = bench.sent(), 0, 0
        for episode in map(Campaign(bench.root).episode, ends_s):
            span = episode.timeline.start_ns - ROLL_NS, episode.timeline.end_ns + ROLL_NS
            missing, count = count_lost(sent, bench.stored(episode.folder)[0], *span)
            lost, total = lost + missing, total + count
        print(f"lost, rolls included: {lost} of {total}")


if __name__ == "__main__":
    main()

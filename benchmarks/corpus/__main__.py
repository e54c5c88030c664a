"""Make a campaign of good episodes: python -m benchmarks.corpus FOLDER [--source S]..."""

import argparse

from benchmarks.corpus import SOURCES, available, build


def latency(text):
    camera, _, late_ms = text.partition("=")
    return camera, float(late_ms)


parser = argparse.ArgumentParser(prog="python -m benchmarks.corpus", description=__doc__)
parser.add_argument("folder", help="must not exist yet")
parser.add_argument("--source", action="append", choices=[*SOURCES, "all"], help="default: sim")
parser.add_argument("--episodes", type=int, default=3, help="for each source")
parser.add_argument("--seed", type=int, default=0, help="the first episode's")
parser.add_argument("--latency", action="append", type=latency, default=[], metavar="CAMERA=MS")
given = parser.parse_args()
sources = available() if "all" in (given.source or ()) else given.source or ["sim"]
seeds = range(given.seed, given.seed + given.episodes)
campaign = build(given.folder, sources, seeds, dict(given.latency))
print(f"{len(campaign.episodes())} episodes in {campaign.root}")

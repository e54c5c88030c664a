"""Each command on a small and on a very large campaign: python -m benchmarks.scale DIR

DIR keeps the campaigns between runs, as DIR/COUNT. 40,000 episodes take 2.6 GB. Each figure is the
median of three runs of the whole command, apart from the first two, which fill the caches.
"""

import argparse
import os
import shutil
import time
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.support.crowd import OPERATORS, make_crowd
from teleop_recorder.campaign.consent import set_credential
from tests.support.process import TELEOP, Process, teleop


def seconds(*arguments, repeats=3, before=lambda: None):
    found = []
    for _ in range(repeats):
        before()
        began = time.monotonic()
        teleop(*arguments)
        found.append(time.monotonic() - began)
    return median(found)


def until_ready(campaign, scratch, repeats=3):
    """From starting `teleop record`, console included, with the publishers up already."""
    from benchmarks.support.bench import dds
    from tests.support.graph import Graph
    from tests.support.studio import Studio

    found = []
    for _ in range(repeats):
        with dds(), Graph() as graph:
            studio = Studio(scratch / "studio", graph, None)
            studio.feed_rig()
            options = ["--rig", studio.rig_file, "--task", "to_bowl", "--operator", "op1"]
            began = time.monotonic()
            argv = [TELEOP, "record", campaign.root, *options, "--condition", "object=cup"]
            process = Process(argv, scratch / "record.log")
            try:
                # With quotas, the operator is first asked what to set up.
                studio.pedals.wait_for(where=lambda s: s["state"] == "ready" or s.get("suggestion"))
                studio.pedals.wait_for(where=lambda s: not s["waiting_for"] or s.get("suggestion"))
                found.append(time.monotonic() - began)
            finally:
                process.kill()
    return median(found)


def measure(folder, count):
    campaign = make_crowd(folder / str(count), count)
    root = campaign.root
    newest = campaign.episodes_folder / max(campaign.episode_ids())
    for operator, task in product(OPERATORS, campaign.protocol.tasks):
        set_credential(campaign, operator, task)
    shutil.rmtree(root / ".cache", ignore_errors=True)
    yield "`status`, with no catalog", seconds("status", root, repeats=1)
    yield "`check`, the first time", seconds("check", root, repeats=1)
    yield "`status`", seconds("status", root)
    yield "`check`, with nothing new", seconds("check", root)
    touch = (newest / "metadata.yaml").touch
    yield "`check` of one changed episode", seconds("check", root, newest.name, before=touch)
    for recipe in ("imitation", "pretrain", "golden"):
        selection = "export", root, "--dry-run", "--recipe", recipe
        yield f"`export --dry-run`, {recipe}", seconds(*selection)
    yield "`annotate`", seconds("annotate", "--by", "rev1", newest, "reason", "It went well")
    if find_spec("rclpy"):
        yield "`record`, until `ready`", until_ready(campaign, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--counts", nargs="+", type=int, default=[40, 4000, 40_000])
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    columns = [dict(measure(options.folder.absolute(), count)) for count in options.counts]
    print("| Seconds |", " | ".join(f"{count:,} episodes" for count in options.counts), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{each[name]:.2f}" for each in columns), "|")


if __name__ == "__main__":
    main()

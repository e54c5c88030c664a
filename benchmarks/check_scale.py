"""How the gate's costs grow with a campaign: python -m benchmarks.check_scale CROWD.

CROWD is made by `benchmarks.support.crowd`, and only read: its episodes are linked into a new
campaign, first 100 of them and then all.
"""

import argparse
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.quality import gate
from teleop_recorder.workers.choose import open_pool


@contextmanager
def timed(what):
    cpu_s, began = sum(os.times()[:4]), time.perf_counter()
    yield
    cpu_s, wall_s = sum(os.times()[:4]) - cpu_s, time.perf_counter() - began
    print(f"| {what} | {wall_s:.2f} s | {cpu_s:.2f} s |", flush=True)


def measure(campaign, folders, workers):
    def link(folder):
        (campaign.episodes_folder / folder.name).symlink_to(folder.absolute())

    print("| Checking | Time | CPU |\n|---|---|---|")
    linked = 0
    for count in (100, len(folders) - 2):
        for folder in folders[linked:count]:
            link(folder)
        for what in (f"{count - linked} new episodes", f"all {count} again"):
            with timed(what), open_pool(workers) as pool:
                gate.check(campaign, pool=pool)
        with Catalog(campaign) as catalog, timed(f"the gate of an export of {count}"):
            gate.ensure_checked(campaign, catalog, None)
        # The first loads the checks into this process.
        link(folders[count])
        gate.check(campaign, [folders[count].name])
        link(folders[count + 1])
        with timed(f"one new episode among {count}"):
            gate.check(campaign, [folders[count + 1].name])
        linked = count + 2


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("crowd", type=Path, help="a campaign of over 104 episodes")
    parser.add_argument("--episodes", type=int, help="use only so many")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--off", action="append", default=[], metavar="FAMILY", help="skip it")
    given = parser.parse_args()
    crowd = Campaign(given.crowd)
    with tempfile.TemporaryDirectory() as root:
        Path(root, "episodes").mkdir()
        skipped = ", ".join(f"{family}: off" for family in given.off)
        text = f"{crowd.file.read_text()}\nquality:\n  checks: {{{skipped}}}\n"
        Path(root, "campaign.yaml").write_text(text)
        folders = [each.folder for each in crowd.episodes()[: given.episodes]]
        measure(Campaign(root), folders, given.workers)


if __name__ == "__main__":
    main()

"""How export's time and memory grow with the number of episodes.

    python -m benchmarks.export_scale [COUNT...] [--format NAME] [--campaign DIR]

The episodes are tiny, so what is measured is the cost of each episode, and not of its images. The
gate is skipped. By default the counts are 2,500, 10,000 and 40,000, which needs 8 GB of disk.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support.crowd import make_crowd
from tests.support.process import TELEOP


def measure(*arguments):
    """The JSON printed, wall and CPU seconds, and the peak MB of the largest process."""
    began, argv = time.perf_counter(), [TELEOP, *map(str, arguments), "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(argv)} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return json.loads(printed), time.perf_counter() - began, cpu, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("counts", type=int, nargs="*", default=[2500, 10_000, 40_000])
    parser.add_argument("--format", default="lerobot")
    parser.add_argument("--campaign", type=Path, help="Keep the episodes here, for the next run.")
    given = parser.parse_args()
    print("| Exported | Seconds | CPU ms an episode | Peak MB | release.json MB | Verify, s |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        root, out = given.campaign or Path(scratch, "campaign"), Path(scratch, "out")
        for count in sorted(given.counts):
            make_crowd(root, count)
            options = "--format", given.format, "--recipe", "all", "--no-gate", "--no-cache"
            measure("export", root, "--dry-run", *options)  # Builds the catalog.
            summary, seconds, cpu, peak = measure("export", root, out, *options)
            exported, size = len(summary["episodes"]), (out / "release.json").stat().st_size
            print(
                f"| {exported} | {seconds:.1f} | {1000 * cpu / exported:.1f} | {peak:.0f} "
                f"| {size / 1e6:.1f} | {measure('verify', out)[1]:.1f} |",
                flush=True,
            )
            shutil.rmtree(out)


if __name__ == "__main__":
    main()

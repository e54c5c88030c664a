"""Time each command and API call that needs no ROS, on a campaign and on two ten times its size.

    python -m benchmarks.commands [--campaign EPISODESxSECONDS]...

The episodes are those of `gate_speed`: four 640×480 cameras of real footage. Each command is run
once, in the order shown, and its time includes starting Python.
"""

import argparse
import shutil
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks import corpus
from benchmarks.gate_speed import long_take, size_of
from teleop_recorder import open_campaign
from tests.support.process import TELEOP

CAMPAIGNS = [(3, 10), (30, 10), (3, 100)]


def teleop(*arguments):
    def run():
        done = subprocess.run([TELEOP, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"teleop {arguments[0]}: {done.stdout[-1000:]}{done.stderr}")

    return run


def commands(campaign, folder, take):
    """Names and functions. What lies between two of them is not timed."""
    root, episode = campaign.root, campaign.episodes()[-1].folder
    rig, other, first, second = (folder / name for name in ("rig.yaml", "other", "v1", "v2"))
    yield "--help", teleop("--help")
    yield "init", teleop("init", other)
    shutil.copy(campaign.file, other)
    yield "consent grant", teleop("consent", "grant", other, "op1")
    yield "show", teleop("show", episode)
    yield "info", teleop("info", episode)
    yield "status, with no catalog", teleop("status", root)
    yield "check", teleop("check", root)
    yield "check, again", teleop("check", root)
    yield "status", teleop("status", root)
    yield "preflight", teleop("preflight", root)
    yield "latency, of one episode", teleop("latency", episode)
    yield "export --dry-run", teleop("export", root, first, "--dry-run")
    yield "export", teleop("export", root, first)
    yield "annotate", teleop("annotate", "--by", "r1", episode, "reason", "A firm grasp")
    yield "export, after that", teleop("export", root, second)
    yield "verify", teleop("verify", second)
    yield "diff", teleop("diff", first, second)
    rig.write_text(yaml.safe_dump(take.rig, sort_keys=False))
    who = "--rig", rig, "--task", take.task, "--operator", "op1"
    yield "import, of one bag", teleop("import", other, episode, *who)
    (episode / "metadata.yaml").unlink()
    (bag,) = episode.glob("*.mcap")
    with bag.open("r+b") as file:
        file.truncate(bag.stat().st_size * 99 // 100)
    yield "recover, of one bag", teleop("recover", root)
    yield "consent withdraw", teleop("consent", "withdraw", other, "op1")
    yield "consent erase", teleop("consent", "erase", other, "op1", "--yes")


def calls(root):
    campaign = open_campaign(root)
    yield "episodes()", lambda: list(campaign.episodes())
    yield "status()", campaign.status
    episode = next(iter(campaign.episodes()))
    yield "align()", episode.align
    clip = episode.align()
    yield "action_chunks(50)", lambda: clip.action_chunks(50)
    yield "frames().rgb(), of one camera", lambda: sum(1 for _ in clip.frames("wrist").rgb())
    yield "annotator().golden()", episode.annotator("r1").golden


def measure(episodes, seconds):
    with TemporaryDirectory() as name:
        folder = Path(name)
        campaign = corpus.new_campaign(folder / "campaign")
        for seed in range(episodes):
            (take := long_take(seed, seconds)).write(campaign)
        for steps in (commands(campaign, folder, take), calls(campaign.root)):
            for step, run in steps:
                began = time.perf_counter()
                run()
                yield step, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--campaign", action="append", type=size_of, metavar="EPISODESxSECONDS")
    sizes, rows = parser.parse_args().campaign or CAMPAIGNS, defaultdict(list)
    for size in sizes:
        for step, seconds in measure(*size):
            rows[step].append(f"{seconds:.2f}")
    print("| Seconds |", " | ".join(f"{count} × {seconds} s" for count, seconds in sizes), "|")
    print("|---" * (len(sizes) + 1) + "|")
    for step, cells in rows.items():
        command, comma, rest = step.partition(",")
        print(f"| `{command}`{comma}{rest} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

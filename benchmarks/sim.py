"""Each process's share of a core during `teleop demo`, and the frames and sets that it kept."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from teleop_recorder.bags.reader import read_topics
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.sim.optics import sim_rig

SAMPLE_S = 15


def main() -> None:
    with TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("teleop"), "demo", folder, "--no-console"]
        demo = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while demo.poll() is None and not any(Path(folder).glob("episodes/*")):
            time.sleep(0.1)
        nodes = [each for each in demo.children(recursive=True) if "-m" in each.cmdline()]
        for node in nodes:
            node.cpu_percent()
        time.sleep(SAMPLE_S)
        for node in nodes:
            print(f"{node.cpu_percent():5.1f}%  {node.cmdline()[2]}")
        if demo.wait():
            sys.exit("the demo failed")
        images = [each.topic for each in sim_rig().streams() if each.role in ("camera", "depth")]
        for episode in Campaign(folder).episodes():
            times: dict[str, list[int]] = {topic: [] for topic in (*images, "/teleop/sync")}
            for topic, log_ns, _ in read_topics(episode.folder, list(times)):
                times[topic].append(log_ns)
            slowest = min((len(times[t]) - 1) * 1e9 / (times[t][-1] - times[t][0]) for t in images)
            sets, frames = len(times["/teleop/sync"]), len(times[images[0]])
            size = sum(path.stat().st_size for path in episode.folder.iterdir())
            print(f"{slowest:.1f} fps at least, {sets} sets, {frames} frames, {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

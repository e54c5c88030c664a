"""Rate, delay and CPU of our camera node, playing a 30 Hz file in each of its ways.

The delay runs from a frame's stamp until DDS receives it. A file is decoded ahead of its time, so
decoding video shows in the CPU only.

    python -m benchmarks.camera_node [--seconds 10] [--cases ...]
"""

import argparse
import json
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import yaml
from sensor_msgs.msg import CompressedImage, Image

from benchmarks.support.bench import cpu_seconds, dds
from segment_marker.node.raw import NeverRun, take_all
from teleop_recorder.bags.cdr import stamps_ns
from teleop_recorder.capture.bringup.cameras import camera_nodes
from teleop_recorder.config.rig import load_rig
from tests.cameras.footage import write_video
from tests.support.graph import Graph
from tests.support.process import Process, wait_until

CASES = {  # codec, side by side, compressed; each camera is 1280x720
    "mjpeg": ("mjpeg", False, True),
    "mjpeg-raw": ("mjpeg", False, False),
    "h264": ("libx264", False, True),
    "h264-raw": ("libx264", False, False),
    "stereo": ("mjpeg", True, True),
    "stereo-raw": ("mjpeg", True, False),
}


def scene(number, width, height):
    """A texture that pans, about as hard to compress as a room."""
    noise = np.random.default_rng(0).integers(0, 256, (height // 12, width // 12, 3), np.uint8)
    return np.roll(cv2.resize(noise, (width, height)), 4 * number, axis=1)


def start(folder, codec, stereo, compressed):
    size = (2560 if stereo else 1280, 720)
    clip = write_video(folder / "clip.mkv", codec, 60, 30, size, scene)
    cameras = {
        half or "mono": {
            "topic": f"/{half or 'mono'}/image{'/compressed' * compressed}",
            "device": {"source": str(clip)} | ({"half": half} if half else {}),
        }
        for half in (("left", "right") if stereo else (None,))
    }
    path = folder / "rig.yaml"
    path.write_text(yaml.safe_dump({"name": "bench", "cameras": cameras}))
    (spec,) = camera_nodes(load_rig(path), path)
    return Process(spec.argv(), folder / "log"), [each["topic"] for each in cameras.values()]


def measure(case, seconds):
    codec, stereo, compressed = CASES[case]
    with Graph() as graph, TemporaryDirectory() as folder, ExitStack() as stack:
        process, topics = start(Path(folder), codec, stereo, compressed)
        stack.callback(process.kill)
        kind, options = CompressedImage if compressed else Image, {"callback_group": NeverRun()}
        taps = [
            graph.node.create_subscription(kind, t, print, 30, raw=True, **options) for t in topics
        ]

        def listen(span_s):
            delays_ns, end = [], time.monotonic() + span_s
            while time.monotonic() < end:
                time.sleep(0.05)
                for payload, info in (each for tap in taps for each in take_all(tap, 30)):
                    delays_ns.append(info["received_timestamp"] - stamps_ns([payload])[0])
            return np.array(delays_ns) / 1e6

        wait_until(lambda: len(listen(1)), lambda: process.output)
        listen(1)
        before, began = cpu_seconds(process)["camera"], time.monotonic()
        delays_ms = listen(seconds)
        used, spent = cpu_seconds(process)["camera"] - before, time.monotonic() - began
    return {
        "case": case,
        "hz": round(len(delays_ms) / len(topics) / spent, 1),
        "median_ms": round(float(np.median(delays_ms)), 1),
        "p99_ms": round(float(np.percentile(delays_ms, 99)), 1),
        "cpu_percent_of_a_core": round(100 * used / spent, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    with dds():
        for case in options.cases:
            print(json.dumps(measure(case, options.seconds)), flush=True)


if __name__ == "__main__":
    main()

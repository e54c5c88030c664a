"""From a press to the console's screen, and what the console costs with and without a viewer.

Needs chromium on PATH:  python -m benchmarks.console [--loads small usual raw large] [--presses N]
"""

import argparse
import array
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import httpx
import numpy as np

from benchmarks.support.bench import dds
from teleop_recorder.align.recording import load_recording
from teleop_recorder.campaign.episode import Episode
from tests.support.browser import launch, visit
from tests.support.graph import Graph
from tests.support.process import TELEOP, Process, wait_until
from tests.support.shared import ROOT

# A task queued from an animation frame runs once that frame has been painted.
WATCH = """() => {
  const now = () => performance.timeOrigin + performance.now();
  const painted = (name) => requestAnimationFrame(() => setTimeout(() => (window[name] ??= now())));
  const watch = (selector, name, what) =>
    new MutationObserver(() => painted(name)).observe(document.querySelector(selector), what);
  watch("#prompt", "shown", { childList: true });
  watch(".pedal[data-binding=advance]", "lit", { attributes: true });
  for (const kind of ["keydown", "keyup"]) {
    addEventListener(kind, (e) => (window[kind] = performance.timeOrigin + e.timeStamp), true);
  }
  window.drawn = 0;
  const draw = ImageBitmapRenderingContext.prototype.transferFromImageBitmap;
  ImageBitmapRenderingContext.prototype.transferFromImageBitmap = function (bitmap) {
    window.drawn += 1;
    return draw.call(this, bitmap);
  };
}"""
CAMPAIGN = """name: bench
failure_causes: [slip]
tasks:
  t:
    instruction: Count
    segments: [{name: a, instruction: One}, {name: b, instruction: Two}]
"""
LOADS = {
    "small": (1, "jpeg", (640, 480)),
    "usual": (4, "jpeg", (640, 480)),
    "raw": (4, "raw", (640, 480)),
    "large": (10, "jpeg", (1280, 960)),
}
"""Cameras, their kind and their size. All run at 30 Hz."""


def picture(kind, size):
    from sensor_msgs.msg import CompressedImage, Image

    pixels = cv2.resize(cv2.imread(str(ROOT / "docs/images/sim.jpg")), size)
    if kind == "jpeg":
        data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
        return CompressedImage(format="jpeg", data=array.array("B", data))
    data = array.array("B", pixels.tobytes())
    return Image(width=size[0], height=size[1], step=size[0] * 3, encoding="bgr8", data=data)


def start(load, root, graph, stack):
    from tests.support.studio import STATE, Studio, joints

    cameras, *form = LOADS[load]
    studio, message = Studio(root, graph, None), picture(*form)
    studio.campaign.file.write_text(CAMPAIGN)
    studio.set_rig(cameras={f"cam{n}": f"/cam{n}/image" for n in range(cameras)})
    for number in range(cameras):
        feed = studio.feed(f"/cam{number}/image", lambda _: message, 30)
        feed.sent = Forgetful()
    studio.feed(STATE, joints, 100)
    options = "--rig", studio.rig_file, "--task", "t", "--operator", "007", "--console-port", 0
    process = Process([TELEOP, "record", root, *options], root / "record.log")
    stack.callback(process.kill)
    found = wait_until(lambda: re.search(r"Console: (\S+)", process.output), lambda: process.output)
    studio.pedals.wait_for("ready")
    return studio, process, found[1]


class Forgetful(list):
    """A test's feed keeps all that it sent, which here would be gigabytes."""

    def append(self, _):
        pass


def costs(process, seconds):
    """Percent of one core, for the console (with its DDS threads) and the recorder."""
    nodes = [process.child(name) for name in ("web.console", "capture.recorder")]
    for node in nodes:
        node.cpu_percent()
    time.sleep(seconds)
    return "console {:.1f}%, recorder {:.1f}%".format(*(node.cpu_percent() for node in nodes))


def presses(studio, page, count):
    """`advance` acts as it goes down, and `undo`, which can be held, as it comes up."""
    found = defaultdict(list)

    def timed(press):
        page.evaluate("window.shown = window.lit = null")
        began = press()
        page.wait_for_timeout(250)
        wait_until(lambda: page.evaluate("shown"), "the screen")
        return page.evaluate("({shown, lit, keydown: window.keydown, keyup: window.keyup})"), began

    studio.start_episode()
    page.wait_for_timeout(1000)
    for number in range(count):
        if number % 2:
            at, press_ns = timed(lambda: studio.pedals.press("advance"))
            found["Joy to new instruction"].append(at["shown"] - press_ns / 1e6)
        else:
            at, _ = timed(lambda: page.keyboard.press("a", delay=80))
            found["key down to lit pedal"].append(at["lit"] - at["keydown"])
            found["key to new instruction"].append(at["shown"] - at["keydown"])
        at, _ = timed(lambda: page.keyboard.press("c", delay=80))
        found["release of a tap to new instruction"].append(at["shown"] - at["keyup"])
    return found


def frames_lost(studio, process):
    """In the running episode, while the console is stalled for 3 s and then killed."""
    console = process.child("web.console")
    console.suspend()
    time.sleep(3)
    console.kill()
    time.sleep(3)
    for _ in range(2):
        studio.pedals.press("advance")
    tracks = load_recording(Episode(studio.saved()[0]), ["camera"]).tracks.values()
    steps = np.concatenate([np.diff(each.stamps_ns) for each in tracks]) * 30 / 1e9
    return f"{round(steps.sum()) - len(steps)} of {round(steps.sum())}"


def route_times(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        for path in ("/", "/api/choices", "/sounds/start.wav"):
            taken = [client.get(path).raise_for_status().elapsed for _ in range(5)]
            yield f"{path} {np.median([each.total_seconds() for each in taken]) * 1000:.0f} ms"


def measure(load, seconds, count):
    cameras, kind, (width, height) = LOADS[load]
    with TemporaryDirectory() as folder, Graph() as graph, ExitStack() as stack:
        studio, process, url = start(load, Path(folder), graph, stack)
        time.sleep(3)
        print(f"{load}: {cameras} × {width}×{height} {kind} at 30 Hz")
        print(f"  no viewer: {costs(process, seconds)}")
        page = visit(stack.enter_context(launch()), url, [])
        page.locator("[data-picture=live]").nth(cameras - 1).wait_for()
        page.evaluate(WATCH)
        cost = costs(process, seconds)
        rate = page.evaluate("drawn") / seconds / cameras
        print(f"  one viewer: {cost}; {rate:.1f} frames a second from each camera")
        print(f"  routes: {', '.join(route_times(url))}")
        if kind == "raw":
            return  # presses need an episode, which would fill gigabytes
        for name, times in presses(studio, page, count).items():
            median, high = np.percentile(times, [50, 95])
            print(f"  {name}: median {median:.0f} ms, p95 {high:.0f} ms, worst {max(times):.0f} ms")
        print(f"  frames lost, with the console stalled and killed: {frames_lost(studio, process)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--presses", type=int, default=20)
    arguments = parser.parse_args()
    with dds():
        for load in arguments.loads:
            measure(load, arguments.seconds, max(arguments.presses, 2))


if __name__ == "__main__":
    main()

"""How soon the review room shows an episode, a seek and a list: python -m benchmarks.review

Pages are timed inside headless Chromium, from the address or the click to the next painted frame.
Routes are timed from an HTTP client. The server indexes and checks meanwhile, as it would in use.
"""

import argparse
import os
import random
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks import corpus
from benchmarks.corpus.streams import pixels_of
from benchmarks.support.crowd import make_crowd
from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.mcap_writer import McapWriter
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.campaign.episode import HEADER, MARKS
from teleop_recorder.config.rig import Rig
from teleop_recorder.workers.choose import open_pool
from tests.support import synthetic as s
from tests.support.browser import launch, visit
from tests.support.process import TELEOP, Process, wait_until

SEEKS = 40
ROUTES = (
    *("GET room", "GET reviewer?id=rev1", "GET choices", "GET status"),
    *("GET episodes", "GET episodes?text=cup&outcome=failure", "GET episodes?queue=rev1"),
    *("GET episodes/ID", "GET episodes/ID/place", "GET episodes/ID/place?queue=rev1"),
    *("GET episodes/ID/report", "GET episodes/ID/partners", "GET episodes/ID/opening"),
    *("GET episodes/ID/film", "GET episodes/ID/frames?numbers=N"),
    *("POST episodes/ID/ahead", "POST episodes/ID/annotations"),
)
_PAINTED = """
const painted = (ready) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${location.hash} showed nothing`)), 120_000);
    const look = () => {
        if (!ready()) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    };
    const observer = new MutationObserver(look);
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
});
const position = () => document.querySelector(".stage")?.dataset.position;
"""
_VISIT = f"""async ([hash, selectors]) => {{ {_PAINTED}
    const [began, old] = [performance.now(), document.querySelector("main > *")];
    const shown = (selector) => painted(() => !old.isConnected && document.querySelector(selector));
    const times = Promise.all(selectors.map(shown));
    location.hash = hash;
    return (await times).map((time) => time - began);
}}"""
_ARM_SEEK = f"""() => {{ {_PAINTED}
    const before = position();
    const pressed = new Promise((resolve) => addEventListener("pointerdown", resolve, true));
    window.seek = Promise.all([pressed, painted(() => position() !== before)])
        .then(([event, time]) => time - event.timeStamp);
}}"""
_PLAY = """async () => {
    const stage = document.querySelector(".stage"), times = [];
    new MutationObserver(() => times.push([performance.now(), +stage.dataset.position]))
        .observe(stage, { attributeFilter: ["data-position"] });
    document.querySelector("[aria-label=Play]").click();
    await new Promise((wake) => setTimeout(wake, 3000));
    const [first, last] = [times[0], times.at(-1)], seconds = (last[0] - first[0]) / 1000;
    return [(last[1] - first[1]) / 30 / seconds, (times.length - 1) / seconds];
}"""


def uncompressed(take):
    for name, camera in take.rig["cameras"].items():
        take = take.with_camera(name, topic=camera["topic"].removesuffix("/compressed"))
        raw = take.streams[name].but(pack=lambda data: s.raw_image(0, pixels_of(data)))
        take = take.with_streams({name: raw})
    return take


def looped(take, campaign, seconds):
    """The take again and again, written a turn at a time."""
    episode = take.but(seconds=seconds, marks=()).write(campaign)
    channels, start_ns = {each.topic: each for each in (HEADER, MARKS)}, episode.timeline.start_ns
    said = read_topics(episode.folder, channels)
    waiting = [Burst.of(channels[topic], payload, log_ns) for topic, log_ns, payload in said]
    shutil.rmtree(episode.folder)
    turn_ns = int(take.seconds) * 10**9
    topics = {each.name: each.topic for each in Rig.model_validate(take.rig).streams()}
    turn = {topics[n]: each.only(each.during(0, turn_ns)) for n, each in take.streams.items()}
    first_ns, last_ns = start_ns - 10**9, start_ns + (seconds + 1) * 10**9
    writer = McapWriter(episode.folder)
    for at_ns in range(start_ns - turn_ns, last_ns, turn_ns):
        due = [each for each in waiting if each.received_ns[0] < at_ns + turn_ns]
        waiting, bursts = waiting[len(due) :], s.source_bursts(turn, at_ns, 0)
        due += [each for each in bursts if first_ns <= each.received_ns[0] < last_ns]
        for burst in sorted(due, key=lambda each: each.received_ns[0]):
            writer.write(burst)
    writer.close()
    return episode


def forget_pages(episode):
    """So that it is read from the disk."""
    for path in episode.folder.glob("*.mcap"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def reviewing(browser, campaign, log):
    """A new server, and a new browser profile on its list."""
    server = Process([TELEOP, "review", campaign.root, "--port", 0, "--reviewer", "rev1"], log)
    try:
        wait_until(lambda: "http" in server.output, lambda: server.output, timeout=120)
        page = visit(browser, f"{server.output.split()[1]}#/episodes", problems := [])
        page.locator("tbody tr").first.wait_for(timeout=300_000)
        yield page, psutil.Process(server.popen.pid)
        page.context.close()
        if problems:
            raise RuntimeError(problems)
    finally:
        server.kill()


def seek_times(page):
    track, times = page.locator(".ruler").bounding_box(), []
    for step in random.Random(0).sample(range(1, 100), SEEKS):
        page.evaluate(_ARM_SEEK)
        page.mouse.click(track["x"] + track["width"] * step / 100, track["y"] + 5)
        times.append(page.evaluate("seek"))
    return times


def route_times(page, episode_id, repeats=5):
    """For each of ROUTES, the median and the slowest, with the page closed."""
    home, times = page.url.partition("#")[0], []
    page.goto("about:blank")
    with httpx.Client(base_url=f"{home}api/", timeout=300, trust_env=False) as client:
        doc = client.get(f"episodes/{episode_id}").json()
        numbers = ",".join("0" * len(doc["screens"]))
        change = {"author": "rev1", "seen": 10**6, "edit": {"kind": "golden", "golden": False}}
        for method, path in map(str.split, ROUTES):
            url = path.replace("=N", f"={numbers}").replace("ID", episode_id)
            taken = []
            for _ in range(repeats):
                began = time.perf_counter()
                body = change if method == "POST" else None
                client.request(method, url, json=body).raise_for_status()
                taken.append((time.perf_counter() - began) * 1000)
            times.append(f"{np.median(taken):.0f}, {max(taken):.0f}")
    return times


def print_table(heading, names, columns):
    print(f"\n| {heading} | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for name, *cells in zip(names, *columns.values(), strict=True):
        print(f"| {name} | {' | '.join(cells)} |")


def time_episode(browser, name, take, seconds, folder, runs):
    campaign = corpus.new_campaign(folder / "campaign")
    episode = looped(take, campaign, seconds)
    size = sum(each.stat().st_size for each in episode.folder.iterdir())
    opened, seeks, stages = [], [], [".stage[data-position]", ".stage[data-position='0']"]
    for _ in range(runs):
        shutil.rmtree(campaign.root / ".cache", ignore_errors=True)
        with reviewing(browser, campaign, folder / "log") as (page, server):
            forget_pages(episode)
            opened.append(page.evaluate(_VISIT, [f"#/episode/{episode.id}", stages]))
            busy_s = sum(server.cpu_times()[:2])
            seeks += seek_times(page)
            busy_ms = (sum(server.cpu_times()[:2]) - busy_s) * 1000 / SEEKS
            for key in ("Home", ".", "."):
                page.keyboard.press(key)
            pace, shown = page.evaluate(_PLAY)
            memory = server.memory_info().rss
            routes = route_times(page, episode.id)
    (first, whole), (seek, slow_seek) = np.median(opened, axis=0), np.percentile(seeks, [50, 95])
    print(
        f"| {name}, {seconds} s, {size / 1e9:.2f} GB | {first:.0f} ms | {whole:.0f} ms "
        f"| {seek:.0f} ms, {slow_seek:.0f} ms | {busy_ms:.0f} ms "
        f"| {pace:.1f}×, {shown:.0f} a second | {memory / 1e6:.0f} MB |",
        flush=True,
    )
    shutil.rmtree(campaign.root)
    return routes


def time_lists(browser, root, count, log, runs):
    campaign = make_crowd(root, count)
    with open_pool() as pool, Catalog(campaign) as catalog:
        catalog.refresh(pool)
    oldest, count = min(campaign.episode_ids()), len(campaign.episode_ids())
    # The browser starts on the first page, and would not go there again.
    pages = {
        "Last page": (f"#/episodes?page={count // 50}", "tbody tr"),
        "First page": ("#/episodes", "tbody tr"),
        "Filtered": ("#/episodes?outcome=success&condition=lighting=dim&text=cup", "tbody tr"),
        "Queue": ("#/queue", "tbody tr"),
        "An episode in the queue": (f"#/episode/{oldest}?queue=", ".stage[data-position]"),
        "Comparison": (f"#/compare/{oldest}", ".side ~ .side .stage[data-position]"),
        "Campaign": ("#/campaign", ".heat"),
    }
    with reviewing(browser, campaign, log) as (page, server):
        times = [
            [page.evaluate(_VISIT, [address, [shown]])[0] for address, shown in pages.values()]
            for _ in range(runs)
        ]
        cells = [f"{np.median(each):.0f}, {each.max():.0f}" for each in np.transpose(times)]
        print_table("Page (ms: median, slowest)", pages, {f"{count:,} episodes": cells})
        print(f"\nThe server holds {server.memory_info().rss / 1e6:.0f} MB.", flush=True)
        return route_times(page, oldest)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    cases = ["short", "long", "raw", "few", "many"]
    parser.add_argument("--only", choices=cases, nargs="+", default=cases)
    parser.add_argument("--long", type=int, default=600, help="seconds")
    parser.add_argument("--raw", type=int, default=30, help="seconds")
    parser.add_argument("--episodes", type=int, default=40_000)
    parser.add_argument("--crowd", type=Path, help="keeps the big campaign, checked and annotated")
    parser.add_argument("--runs", type=int, default=3)
    given, routes = parser.parse_args(), {}
    lengths = {"short": 7, "long": given.long, "raw": given.raw}
    with tempfile.TemporaryDirectory() as temporary, launch() as browser:
        folder = Path(temporary)
        if wanted := [name for name in lengths if name in given.only]:
            print("| Episode | First frames | Ready to seek | Seek: median, 95% ", end="")
            print("| Server CPU a seek | Playing at 4× | Server memory |\n" + "|---" * 7 + "|")
        for name in wanted:
            take, seconds = corpus.make("sim", 0), lengths[name]
            take, kind = (uncompressed(take), "Raw") if name == "raw" else (take, "JPEG")
            found = time_episode(browser, kind, take, seconds, folder, given.runs)
            routes[f"{kind}, {seconds} s"] = found
        crowds = {"few": (None, 100), "many": (given.crowd, given.episodes)}
        for name, (root, count) in crowds.items():
            if name in given.only:
                found = time_lists(
                    browser, root or folder / name, count, folder / "log", given.runs
                )
                routes[f"{count:,} episodes"] = found
    print_table("Route (ms: median, slowest)", [f"`{each}`" for each in ROUTES], routes)


if __name__ == "__main__":
    main()

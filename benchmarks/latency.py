"""How well latency is measured, and how fast: python -m benchmarks.latency [PART...]

The estimator was tuned on seeds below 12; these begin at 5000.
"""

import argparse
import shutil
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks import corpus
from benchmarks.corpus.streams import jpeg, pixels_of
from teleop_recorder.align.latency.cameras import glance
from teleop_recorder.align.latency.measure import Meter, measure
from teleop_recorder.align.recording import load_recording
from teleop_recorder.quality import latency as check
from teleop_recorder.quality.subject import Subject
from tests.latency import scenes
from tests.support import synthetic as s
from tests.support.shared import DATA

FIRST_SEED = 5000


def once(episode, work=measure):
    try:
        return work(episode)
    finally:
        shutil.rmtree(episode.folder)


def report(name, results):
    """`results` are pairs of an estimate and the truth."""
    known = [(each, truth) for each, truth in results if each.lag_ms is not None]
    line = f"{name}: {len(known)} of {len(results)} known"
    if known:
        errors = np.abs([each.lag_ms - truth for each, truth in known])
        margins = np.array([each.uncertainty_ms for each, _ in known])
        line += (
            f"; error median {np.median(errors):.2f} ms, worst {errors.max():.2f}; "
            f"stated ±{np.median(margins):.1f} ms, which held for {(errors <= margins).sum()}; "
            f"drift reported for {sum(bool(each.drift_ppm) for each, _ in known)}"
        )
    print(line, flush=True)


def sim(campaign, count):
    results = {}

    def both(episode):
        meter = Meter(load_recording(episode))
        found = measure(episode)
        return found, {name: meter.camera(name, glance(found.seconds)) for name in found.cameras}

    for seed in range(FIRST_SEED, FIRST_SEED + count):
        take = corpus.make("sim", seed)
        lags = np.random.default_rng(seed).uniform(-200, 200, 3)
        truth = dict(zip(("wrist", "head", "overhead_left"), lags, strict=True))
        for name, late_ms in truth.items():
            take = take.with_latency(name, late_ms)
        truth["overhead_right"] = truth["overhead_left"]
        found, glanced = once(take.write(campaign), both)
        for name, late_ms in truth.items():
            results.setdefault(name, []).append((found.cameras[name], late_ms))
            results.setdefault("the gate's glance", []).append((glanced[name], late_ms))
        results.setdefault("follower", []).append((found.arms["main"], 55))
    for name in sorted(results):
        report(f"sim, {name}", results[name])


def simple(campaign, count):
    """5 to 10 s, with stamps that jitter by 1 ms and joints that are rounded as a servo's are."""
    results = {}
    for seed in range(FIRST_SEED, FIRST_SEED + 6 * count):
        random = np.random.default_rng(seed)
        scene = (scenes.pan, scenes.blob, scenes.bar)[seed % 3]
        motion, late_ms = scenes.wander(seed, random.uniform(0.5, 1.5)), random.uniform(-300, 300)
        joints = s.joints(
            motion=lambda at, motion=motion: np.round(motion(at) * 650) / 650,
            rate=random.choice([30, 50, 200]),
        )
        episode = scenes.add(
            campaign,
            late_ms,
            scene,
            motion,
            seconds=random.uniform(4, 9),
            streams={"main.state": joints},
            rate=random.choice([15, 30]),
            noise=random.uniform(0, 5),
            stamp=lambda ns, random=random: ns + round(random.normal(0, 1e6)),
        )
        results.setdefault(scene.__name__, []).append((once(episode).cameras["wrist"], late_ms))
    for name, each in results.items():
        report(name, each)


def unknowable(campaign, count):
    """Any number here would be luck or wrong."""
    answers, totals = Counter(), Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + 2 * count):
        random, motion = np.random.default_rng(seed), scenes.wander(seed)
        other = scenes.filmed(scenes.pan, scenes.wander(seed + 10**6))
        cases = {
            "another motion's video": {"streams": {"wrist": other}},
            "periodic": {"motion": scenes.swing(random.uniform(1.1, 4))},
            "constant velocity": {"motion": scenes.glide},
            "outside the range": {"late_ms": random.choice([-1, 1]) * random.uniform(520, 3000)},
        }
        for name, options in cases.items():
            options = {"motion": motion, "late_ms": random.uniform(-200, 200)} | options
            answers[name] += _wrist(scenes.add(campaign, **options)).lag_ms is not None
            totals[name] += 1
        if DATA.is_dir():
            name = "real footage, other joints"
            answers[name] += _wrist(corpus.make("so101", seed).write(campaign)).lag_ms is not None
            totals[name] += 1
    for name, total in totals.items():
        print(f"{name}: a number given for {answers[name]} of {total}", flush=True)


def _wrist(episode):
    return once(episode).cameras["wrist"]


def umi(campaign, count):
    """Against each cut's unshifted estimate: the clip's own latency is not known."""
    results, bases = {"stamps moved": [], "poses resampled": []}, []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        take = corpus.make("umi", seed)
        bases.append(base := _wrist(take.write(campaign)))
        for shift_ms in (-200, 200, *np.random.default_rng(seed).uniform(-200, 200, 2)):
            takes = take.with_latency("wrist", shift_ms), _resampled(take, shift_ms)
            for found, shifted in zip(results.values(), takes, strict=True):
                found.append((_wrist(shifted.write(campaign)), base.lag_ms + shift_ms))
    lags, margins = np.array([(each.lag_ms, each.uncertainty_ms) for each in bases]).T
    print(f"UMI, unshifted: {lags.min():.1f} to {lags.max():.1f} ms, ±{np.median(margins):.1f}")
    for name, each in results.items():
        report(f"UMI, {name}", each)


def _resampled(take, shift_ms):
    """The same stamps, with what the gripper did that much later."""
    moved = {}
    for name in ("gripper.pose", "gripper.state"):
        stream = take.streams[name]
        values = CubicSpline(stream.stamps, stream.values)(stream.stamps + shift_ms * 1e6)
        moved[name] = stream.but(values=values).only(slice(2, -2))
    return take.with_streams(moved)


def koch(campaign, _):
    found = [once(corpus.make("koch", seed).write(campaign)).arms["main"] for seed in range(5)]
    print("Koch:", ", ".join(f"{each.lag_ms:.0f} ± {each.uncertainty_ms:.0f} ms" for each in found))


def speed(campaign, _):
    """CPU time on one thread, for the simulated rig's four cameras enlarged to 640×480."""
    take = corpus.make("sim", FIRST_SEED)
    for name in take.rig["cameras"]:
        frames = [jpeg(cv2.resize(pixels_of(f), (640, 480)), 90) for f in take.streams[name].values]
        take = take.with_streams({name: take.streams[name].but(values=frames)})
    print(f"frames of {len(frames[0]) // 1000} KB")
    once(take.write(campaign), lambda episode: _time(episode, "four cameras"))
    for name in ("wrist", "head", "overhead_left"):
        take = take.with_latency(name, 90)
    once(take.write(campaign), lambda episode: _time(episode, "four cameras, 90 ms late"))


def long(campaign, _):
    """Half an hour of one small camera, in which 20 s of motion repeats."""
    wander = scenes.wander(FIRST_SEED)

    def motion(at):
        return wander(10 * np.sin(np.pi * at / 20) ** 2)

    frames = [jpeg(scenes.pan(motion(n / 30 - s.ROLL - 0.08))) for n in range(600)]
    streams = {"wrist": s.camera(payloads=frames)}
    episode = scenes.add(campaign, motion=motion, seconds=1800, streams=streams)
    _time(episode, "30 minutes")
    tracemalloc.start()
    report("30 minutes", [(_wrist(episode), 80)])
    print(f"30 minutes: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB at most")
    tracemalloc.stop()


def _time(episode, name):
    subject = Subject.of(episode)
    began = time.process_time()
    seconds = measure(episode).seconds
    measured = time.process_time()
    list(check.inspect(subject))
    gate_ms = (time.process_time() - measured) * 1e3
    print(
        f"{name}, {seconds:.0f} s: measured in {measured - began:.1f} s; "
        f"the gate takes {gate_ms / seconds:.1f} ms for each second",
        flush=True,
    )


PARTS = {each.__name__: each for each in (sim, simple, unknowable, umi, koch, speed, long)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    for name in arguments.parts or PARTS:
        if name in ("umi", "koch") and not DATA.is_dir():
            print(f"{name}: needs the public data in ../shared/data")
            continue
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](corpus.new_campaign(Path(folder, "campaign")), arguments.seeds)


if __name__ == "__main__":
    main()

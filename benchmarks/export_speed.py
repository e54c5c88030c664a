"""Time `teleop export` beside LeRobot's writer and a bare encoder, on real footage.

    python -m benchmarks.export_speed [lerobot] [formats] [scale]

It needs ../shared/data, 20 GB of temporary space, and for `lerobot` the environment that
`make test-consumers` installs. An export runs the quality gate, unless its row says that the
episodes were checked before, as they are while the rig is up. LeRobot checks nothing.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from fractions import Fraction
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import psutil

from segment_marker.marks import Mark
from teleop_recorder.workers.pool import cores
from tests.support import synthetic as made
from tests.support.process import TELEOP, teleop
from tests.support.shared import DATA, ROOT

EPISODES, ROWS, CAMERAS = 8, 600, 4
IMAGES = EPISODES * ROWS * CAMERAS
JOINTS = [f"joint{number}" for number in range(6)]
PRE_ROLL = round(made.ROLL * 30)
_jpegs = []


def footage():
    """The wrist camera's frames, with the sensor noise that its compression took out."""
    random, jpegs = np.random.default_rng(0), []
    with av.open(str(DATA / "video/so101_wrist.mp4")) as file:
        for _, frame in zip(range(ROWS), file.decode(video=0), strict=False):
            noise = 2 * random.standard_normal((480, 640, 3), np.float32)
            pixels = (frame.to_ndarray(format="bgr24") + noise).round().clip(0, 255).astype("u1")
            jpegs.append(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
    return jpegs


def pixels_of(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def record(root, sources, episodes, seconds, depth=None):
    cameras = {f"cam{n}": {"topic": f"/cam{n}/image"} for n in range(len(sources))}
    streams = dict(zip(cameras, sources, strict=True))
    if depth:
        cameras["cam0"]["depth"], streams["cam0.depth"] = "/cam0/depth", depth
    arm = {"joints": JOINTS, "state": "/state", "action": "/action"}
    rig = {"name": "bench", "cameras": cameras, "arms": {"main": arm}}
    shutil.rmtree(root, ignore_errors=True)
    campaign = made.make_campaign(root)
    for _ in range(episodes):
        made.add_episode(campaign, rig, seconds=seconds, streams=streams)
    return campaign


def jpeg_camera(jpegs):
    """Its first row is the first JPEG."""
    return made.camera(payloads=jpegs[-PRE_ROLL:] + jpegs[:-PRE_ROLL])


def raw_camera(images, encoding):
    return made.Source(lambda n, _, ns: made.raw_image(ns, images[n % len(images)], encoding))


def export(campaign, *options, warm=False, checked=False, runs=1):
    """The whole command, from starting Python to the dataset being on the disk: the median run."""
    out, results = campaign.root.with_name("out"), []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        if not warm:
            shutil.rmtree(campaign.root / ".cache", ignore_errors=True)
        if checked:
            teleop("check", campaign.root)
        os.sync()
        results.append(_measure([TELEOP, "export", campaign.root, out, "--json", *options], out))
    return sorted(results, key=lambda each: each["seconds"])[runs // 2]


def _measure(argv, out):
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with out.with_name("summary.json").open("w+") as file:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(argv, stdout=file, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(p.memory_info().rss for p in (process, *process.children())))
            for _ in range(20):
                time.sleep(0.005 * (process.poll() is None))
        seconds = time.perf_counter() - began
        file.seek(0)
        summary = json.load(file)
    assert not summary["left_out"], summary["left_out"]
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
    images = sum(summary["images"].values())
    notes = (
        f"{cpu / seconds:.2f} cores, {peak / 1e6:.0f} MB, {summary['images']['encoded']} encoded"
    )
    return {"images": images, "seconds": seconds, "out": out, "notes": notes}


def lerobot(scratch, episodes, *crf):
    out, script = scratch / "theirs", Path(__file__).with_name("export_lerobot.py")
    shutil.rmtree(out, ignore_errors=True)
    argv = ROOT / ".venv-lerobot/bin/python", script, scratch / "jpegs.npz", out
    argv = [*map(str, (*argv, episodes, ROWS, CAMERAS, *crf))]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    images = episodes * ROWS * CAMERAS
    # Its streaming encoder drops frames when it falls behind.
    stored = 0
    for path in out.rglob("*.mp4"):
        with av.open(str(path)) as file:
            stored += file.streams.video[0].frames
    notes = f"dropped {images - stored}"
    return {"images": images, "seconds": float(done.stdout.split()[-1]), "out": out, "notes": notes}


def _bare_clip(path):
    decoder = av.CodecContext.create("mjpeg", "r")
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "24", "g": "2"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 640, 480, "yuvj420p"
        decoder.thread_count = encoder.thread_count = 1
        for number, jpeg in enumerate(_jpegs):
            (frame,) = decoder.decode(av.Packet(jpeg))
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, 30), 0
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def bare(scratch, jpegs):
    """Decoding and x264 on every core, from memory, in processes that are already running."""
    _jpegs[:] = jpegs
    out = scratch / "bare" / "cam0"
    out.mkdir(parents=True, exist_ok=True)
    with get_context("fork").Pool(cores()) as pool:
        began = time.perf_counter()
        pool.map(_bare_clip, [out / f"{n}.mp4" for n in range(EPISODES * CAMERAS)], 1)
        return {"images": IMAGES, "seconds": time.perf_counter() - began, "out": out.parent}


def psnr(out, jpegs):
    """Of the first camera's first episode, in RGB, against the recorded JPEGs."""
    with av.open(str(min(p for p in out.rglob("*.mp4") if "cam0" in str(p)))) as file:
        errors = [
            cv2.norm(frame.to_ndarray(format="bgr24"), pixels_of(jpeg), cv2.NORM_L2SQR)
            for jpeg, frame in zip(jpegs, file.decode(video=0), strict=False)
        ]
    return 10 * np.log10(255**2 * 480 * 640 * 3 / statistics.mean(errors))


def report(name, result, jpegs=None):
    rate, out = result["images"] / result["seconds"], result["out"]
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / result["images"]
    cells = name, result["images"], f"{result['seconds']:.2f}", f"{rate:.0f}", f"{size / 1e3:.1f}"
    quality = f"{psnr(out, jpegs):.1f}" if jpegs else ""
    print("|", " | ".join(map(str, (*cells, quality, result.get("notes", "")))), "|", flush=True)
    return rate


def beside_lerobot(scratch, jpegs):
    np.savez(scratch / "jpegs.npz", *(np.frombuffer(each, np.uint8) for each in jpegs))
    campaign = record(scratch / "campaign", [jpeg_camera(jpegs)] * CAMERAS, EPISODES, ROWS / 30)
    default = report("LeRobot, defaults", lerobot(scratch, 1), jpegs)
    same = report("LeRobot, streaming x264, CRF 24", lerobot(scratch, 2, 24), jpegs)
    fastest = max(same, report("LeRobot, streaming x264, CRF 30", lerobot(scratch, 2, 30), jpegs))
    floor = report("Bare decoding and x264", bare(scratch, jpegs), jpegs)
    lines = []
    for number, (label, checked) in enumerate({"checked": True, "unchecked": False}.items()):
        copied = export(campaign, "--video", "copy", checked=checked, runs=3)
        copy = report(f"--video copy, {label}", copied, jpegs)
        ours = report(f"teleop export, {label}", export(campaign, checked=checked), jpegs)
        episode = campaign.episodes()[0]
        remark = {"kind": "interjection", "text": "Slower", "stamp_ns": made.START_NS + 10**9}
        episode.add_marks([Mark(episode=episode.id, seq=99 + number, **remark)])
        again = report(f"After a new mark, {label}", export(campaign, warm=True))
        ratios = ours / same, ours / default, floor / ours, copy / fastest, again / ours
        lines.append(f"| {label} | {' | '.join(f'{each:.2f}x' for each in ratios)} |")
    print(
        "\n| Ours | LeRobot, same settings (target 3) | Its defaults (10) "
        "| The bare time (at most 1.25) | Copy, its fastest (30) | Again (5) |",
        "|---" * 6 + "|",
        *lines,
        sep="\n",
    )


def formats(scratch, jpegs):
    campaign = record(scratch / "campaign", [jpeg_camera(jpegs)] * CAMERAS, 2, ROWS / 30)
    report("--video av1", export(campaign, "--video", "av1"), jpegs)
    for options in ("lerobot-v2", "rlds", "hdf5", "hdf5 --video copy"):
        report(f"--format {options}", export(campaign, "--format", *options.split()))
    raw = raw_camera([pixels_of(each)[..., ::-1].copy() for each in jpegs], "rgb8")
    report("Raw rgb8 images", export(record(campaign.root, [raw] * 2, 2, ROWS / 30)))
    # There is no real depth among the public data: a tilted table, with 2 mm of noise.
    random, table = np.random.default_rng(0), 800 + np.add.outer(np.arange(480), np.arange(640)) / 2
    depth = raw_camera([random.normal(table, 2).astype("u2") for _ in range(30)], "16UC1")
    campaign = record(campaign.root, [jpeg_camera(jpegs)], 4, ROWS / 30, depth)
    for name in ("lerobot", "rlds", "hdf5"):
        report(f"JPEG and raw depth, {name}", export(campaign, "--format", name))


def scale(scratch, jpegs):
    campaign = record(scratch / "campaign", [jpeg_camera(jpegs)], 1000, 1)
    report("1,000 episodes of 1 s", export(campaign))
    report("The same again", export(campaign, warm=True))
    campaign = record(campaign.root, [jpeg_camera(jpegs)], 1, 1200)
    for name in ("lerobot", "rlds"):
        report(f"One episode of 20 min, {name}", export(campaign, "--format", name))


if __name__ == "__main__":
    parts = {"lerobot": beside_lerobot, "formats": formats, "scale": scale}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    frames = footage()
    print(f"{cores()} cores; JPEGs of {np.mean([len(each) for each in frames]) / 1e3:.0f} KB")
    print(
        "| Path | Images | Seconds | Images/s | KB an image | PSNR | Notes |",
        "|---" * 7 + "|",
        sep="\n",
    )
    for part in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            parts[part](Path(folder), frames)

"""How fast an episode is aligned and its JPEG frames are read: python -m benchmarks.reading"""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from teleop_recorder.align.rows import align_episode
from tests.support import synthetic as s

SECONDS = 30


def main() -> None:
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    jpeg = cv2.imencode(".jpg", noise, [cv2.IMWRITE_JPEG_QUALITY, 14])[1].tobytes()
    cameras = {f"camera{n}": f"/camera{n}/compressed" for n in range(4)}
    rig = s.RIG | {"cameras": cameras, "sensors": {"force": "/wrench"}}
    streams = {name: s.camera(payloads=[jpeg]) for name in cameras}
    streams |= {"main.state": s.joints(rate=500), "main.action": s.joints(rate=200)}
    streams["force"] = s.wrench(1000)
    with tempfile.TemporaryDirectory() as folder:
        campaign = s.make_campaign(Path(folder, "campaign"))
        name = s.add_episode(
            campaign, rig, seconds=SECONDS, streams=streams, chunk_bytes=300_000
        ).id
        runs = []
        for _ in range(7):
            began = time.perf_counter()
            rows = align_episode(campaign.episode(name))
            aligned = time.perf_counter()
            count = sum(1 for frames in rows.cameras.values() for _ in frames.payloads())
            runs.append((aligned - began, time.perf_counter() - began))
    align_s, whole_s = np.median(runs, axis=0)
    print(f"{count} frames of {len(jpeg) // 1000} KB; aligned in {align_s * 1e3:.0f} ms")
    print(f"{count / whole_s:.0f} frames/s aligned, checked and read, on one core")


if __name__ == "__main__":
    main()

"""A small bench whose pictures follow its joints, into which the tests put one defect each."""

from functools import cache

import cv2
import numpy as np

from teleop_recorder.quality.examine import examine
from tests.support import synthetic
from tests.support.synthetic import Source, compressed_image, joints, raw_image

SECONDS = 4
SIZE = (320, 240)
RIG = synthetic.RIG | {
    "cameras": {
        "wrist": {"topic": "/wrist/image_raw/compressed", "view": "wrist"},
        "top": {"topic": "/top/image_raw/compressed", "view": "overhead"},
    }
}
_NOISE = np.random.default_rng(0).normal(0, 2, (500, 600, 1)).round().repeat(3, 2).astype("i2")


def swing(at):
    """Shoulder, elbow and gripper; the arm never stops."""
    return np.array([0.8 * np.sin(1.3 * at), 0.6 * np.cos(1.1 * at), 0.5 + 0.4 * np.sin(2 * at)])


def paused(first, last):
    """`swing`, stopping dead between two times."""
    return lambda at: swing(at - np.clip(at - first, 0, last - first))


@cache
def table(seed=0):
    random, pixels = np.random.default_rng(seed), np.full((480, 640, 3), 110, np.uint8)
    for _ in range(260):
        corner, colour = random.integers(0, (640, 480)), random.integers(20, 220, 3).tolist()
        cv2.rectangle(pixels, corner, corner + random.integers(8, 45, 2), colour, -1)
    return pixels


def shifted(pixels, x, y=0):
    return cv2.warpAffine(pixels, np.array([[1.0, 0, x], [0, 1, y]]), SIZE, borderMode=2)


def from_wrist(position):
    return shifted(table(), -160 + 130 * position[0], -120 + 130 * position[1])


def from_above(position, seed=0):
    pixels = table(seed)[120:360, 160:480].copy()
    tip = np.rint((160 + 130 * position[0], 120 + 130 * position[1])).astype(int)
    return cv2.line(pixels, (160, 240), tip, (235, 235, 235), 30)


def filming(view, motion=swing, spoil=None, during=(-9, 99), raw=False, noise=True):
    """`spoil(pixels)` changes the frames of that time, and may give a JPEG file's bytes."""

    def make(number, at, stamp_ns):
        pixels = view(motion(at))
        if spoil and during[0] <= at + 1e-6 < during[1]:
            pixels = spoil(pixels)
        if isinstance(pixels, bytes):
            return compressed_image(stamp_ns, pixels)
        if noise:
            row, column = np.random.default_rng(number).integers(250, size=2)
            grain = _NOISE[row : row + len(pixels), column : column + pixels.shape[1]]
            pixels = cv2.add(pixels, grain, dtype=cv2.CV_8U)
        return raw_image(stamp_ns, pixels) if raw else compressed_image(stamp_ns, jpeg(pixels))

    return Source(make)


def jpeg(pixels, quality=95):
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def arm(motion=swing, state=None, **options):
    """The follower trails its commands by 0.1 s."""
    return {
        "main.state": joints(motion=state or motion, **options),
        "main.action": joints(motion=motion, lead=0.1, rate=50),
    }


def record(campaign, streams, rig=RIG, seconds=SECONDS, **options):
    cameras = {name: each for name, each in rig.get("cameras", {}).items() if name in streams}
    rig = rig | {"cameras": cameras}
    return synthetic.add_episode(campaign, rig, seconds=seconds, streams=streams, **options)


def signals(report):
    """The findings of the image and motion families."""
    own = ("images.", "motion.", "calibration.camera_moved", "labels.contradicted", "gate.")
    return [each for each in report.findings if each.check.startswith(own)]


def judged(campaign, streams, rig=RIG, limits=None, **options):
    """Each finding as (check, severity, stream, from, to), in seconds."""
    report = examine(record(campaign, streams, rig, **options), limits)
    assert all(each.advice and each.value is not None for each in signals(report))
    return [
        (
            f.check,
            f.severity,
            f.stream,
            *((t - report.start_ns) / 1e9 for t in (f.start_ns, f.end_ns)),
        )
        for f in signals(report)
    ]


def assert_only(found, check, severity, stream, span, within=0.04):
    assert [each[:3] for each in found] == [(check, severity, stream)], found
    np.testing.assert_allclose(found[0][3:], span, atol=within)

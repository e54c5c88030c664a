"""Simple scenes whose latency is known: a picture that is a function of two joints."""

from functools import cache

import cv2
import numpy as np

from tests.support import synthetic as s

RIG = s.RIG | {"cameras": {"wrist": s.RIG["cameras"]["wrist"]}}
SIZE = (160, 120)


def wander(seed=0, pace=1.0):
    """Joints of seconds: smooth, within about ±1, and never repeating."""
    random = np.random.default_rng([seed, 11])
    rates, phases = random.uniform(0.15, 1.1, (3, 4)) * pace, random.uniform(0, 7, (3, 4))
    return lambda at: np.sin(2 * np.pi * rates * at + phases).sum(axis=1) / 3


def swing(hertz):
    return lambda at: np.sin(2 * np.pi * hertz * at) * np.array([0.4, 0.2, 0])


def glide(at):
    return np.array([0.15, 0.05, 0]) * at - 0.5


def still(_):
    return np.array([0.1, 0.2, 0.3])


@cache
def _texture():
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((400, 400)), (0, 0), 2.5)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def pan(joints):
    shift = np.c_[np.eye(2), joints[:2] * 40 - 120]
    return cv2.warpAffine(_texture(), shift, SIZE, borderMode=cv2.BORDER_REFLECT)


def blob(joints):
    x, y = np.round((joints[:2] * (45, 30) + (80, 60)) * 16).astype(int).tolist()
    return cv2.circle(np.full(SIZE[::-1], 60, np.uint8), (x, y), 10 * 16, 220, -1, cv2.LINE_AA, 4)


def bar(joints):
    """No corners, and moved by whole pixels."""
    pixels = np.full(SIZE[::-1], 30, np.uint8)
    left = round(72 + joints[0] * 45)
    pixels[:, left : left + 16] = 200
    return pixels


def filmed(scene, motion, late_ms=0.0, drift_ppm=0.0, noise=2.0, **options):
    """A camera that shows the scene as it was `late_ms` before each stamp."""

    def make(number, at, stamp_ns):
        pixels = scene(motion(at - late_ms / 1e3 - at * drift_ppm / 1e6))
        grain = np.random.default_rng(number).standard_normal(pixels.shape, np.float32) * noise
        pixels = (pixels + grain).clip(0, 255).astype(np.uint8)
        return s.compressed_image(stamp_ns, cv2.imencode(".jpg", pixels)[1].tobytes())

    return s.Source(make, **options)


def arm(motion, lag_ms=100, noise=1e-4):
    """The streams of an arm that trails its commands."""
    random = np.random.default_rng(1)
    return {
        "main.state": s.joints(motion=lambda at: motion(at) + random.normal(0, noise, 3)),
        "main.action": s.joints(motion=motion, lead=lag_ms / 1e3, rate=50),
    }


def add(campaign, late_ms=0.0, scene=pan, motion=None, seconds=6, rig=RIG, streams=None, **camera):
    motion = motion or wander(len(campaign.episodes()))
    sources = arm(motion) | {"wrist": filmed(scene, motion, late_ms, **camera)} | (streams or {})
    return s.add_episode(campaign, rig, seconds=seconds, streams=sources)

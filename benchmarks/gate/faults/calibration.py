"""Lens numbers and mounts that are absent, or that contradict the pictures or each other."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.corpus.streams import jpeg, pixels_of
from benchmarks.gate.faults.case import (
    Case,
    cameras,
    fault,
    fixed_cameras,
    pick,
    span,
    stereo_pair,
)
from benchmarks.gate.faults.images import repainted


def _calibrated(take):
    return [name for name in cameras(take) if f"{name}.info" in take.streams]


def _has_tree(take):
    return "tf" in take.streams


def _recalibrated(take, camera, change):
    info = take.streams[name := f"{camera}.info"]
    lens = info.values[0] | change(info.values[0])
    return Case(
        take.with_streams({name: info.but(values=[lens] * len(info.values))}), (camera, name)
    )


def _scaled(lens, by):
    rows = np.array([[by], [by], [1]])
    keys = "camera_matrix", "projection_matrix"
    return {key: (np.reshape(lens[key], (3, -1)) * rows).ravel() for key in keys}


@fault("calibration", "", "no camera_info", needs=_calibrated)
def missing(take, _, random):
    camera = pick(random, _calibrated(take))
    infos = [n for n in take.streams if n.startswith(f"{camera}.") and n.endswith(".info")]
    return Case(take.with_streams(dict.fromkeys(infos)), (camera, *infos))


@fault("calibration", "", "zeros", "identity", needs=_calibrated)
def default_lens(take, values, random):
    scale = float(values == "identity")
    lens = {
        "camera_matrix": scale * np.eye(3).ravel(),
        "projection_matrix": scale * np.eye(3, 4).ravel(),
        "distortion_coefficients": [0.0] * 5,
    }
    return _recalibrated(take, pick(random, _calibrated(take)), lambda _: lens)


@fault("calibration", "times the size", 0.5, 1.25, 2, needs=_calibrated)
def other_resolution(take, by, random):
    def change(lens):
        size = {key: round(lens[key] * by) for key in ("image_width", "image_height")}
        return size | _scaled(lens, by)

    return _recalibrated(take, pick(random, _calibrated(take)), change)


@fault("calibration", "times the size", 0.5, 2, needs=_calibrated)
def other_resolution_unstated(take, by, random):
    """The driver puts the pictures' size into camera_info and leaves the file's matrices."""
    return _recalibrated(take, pick(random, _calibrated(take)), lambda lens: _scaled(lens, by))


@fault("calibration", "", "plumb_bob 3", "plumb_bob 8", "equidistant 5", needs=_calibrated)
def coefficient_count(take, given, random):
    model, count = given.split()
    lens = {
        "distortion_model": model,
        "distortion_coefficients": random.normal(0, 0.05, int(count)),
    }
    return _recalibrated(take, pick(random, _calibrated(take)), lambda _: lens)


def _remounted(take, camera, parent, row=None):
    """In the rig file and on /tf_static alike."""
    frame, static = take.rig["cameras"][camera].get("frame"), take.streams.get("tf_static")
    mount = take.rig["cameras"][camera]["extrinsics"] if row is None else {}
    take = take.with_camera(camera, extrinsics=mount | {"parent": parent})
    if static:
        links = [
            (parent, frame, link[2] if row is None else row) if link[1] == frame else link
            for link in static.values[0]
        ]
        take = take.with_streams({"tf_static": static.but(values=[links])})
    return Case(take, (camera, "tf", "tf_static"))


@fault("calibration", "", "identity", needs=_calibrated)
def default_mount(take, _, random):
    camera = pick(random, _calibrated(take))
    parent = take.rig["cameras"][camera]["extrinsics"]["parent"]
    return _remounted(take, camera, parent, np.r_[np.zeros(6), 1])


@fault("calibration", "", "unknown parent", "missing link", "two parents", needs=_has_tree)
def broken_tree(take, how, random):
    if how == "unknown parent":
        return _remounted(take, pick(random, cameras(take)), "base_lnik")
    tree = take.streams["tf"]
    if how == "missing link":
        values = [links[:2] + links[3:] for links in tree.values]
    else:
        wrist = take.rig["cameras"]["wrist"]["frame"]
        values = [[*links, (links[0][0], wrist, links[0][2])] for links in tree.values]
    return Case(take.with_streams({"tf": tree.but(values=values)}), ("wrist", "tf", "tf_static"))


@fault("calibration", "times the true one", 1.25, 4.3, 1000, needs=stereo_pair)
def wrong_baseline(take, by, _):
    """4.3 is the error in the public ZED calibration, and 1000 is millimetres for metres."""
    left, right = stereo_pair(take)
    factors = np.where(np.arange(12) == 3, by, 1)
    change = lambda lens: {"projection_matrix": factors * lens["projection_matrix"]}  # noqa: E731
    case = _recalibrated(take, right, change)
    return Case(case.take, (*case.streams, left))


def _turned(take, degrees, random, since_ns):
    stream = take.streams[name := pick(random, fixed_cameras(take))]
    lens = np.reshape(take.streams[f"{name}.info"].values[0]["camera_matrix"], (3, 3))
    towards = random.uniform(0, 2 * np.pi)
    turn = Rotation.from_rotvec(np.radians(degrees) * np.r_[np.cos(towards), np.sin(towards), 0])
    warp = lens @ turn.as_matrix() @ np.linalg.inv(lens)

    def paint(data):
        pixels = pixels_of(data)
        size = pixels.shape[1::-1]
        return jpeg(cv2.warpPerspective(pixels, warp, size, borderMode=cv2.BORDER_REFLECT))

    moved = repainted(stream, stream.stamps >= since_ns, paint)
    return Case(take.with_streams({name: moved}), (name,))


@fault("calibration", "degrees", 1, 3, 8, needs=fixed_cameras)
def moved_since_others(take, degrees, random):
    """One degree is about a centimetre on the table."""
    return _turned(take, degrees, random, -np.inf)


@fault("calibration", "degrees", 1, 3, 8, needs=fixed_cameras)
def knocked_midway(take, degrees, random):
    return _turned(take, degrees, random, span(take, random, 2)[0] + 10**9)

"""Whether each camera's calibration is there, and can be its own.

These only warn: a policy that learns from pixels does not read a calibration.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from teleop_recorder.align import geometry
from teleop_recorder.align.track import Track
from teleop_recorder.config.calibration import Calibration
from teleop_recorder.quality import transforms
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject

_COEFFICIENTS = {"plumb_bob": (5,), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_MOST_OFF_CENTRE = 0.2
_KINECT_FOCAL_PX = 525
"""What OpenNI's drivers publish for a camera that was never calibrated."""
_CALIBRATE = "Calibrate it, as with camera_calibration, and name the file as its `calibration`."
_PLACE = "Give its measured `extrinsics` in the rig file, or publish them on /tf_static."


def inspect(subject: Subject) -> Iterator[Finding]:
    recording = subject.recording
    known = {name: Calibration(**each) for name, each in geometry.calibrations(recording).items()}
    places = geometry.extrinsics(recording)
    for track in subject.tracks("camera", "depth"):
        name, is_camera = track.stream.name, track.stream.role == "camera"
        placed = not is_camera or name in places or subject.rig.cameras[name].pose
        if name in known:
            for check, text in _faults(subject, track, known[name]):
                yield Finding(f"calibration.{check}", "warn", name, text, advice=_CALIBRATE)
        elif _has_info(subject, name):
            text = "its camera_info has no focal length: the driver has no calibration"
            yield Finding("calibration.default", "warn", name, text, advice=_CALIBRATE)
        elif is_camera:
            text = "it has no calibration" + ", and no place in the rig" * (not placed)
            yield Finding("calibration.missing", "warn", name, text, advice=_CALIBRATE)
            continue
        if not placed:
            text = "it has no extrinsics, no pose and no static transform"
            yield Finding("calibration.unplaced", "warn", name, text, advice=_PLACE)
        elif name in places and _is_unset(subject, name, places[name]):
            text = f"its extrinsics are all zero: it sits in {places[name]['parent']}'s origin"
            yield Finding("calibration.default", "warn", name, text, advice=_PLACE)
    yield from transforms.inspect(subject)
    for name, mate in subject.stereo_pairs():
        if name in known and mate in known:
            yield from _baseline(subject, name, mate, known, places)


def _is_unset(subject: Subject, name: str, place: dict[str, Any]) -> bool:
    # A driver may well give its optical frame a second name.
    is_mount = subject.rig.cameras[name].extrinsics or place["parent"] == subject.rig.base_frame
    return bool(is_mount) and not any([*place["xyz"], *place["quaternion"][:3]])


def _has_info(subject: Subject, name: str) -> bool:
    record = subject.recording.header.streams.get(f"{name}.info")
    return bool(record and subject.recording.standing.get(record.topic))


def _faults(subject: Subject, track: Track, given: Calibration) -> Iterator[tuple[str, str]]:
    fx, _, cx, _, fy, cy, *_ = given.camera_matrix
    width, height, distortion = given.image_width, given.image_height, given.distortion_coefficients
    is_ideal = max(abs(cx - width / 2), abs(cy - height / 2)) <= 0.5 and not any(distortion)
    is_guess = is_ideal and fx == fy and fx in (width, height, _KINECT_FOCAL_PX)
    matrix = f"focal lengths {fx:g} and {fy:g}, centre ({cx:g}, {cy:g})"
    if not (is_real := min(fx, fy) > width / 20 and min(cx, cy) > 1):
        yield "default", f"its camera matrix is no camera's: {matrix}"
    elif is_guess and subject.rig.source != "simulation":
        yield "default", f"its camera matrix is a driver's guess: {matrix}"
    assert track.frames is not None
    frames = track.frames[subject.within(track)]
    sizes = [(form.width, form.height) for form in frames.formats if not form.problem]
    # A size that changes midway is the image checks' to report.
    if sizes and (width, height) not in sizes:
        yield "resolution", str(given.mismatch(*sizes[0]))
    elif is_real and max(abs(cx / width - 0.5), abs(cy / height - 0.5)) > _MOST_OFF_CENTRE:
        # Some drivers state the pictures' size beside the file's matrices.
        text = f"its centre ({cx:.0f}, {cy:.0f}) is that of a picture of about "
        yield "resolution", text + f"{2 * cx:.0f}x{2 * cy:.0f}, not {width}x{height}"
    counts = _COEFFICIENTS.get(given.distortion_model)
    if distortion and counts and len(distortion) not in counts:
        text = f"it has {len(distortion)} distortion coefficients, "
        yield "coefficients", text + f"where {given.distortion_model} takes {counts[0]}"


def _baseline(
    subject: Subject,
    name: str,
    mate: str,
    known: dict[str, Calibration],
    places: dict[str, dict[str, Any]],
) -> Iterator[Finding]:
    # A projection's last column is minus the focal length times the camera's offset.
    projections = [np.reshape(known[each].projection_matrix, (3, 4)) for each in (name, mate)]
    if not all(each[0, 0] and each[1, 1] for each in projections):
        return
    implied_m = math.dist(*(each[:2, 3] / each.diagonal()[:2] for each in projections))
    if not implied_m:
        return
    limits, text = subject.limits.calibration, f"a baseline of {implied_m:.3f} m from {mate}"
    if name in places and mate in places and places[name]["parent"] == places[mate]["parent"]:
        apart_m = math.dist(places[name]["xyz"], places[mate]["xyz"])
        if abs(implied_m - apart_m) <= limits.baseline_share * apart_m:
            return
        text += f", but the extrinsics put them {apart_m:.3f} m apart"
    elif implied_m > limits.max_baseline_m:
        text += ", which is wide for a stereo camera"
    else:
        return
    advice = "Depth from this pair has the wrong scale. Calibrate it again with the board's true "
    advice += "square size, or correct the extrinsics."
    text = f"its projection implies {text}"
    yield Finding("calibration.baseline", "warn", name, text, value=implied_m, advice=advice)

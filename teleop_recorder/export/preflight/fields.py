"""Whether each field that training reads is there, and holds more than a default."""

import re
from collections.abc import Iterable

import numpy as np

from teleop_recorder.export.dataset import ACTION, STATE
from teleop_recorder.export.formats.lerobot_common import image_key
from teleop_recorder.export.preflight.findings import Findings
from teleop_recorder.export.preflight.joints import judge_joints
from teleop_recorder.export.preflight.setups import language
from teleop_recorder.export.preflight.written import Written
from teleop_recorder.export.prepare import Prepared
from teleop_recorder.export.statistics import NAMES
from teleop_recorder.quality import calibration
from teleop_recorder.quality.labels import language_problem
from teleop_recorder.quality.subject import Subject

# Levels of 255, in pictures small enough that sensor noise has averaged out.
_FLAT, _DARK, _STEADY, _UNCHANGED, _PLAIN = 3, 14, 24, 2, 40
_LEAST_DEPTH_SHARE = 0.02
_CALIBRATE = "Calibrate it and name the file as its `calibration`, or publish its camera_info."
_PLACE = "Give it `extrinsics` in the rig file, or publish them on /tf_static."
_CONDITION = re.compile(r"\{\s*([^{}]*?)\s*\}")
_OF_PLACES = ("calibration.unplaced", "calibration.tree")


def judge_fields(written: Written, subject: Subject, prepared: Prepared, found: Findings) -> None:
    _undeclared(subject, found)
    for name, camera in subject.rig.cameras.items():
        blocks = camera.required or found.requires("images", name)
        if problem := _pictures(written, name, camera.topic, found):
            found.add(image_key(name), problem, blocks=blocks)
        if camera.depth and (problem := _depth(written, name, camera.depth)):
            found.extra("depth", name, problem)
    judge_joints(written, subject, prepared.arms, found)
    _language(written, subject, found)
    _statistics(written, found)
    _geometry(written, subject, found)
    _measurements(written, subject, found)
    found.warnings += prepared.notes


def _undeclared(subject: Subject, found: Findings) -> None:
    """What the campaign requires, and the rig file does not even name."""
    rig = subject.rig
    posed = [each.name.removesuffix(".pose") for each in rig.streams() if each.role == "pose"]
    declared: dict[str, tuple[Iterable[str], str]] = {
        **dict.fromkeys(("images", "calibration", "extrinsics"), (rig.cameras, "camera")),
        "depth": ([n for n, each in rig.cameras.items() if each.depth], "camera with `depth`"),
        "pose": (posed, "arm or camera with a `pose`"),
        "sensor": (rig.sensors, "sensor"),
    }
    for kind, (names, what) in declared.items():
        if kind in found.required and not names:
            found.extra(kind, "", f"the rig has no {what}. Add one to the rig file.")
        for name in found.named(kind):
            if name not in names:
                others = f" (it has {', '.join(names)})" if names else ""
                found.extra(kind, name, f"the rig has no {what} of that name{others}.")


def _pictures(written: Written, camera: str, topic: str, found: Findings) -> str | None:
    if (key := image_key(camera)) not in written.features:
        return f"it is absent. See that the camera publishes on {topic} throughout."
    count, thumbs = written.video(key)
    if count != written.rows:
        return f"{count} frames can be decoded, for {written.rows} rows. Check the disk and PyAV."
    pixels = thumbs.reshape(len(thumbs), -1, 3)
    blank = (pixels.std(axis=1).max(axis=1) < _FLAT) | (np.quantile(pixels, 0.99, (1, 2)) < _DARK)
    # A small thing that moves over a plain ground is a picture; a caption that stays is not.
    blank &= np.ptp(pixels - np.median(pixels, axis=0), axis=1).max(axis=1) < _PLAIN
    if blank.mean() > 0.5:
        colours = pixels[blank].mean(axis=1)
        shade = "black" if colours.mean() < _DARK else "white" if colours.mean() > 240 else "blank"
        text = f"{blank.mean():.0%} of its pictures are {shade}. "
        text += f"Check the lens cap, the light, the exposure and the topic, {topic}."
        # A driver's default stays one colour; a camera that faces a plain wall may not.
        if np.ptp(np.quantile(colours, (0.1, 0.9), axis=0), axis=0).max() < _STEADY:
            return text
        found.add(key, text, blocks=False)
    elif np.ptp(pixels, axis=0).max() <= _UNCHANGED:
        text = "its picture never changes. See that the camera is live and faces the work."
        found.add(key, text, blocks=False)
    return None


def _depth(written: Written, camera: str, topic: str) -> str | None:
    if not (images := written.depths(camera)):
        return f"it is absent. See that the camera publishes on {topic} throughout."
    readings = [each[np.isfinite(each) & (each > 0)] for each in images]
    share = np.median([each.size for each in readings]) / images[0].size
    if share < _LEAST_DEPTH_SHARE:
        return f"{1 - share:.0%} of its pixels are empty. Check the projector and the range."
    if not np.ptp(np.concatenate(readings)):
        return f"every pixel has the same value. Check the driver behind {topic}."
    return None


def _language(written: Written, subject: Subject, found: Findings) -> None:
    header, placeholders = subject.recording.header, subject.limits.labels.placeholders
    # A reviewer may have mended this episode's words, while campaign.yaml still has the old ones.
    planned = [
        _CONDITION.sub(lambda key: header.conditions.get(key[1], key[1]), text)
        for text in language(header.protocol, header.task)
    ]
    whose = dict.fromkeys([*written.tasks(), *planned[:1]], "task")
    for text in (*written.subtasks(), *planned[1:]):
        whose.setdefault(text, "subtask")
    for text, field in whose.items():
        if problem := language_problem(text, placeholders):
            advice = f"Say what the robot should do under tasks.{header.task} in campaign.yaml."
            found.add(field, f"it has {problem[1]}. {advice}")


def _statistics(written: Written, found: Findings) -> None:
    for key in written.features:
        if key in (STATE, ACTION) or key.startswith(image_key("")):
            given = written.stats.get(key, {})
            lacking = [n for n in NAMES if not np.isfinite(np.array(given.get(n), float)).all()]
            if lacking:
                found.add(key, f"meta/stats.json lacks its {', '.join(lacking)}: report this.")


def _geometry(written: Written, subject: Subject, found: Findings) -> None:
    lenses, places = written.by_camera("calibration"), written.by_camera("extrinsics")
    doubts = list(calibration.inspect(subject))
    for name, camera in subject.rig.cameras.items():
        own = [each for each in doubts if each.stream == name]
        if name not in lenses:
            found.extra("calibration", name, f"it is absent, or all zeros. {_CALIBRATE}")
        for each in own:
            if each.check == "calibration.tree":
                found.extra("extrinsics", name, f"{each.message}. {each.advice}")
            elif name in lenses and each.check not in _OF_PLACES:
                found.extra("calibration", name, f"{each.message}. {each.advice}")
        if place := places.get(name):
            if not np.any([*place["xyz"], *place["quaternion"][:3]]):
                found.extra("extrinsics", name, f"they are the identity, a default. {_PLACE}")
        elif not camera.pose:
            found.extra("extrinsics", name, f"they are absent. {_PLACE}")


def _measurements(written: Written, subject: Subject, found: Findings) -> None:
    for stream in subject.rig.streams():
        if stream.role not in ("pose", "sensor"):
            continue
        name = stream.name.removesuffix(".pose")
        values, check = written.numbers(f"{stream.role}.{name}"), f"Check {stream.topic}."
        if values is None:
            found.extra(stream.role, name, f"it is absent, or is not numbers. {check}")
        elif np.isnan(values).all(axis=1).mean() > 0.5:
            found.extra(stream.role, name, f"most rows have no value. {check}")
        elif not np.nan_to_num(values[:, :6] if stream.role == "pose" else values).any():
            found.extra(stream.role, name, f"it is zero throughout. {check}")

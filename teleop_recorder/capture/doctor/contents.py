"""Whether a topic's messages are what the rig says they are."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from segment_marker.errors import TeleopError
from teleop_recorder.bags.joints import read_field
from teleop_recorder.config.arm import Arm
from teleop_recorder.config.camera import Camera
from teleop_recorder.config.streams import Stream

Problem = tuple[str, str]
"""What is wrong with the topic, and the fix."""

_NAMED = {"JointState": "name", "JointTrajectory": "joint_names"}


def image(camera: Camera, role: str, kind: str, messages: Sequence[Any]) -> Iterator[Problem]:
    if kind not in ("Image", "CompressedImage"):
        yield f"is a {kind}, not an image", "give an Image or CompressedImage topic"
        return
    if not messages:
        return
    last = messages[-1]
    if role == "depth":
        if kind == "CompressedImage" and bytes(last.data[:2]) == b"\xff\xd8":
            yield "is depth sent as JPEG, which ruins it", "use the raw or compressedDepth topic"
        return
    if kind == "Image":
        width, height = last.width, last.height
        if len(last.data) < height * last.step:
            yield "has less data than height × step", "check the driver's pixel format"
    else:
        data = np.frombuffer(last.data, np.uint8)
        if not data.size or (pixels := cv2.imdecode(data, cv2.IMREAD_UNCHANGED)) is None:
            yield "holds neither JPEG nor PNG", "use the raw topic, with `compress: true`"
            return
        height, width = pixels.shape[:2]
    if camera.calibration and (text := camera.calibration.mismatch(width, height)):
        yield f"does not fit: {text}", "calibrate at this size, or set the driver to that one"


def joints(
    arm: Arm, stream: Stream, kind: str, messages: Sequence[Any], controller_order: tuple[str, ...]
) -> Iterator[Problem]:
    layouts = {"state": arm.state_layout, "action": arm.action_layout, "leader": arm.leader_layout}
    for index, (part, wanted) in enumerate(layouts[stream.role]):
        is_pose = arm.cartesian and stream.role == "action" and index == 0
        if part.topic != stream.topic or is_pose:
            continue
        if part.field or kind == "Float64MultiArray":
            yield from _numbers(part.field or "data", wanted, messages)
            if controller_order and controller_order != wanted:
                order = ", ".join(controller_order)
                yield "is in another order than the rig says", f"set action_joints: [{order}]"
        elif kind not in _NAMED:
            yield f"is a {kind}, which names no joints", "say which `field` gives which `joints`"
        else:
            heard = dict.fromkeys(n for each in messages for n in getattr(each, _NAMED[kind]))
            # A command may leave some joints out, and plain topics may share the joints out.
            shared = sum(not each.joints for each, _ in layouts[stream.role]) > 1
            missing = [joint for joint in wanted if joint not in heard]
            some_will_do = shared or stream.role == "action"
            if heard and missing and not (some_will_do and len(missing) < len(wanted)):
                yield f"lacks {', '.join(missing)}", f"choose `joints` from: {', '.join(heard)}"


def _numbers(field: str, wanted: Sequence[str], messages: Sequence[Any]) -> Iterator[Problem]:
    for message in messages[-1:]:
        try:
            count = np.asarray(read_field(message, field), float).size
        except (TeleopError, TypeError, ValueError) as error:
            yield f"has no numbers at {field}: {error}", "correct `field`"
            return
        if count != len(wanted):
            yield f"has {count} numbers for {len(wanted)} joints", "name each, in their order"

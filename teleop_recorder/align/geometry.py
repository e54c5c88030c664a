"""Each camera's calibration and place: the rig's, or else what the bag's own topics say."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.serde import SerdeError

from teleop_recorder.align.recording import STATIC_TOPIC, Recording
from teleop_recorder.bags.types import standard_types
from teleop_recorder.config.calibration import Calibration, Extrinsics

Vector = NDArray[np.float64]
Link = tuple[str, Vector, Vector]
"""The parent frame, and a position and a quaternion in it."""


def _messages(payloads: list[bytes], type_name: str) -> list[Any]:
    found = []
    for payload in dict.fromkeys(payloads):
        with suppress(SerdeError, ValueError, AssertionError, IndexError):
            found.append(standard_types().deserialize_cdr(payload, type_name))
    return found


def calibrations(recording: Recording) -> dict[str, dict[str, Any]]:
    found = dict(recording.header.calibration)
    for name, record in recording.header.streams.items():
        camera = name.removesuffix(".info")
        if record.role != "info" or camera in found:
            continue
        payloads = recording.standing.get(record.topic, [])
        for info in _messages(payloads, "sensor_msgs/msg/CameraInfo"):
            # An uncalibrated camera publishes zeros, which Calibration refuses.
            with suppress(ValueError):
                found[camera] = Calibration(
                    image_width=info.width,
                    image_height=info.height,
                    camera_matrix=info.k.tolist(),
                    distortion_model=info.distortion_model,
                    distortion_coefficients=info.d.tolist(),
                    rectification_matrix=info.r.tolist(),
                    projection_matrix=info.p.tolist(),
                ).model_dump(mode="json")
    return found


def extrinsics(recording: Recording) -> dict[str, dict[str, Any]]:
    links: dict[str, Link] = {}
    for message in _messages(recording.standing[STATIC_TOPIC], "tf2_msgs/msg/TFMessage"):
        for each in message.transforms:
            p, q = each.transform.translation, each.transform.rotation
            place = np.array([p.x, p.y, p.z]), np.array([q.x, q.y, q.z, q.w])
            links[each.child_frame_id.lstrip("/")] = each.header.frame_id.lstrip("/"), *place
    found = {}
    for name, camera in recording.rig.cameras.items():
        track = recording.tracks.get(name)
        frame = (camera.frame or (track.frame_id if track else "")).lstrip("/")
        if camera.extrinsics:
            link: Link | None = _stated(camera.extrinsics)
        else:
            link = _fixed_to(frame, dict(links), recording.rig.base_frame)
        if link and np.isfinite([*link[1], *link[2]]).all():
            found[name] = {
                "parent": link[0],
                "xyz": link[1].tolist(),
                "quaternion": link[2].tolist(),
            }
    return found


def _stated(stated: Extrinsics) -> Link:
    turn = np.array(stated.quaternion or (0.0, 0.0, 0.0, 1.0))
    for axis, angle in zip(np.eye(3), stated.rpy or (), strict=False):
        turn = _product(np.append(axis * np.sin(angle / 2), np.cos(angle / 2)), turn)
    return stated.parent, np.array(stated.xyz, float), turn


def _fixed_to(frame: str, links: dict[str, Link], base_frame: str) -> Link | None:
    """Follow static transforms up to the base, or to the first frame that moves."""
    if frame not in links:
        return None
    parent, xyz, turn = links.pop(frame)
    while parent != base_frame and parent in links:
        parent, offset, outer = links.pop(parent)
        moved = _product(_product(outer, np.append(xyz, 0)), outer * (-1, -1, -1, 1))
        xyz, turn = offset + moved[:3], _product(outer, turn)
    return parent, xyz, turn


def _product(a: Vector, b: Vector) -> Vector:
    # Importing scipy for this would cost every export worker more than aligning an episode does.
    vector = a[3] * b[:3] + b[3] * a[:3] + np.cross(a[:3], b[:3])
    return np.append(vector, a[3] * b[3] - a[:3] @ b[:3])

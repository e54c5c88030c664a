"""Whether the transforms make one tree that holds every camera."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from rosbags.serde import SerdeError

from teleop_recorder.align.recording import STATIC_TOPIC
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.bags.types import standard_types
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject

_MOVING_MESSAGES = 500
"""Every broadcaster on /tf has spoken within so many."""
_ADVICE = "Mend the tree (`ros2 run tf2_tools view_frames` draws it), or give `extrinsics`."

Link = tuple[str, str, bool]
"""Child, parent, and whether the numbers are a rigid transform."""


def inspect(subject: Subject) -> Iterator[Finding]:
    cameras, frames = subject.rig.cameras, {}
    links = list(_links(subject.recording.standing[STATIC_TOPIC]))
    for track in subject.tracks("camera"):
        camera, name = cameras[track.stream.name], track.stream.name
        if camera.extrinsics:
            frames[name] = camera.optical_frame(name).lstrip("/")
            links.append((frames[name], camera.extrinsics.parent.lstrip("/"), True))
        else:
            frames[name] = (camera.frame or track.frame_id).lstrip("/")
    base, moving = subject.rig.base_frame.lstrip("/"), []
    tree = _Tree(links)
    if any(tree.root(each) not in (each, tree.root(base)) for each in frames.values()):
        # Only now is it worth reading the bag again.
        messages = islice(read_topics(subject.episode.folder, ["/tf"]), _MOVING_MESSAGES)
        moving = list(_links(payload for _, _, payload in messages))
        tree = _Tree(links + moving)
    roots = {name: tree.root(frame) for name, frame in frames.items() if frame in tree.parents}
    # `base_frame` has a default, which many robots do not use.
    usual = Counter(roots.values()).most_common(1)
    anchor = tree.root(base) if base in tree.frames or not usual else usual[0][0]
    for name, root in roots.items():
        # With no /tf, nothing could tie a camera that moves to the base.
        moves = cameras[name].pose or cameras[name].view in ("wrist", "egocentric")
        is_free = moves and not moving
        text = tree.fault_above(frames[name])
        if not text and root != anchor and not is_free:
            text = f"its frame hangs from {root}, which no transform ties to {anchor}"
        if text:
            yield Finding("calibration.tree", "warn", name, text, advice=_ADVICE)


def _links(payloads: Iterable[bytes]) -> Iterator[Link]:
    for payload in dict.fromkeys(payloads):
        try:
            message = standard_types().deserialize_cdr(payload, "tf2_msgs/msg/TFMessage")
        except (SerdeError, ValueError, AssertionError, IndexError):
            continue
        for each in getattr(message, "transforms", ()):
            p, q = each.transform.translation, each.transform.rotation
            is_rigid = abs(math.hypot(q.x, q.y, q.z, q.w) - 1) < 0.01
            is_rigid = is_rigid and math.isfinite(p.x + p.y + p.z)
            yield each.child_frame_id.lstrip("/"), each.header.frame_id.lstrip("/"), is_rigid


class _Tree:
    def __init__(self, links: list[Link]) -> None:
        self.parents: dict[str, list[str]] = {}
        for child, parent in dict.fromkeys((child, parent) for child, parent, _ in links):
            self.parents.setdefault(child, []).append(parent)
        self.frames = {frame for child, parent, _ in links for frame in (child, parent)}
        self._unsound = {child for child, _, is_rigid in links if not is_rigid}

    def _chain(self, frame: str) -> list[str]:
        """Up to the root, or to where a loop closes."""
        chain = {frame: None}
        while frame in self.parents and (frame := self.parents[frame][-1]) not in chain:
            chain[frame] = None
        return list(chain)

    def root(self, frame: str) -> str:
        return self._chain(frame)[-1]

    def fault_above(self, frame: str) -> str:
        for each in (chain := self._chain(frame)):
            if len(parents := self.parents.get(each, [])) > 1:
                return f"frame {each} has two parents, {parents[0]} and {parents[1]}"
            if each in self._unsound:
                return f"the transform to {each} has NaN, or a quaternion that is no rotation"
        return (
            f"the frames above it form a loop at {chain[-1]}" if chain[-1] in self.parents else ""
        )

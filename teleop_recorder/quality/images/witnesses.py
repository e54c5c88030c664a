"""Whether anything moved while a camera showed no change, by the arms and the other cameras."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.images.stream import Footage
from teleop_recorder.quality.images.survey import STILL
from teleop_recorder.quality.motion.smoothness import speeds
from teleop_recorder.quality.motion.traces import (
    RATE_HZ,
    ArmMotion,
    arm_motions,
    camera_paths,
    rows_of,
    travel,
)
from teleop_recorder.quality.stretches import Stretch
from teleop_recorder.quality.subject import Subject

BRISK = 3 * STILL
_MOVED_RAD = 0.03
_MOVING_RAD_S = 0.2
_LATENCY_S = 0.15
"""A camera may show things this long after, or before, its stamps say."""


class Witnesses:
    def __init__(self, subject: Subject, cameras: Sequence[Footage]) -> None:
        self._subject, self._cameras = subject, cameras

    @cached_property
    def _motions(self) -> list[ArmMotion]:
        return arm_motions(self._subject)

    @cached_property
    def _arms(self) -> list[Floats]:
        return [each.path for each in self._motions if each.path is not None]

    @cached_property
    def _poses(self) -> dict[str, Floats]:
        return {name: each.gridded for name, each in camera_paths(self._subject).items()}

    def _paths(self, footage: Footage) -> list[Floats]:
        own = self._poses.get(footage.name.partition(".")[0])
        return self._arms if own is None else [own]

    def _rows(self, footage: Footage, run: Stretch, margin_s: float) -> slice:
        ends_ns = footage.track.times_ns[[max(run[0] - 1, 0), run[1] - 1]]
        first_s, last_s = (ends_ns - self._subject.span[0]) / 1e9
        return rows_of(first_s - margin_s, last_s + margin_s)

    def anything_moved(self, footage: Footage, run: Stretch) -> bool | None:
        """None if nothing can tell."""
        rows = self._rows(footage, run, 0)
        arms = [travel(path[rows]) > _MOVED_RAD for path in self._paths(footage) + self._arms]
        others = [self.saw_motion(e, footage, run) for e in self._cameras if e is not footage]
        return any(arms + others) if arms + others else None

    def all_arms_moved(self, footage: Footage, run: Stretch) -> bool:
        """Whichever arm carries the camera, or is in its view, and whatever its latency."""
        rows, paths = self._rows(footage, run, -_LATENCY_S), self._paths(footage)
        return bool(paths) and all(travel(path[rows]) > 3 * _MOVED_RAD for path in paths)

    def may_rest(self, footage: Footage, run: Stretch) -> bool:
        """It is carried, and an arm that may be the one to carry it is still."""
        rows, paths = self._rows(footage, run, -_LATENCY_S), self._paths(footage)
        if paths is self._arms:
            # A base, whose joints are all speeds, has no wrist.
            arms = (e for e in self._motions if any(trace.body for trace in e.traces))
            paths = [each.path for each in arms if each.path is not None]
        return footage.carried and any(travel(path[rows]) <= _MOVED_RAD for path in paths)

    def follows_arms(self, footage: Footage, but: Flags) -> bool:
        """Outside `but`, its picture nearly always changes when the arms move."""
        if not (paths := self._paths(footage)) or len(paths[0]) < 2:
            return False
        at_s = (footage.track.times_ns - self._subject.span[0]) / 1e9
        grid_s = np.arange(len(paths[0]) - 1) / RATE_HZ
        slowest = np.interp(at_s, grid_s, np.min([speeds(each) for each in paths], axis=0))
        moving = (slowest > _MOVING_RAD_S) & footage.judged & ~but
        changes = footage.values("peak")[moving] > STILL
        return footage.seconds(moving.sum()) >= 0.5 and bool(changes.mean() > 0.95)

    def mate_saw_motion(self, footage: Footage, run: Stretch) -> bool:
        """A depth stream's colour camera, or the other camera of a stereo pair."""
        name = footage.name.partition(".")[0]
        if footage.track.stream.role == "depth":
            mates = [each for each in self._cameras if each.name == name]
        else:
            pairs = (
                (each, (each.camera.stereo_with, footage.camera.stereo_with))
                for each in self._cameras
            )
            mates = [each for each, said in pairs if said[0] == name or said[1] == each.name]
        return any(self.saw_motion(each, footage, run) for each in mates)

    @staticmethod
    def saw_motion(witness: Footage, footage: Footage, run: Stretch) -> bool:
        """In three frames or more, or in half of a short run: one change may be a lamp."""
        times_ns = footage.track.times_ns[run[0] : run[1]]
        first, end = witness.track.times_ns.searchsorted([times_ns[0], times_ns[-1] + 1])
        brisk = witness.survey["peak"][first:end] > BRISK
        return bool(brisk.any() and brisk.sum() >= min(len(brisk) / 2, 3 + len(brisk) / 10))

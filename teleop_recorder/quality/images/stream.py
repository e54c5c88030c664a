"""One camera or depth stream, surveyed, and the findings' times and severities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats, Ticks
from teleop_recorder.align.track import Track
from teleop_recorder.config.camera import Camera
from teleop_recorder.config.rig import Rig
from teleop_recorder.quality.finding import Finding, Severity
from teleop_recorder.quality.images.survey import survey_colour, survey_depth
from teleop_recorder.quality.stretches import Stretch, stretches
from teleop_recorder.quality.subject import Arrays, Subject


def is_fixed(rig: Rig, camera: Camera) -> bool:
    if camera.pose or camera.view == "wrist" or rig.source in ("handheld", "egocentric"):
        return False
    placed = camera.extrinsics is not None and camera.extrinsics.parent == rig.base_frame
    return placed or camera.view != "egocentric"


@dataclass
class Footage:
    subject: Subject
    track: Track

    @property
    def name(self) -> str:
        return self.track.stream.name

    @property
    def camera(self) -> Camera:
        return self.subject.rig.cameras[self.name.partition(".")[0]]

    @property
    def fixed(self) -> bool:
        return is_fixed(self.subject.rig, self.camera)

    @property
    def carried(self) -> bool:
        """Surely. One on a head may be neither this nor `fixed`."""
        return self.camera.view == "wrist" or self.camera.pose is not None

    @property
    def measures(self) -> dict[str, Any]:
        return self.subject.measures.setdefault("images", {}).setdefault(self.name, {})

    @cached_property
    def period_ns(self) -> int:
        received = self.track.received_ns
        times = self.track.stamps_ns if self.track.stamps_run else received
        return max(Ticks.of(times, received, self.track.stream.rate).period_ns, 10**6)

    @property
    def survey(self) -> Arrays:
        frames, rate_hz = self.track.frames, 1e9 / self.period_ns
        assert frames is not None

        def compute() -> Arrays:
            if self.track.stream.role == "depth":
                return survey_depth(frames, rate_hz)
            return survey_colour(frames, rate_hz, self.fixed)

        return self.subject.remember(f"images.{self.name}", compute)

    @cached_property
    def judged(self) -> Flags:
        """The frames in the time that is judged, and any other that a row takes."""
        within, rows = self.subject.within(self.track), self.subject.rows
        if rows:
            taken = rows.depths if self.track.stream.role == "depth" else rows.cameras
            if (frames := taken.get(self.name.partition(".")[0])) is not None:
                within[frames.index] = True
        return within

    @cached_property
    def broken(self) -> Flags:
        broken = self.survey["corrupt"].copy()
        broken[list(self.track.problems)] = True
        return broken

    def values(self, name: str) -> Floats:
        """NaN where a frame is broken."""
        return np.where(self.broken, np.nan, self.survey[name].astype(float))

    def usual(self, values: Floats, share: float = 0.5) -> float:
        known = values[self.judged & ~np.isnan(values)]
        return float(np.quantile(known, share)) if len(known) else np.nan

    def runs(self, flags: Flags) -> list[Stretch]:
        return stretches(flags & self.judged, bridge=1)

    def seconds(self, frames: int | np.integer) -> float:
        return float(frames * self.period_ns / 1e9)

    def too_long(self, frames: int | np.integer) -> bool:
        # Half a frame's allowance, so that jitter in the period does not decide it.
        return self.seconds(frames) - self.seconds(1) / 2 > self.subject.limits.images.fail_after_s

    def finding(
        self, check: str, fails: bool, run: Stretch, text: str, value: float, advice: str
    ) -> Finding:
        """`text` may have `{length}` in it."""
        (first, end), times = run, self.track.times_ns[run[0] : run[1]]
        count = end - first
        length = f"{count} frame{'s' * (count > 1)} ({self.seconds(count):.2f} s)"
        severity: Severity = "fail" if fails else "warn"
        span = times.min(), times.max() + self.period_ns
        text = text.replace("{length}", length)
        return Finding(check, severity, self.name, text, *span, value, advice)

"""`quality:` in campaign.yaml: the gate's thresholds, and checks turned off or regraded."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from segment_marker.errors import suggest
from segment_marker.settings import AnyCase, Problem, Settings, Text, reject
from teleop_recorder.config.checks import ALWAYS_FAIL, CHECKS, FAMILY_CHECKS
from teleop_recorder.config.leader import Bounds

Amount = Annotated[float, Field(ge=0, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
Ratio = Annotated[float, Field(gt=1, le=1e9)]
Level = Annotated[float, Field(ge=0, le=255)]
Milliseconds = Annotated[float, Field(ge=1, le=10_000)]


def _off(value: Any) -> Any:
    # Programs that rewrite YAML turn `off` into `false`.
    return "off" if str(value).lower() == "false" else value


Grade = Annotated[Literal["off", "warn", "fail"], AnyCase, BeforeValidator(_off)]


class TimingLimits(Settings):
    gap_warn_ms: Amount = 80
    gap_fail_ms: Amount = 200
    loss_share: Share = 0.02
    rate_share: Share = 0.9
    drift_ppm: Amount = 50
    """Of drift that is corrected."""
    drift_ms: Amount = 10
    """Of drift that is not, over the episode."""
    skew_warn_ms: Amount = 20
    skew_fail_ms: Amount = 100
    delay_warn_ms: Amount = 120
    delay_fail_ms: Amount = 500
    stereo_ms: Amount = 3


class ImageLimits(Settings):
    fail_after_s: Positive = 0.2
    """A camera that shows nothing true for longer than this fails; a shorter fault warns."""
    repeat_share: Share = 0.2
    black_level: Level = 20
    dark_level: Level = 40
    blown_share: Share = 0.5
    blur_width: Positive = 4.5
    """Of the sharpest edges, in pixels, with the picture halved until it is under 400 wide."""
    blur_ratio: Ratio = 1.25
    depth_share: Share = 0.05
    moved_share: Positive = 0.005
    """Of the picture's width."""


class MotionLimits(Settings):
    """Radians are scaled for an arm in other units; in a pose, 0.4 m counts as one."""

    joint_limits: dict[Text, Bounds] = {}
    """By `JOINT` or `ARM.JOINT`, in the joint's units. They replace those of the rig's leader."""
    jump_rad: Positive = 0.06
    jump_fail_rad: Positive = 0.3
    shake_rad: Positive = 0.01
    idle_s: Positive = 3
    idle_ends_s: Positive = 5
    force_n: Positive = 10
    torque_nm: Positive = 2
    spike_ratio: Ratio = 5
    tracking_rad: Positive = 0.25
    lag_s: Positive = 0.25
    stuck_s: Positive = 0.2
    min_peers: int = Field(default=4, ge=2)
    peer_ratio: Ratio = 2


class CalibrationLimits(Settings):
    baseline_share: Amount = 0.1
    max_baseline_m: Amount = 0.3


class LabelLimits(Settings):
    min_segment_s: Amount = 0.25
    min_episode_s: Amount = 0.5
    placeholders: tuple[Text, ...] = ()
    """Further texts that are no instruction."""


class LatencyLimits(Settings):
    """How far a camera's measured latency may be from the one that export takes off."""

    warn_ms: Milliseconds = 20
    fail_ms: Milliseconds | None = None
    """Against a saved calibration. By default one row, at the rig's `fps`, and at least 30 ms."""


class CoverageLimits(Settings):
    min_viewpoints: int = Field(default=3, ge=0)


class Quality(Settings):
    checks: dict[str, Grade] = {}
    """By check or by family."""
    peers: int = Field(default=20, ge=0, le=500)
    """How many episodes of the same task and rig each one is compared with."""
    timing: TimingLimits = Field(default_factory=TimingLimits)
    images: ImageLimits = Field(default_factory=ImageLimits)
    motion: MotionLimits = Field(default_factory=MotionLimits)
    calibration: CalibrationLimits = Field(default_factory=CalibrationLimits)
    labels: LabelLimits = Field(default_factory=LabelLimits)
    latency: LatencyLimits = Field(default_factory=LatencyLimits)
    coverage: CoverageLimits = Field(default_factory=CoverageLimits)

    @field_validator("checks")
    @classmethod
    def _checks_exist(cls, checks: dict[str, str]) -> dict[str, str]:
        known = (*FAMILY_CHECKS, *CHECKS)
        problems: list[Problem] = []
        for name in checks:
            if name.lower() in ALWAYS_FAIL:
                problems.append(((name,), "always fails, as such an episode cannot be exported"))
            elif name.lower() not in known:
                problems.append(((name,), f"unknown check; {suggest(name, known)}"))
        reject(problems)
        return {name.lower(): grade for name, grade in checks.items()}

    def grade(self, check: str) -> Grade | None:
        """What campaign.yaml makes of a check's findings, if anything."""
        if check in ALWAYS_FAIL:
            return None
        return self.checks.get(check) or self.checks.get(check.partition(".")[0])

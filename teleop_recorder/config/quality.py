"""`quality:` in campaign.yaml: the gate's thresholds, and checks turned off or regraded."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from segment_marker.errors import suggest
from segment_marker.settings import AnyCase, Problem, Settings, Text, reject
from teleop_recorder.config.checks import ALWAYS_FAIL, CHECKS, FAMILY_CHECKS
from teleop_recorder.config.latency_limits import LatencyLimits
from teleop_recorder.config.signal_limits import ImageLimits, MotionLimits

Amount = Annotated[float, Field(ge=0, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]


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


class CalibrationLimits(Settings):
    baseline_share: Amount = 0.1
    max_baseline_m: Amount = 0.3


class LabelLimits(Settings):
    min_segment_s: Amount = 0.25
    min_episode_s: Amount = 0.5
    placeholders: tuple[Text, ...] = ()
    """Further texts that are no instruction."""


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

"""The name of every quality check, so that campaign.yaml can be validated without running any."""

FAMILY_CHECKS = {
    "integrity": "counts duplicate copy recovered",
    "timing": "absent gap loss rate repeats backwards clock drift delay skew stereo partial",
    "images": "frozen black blown_out blurred undecodable size_changed empty_depth",
    "motion": "nan limits jump jerk idle force_spike tracking stuck",
    "calibration": "missing default resolution coefficients unplaced tree baseline camera_moved",
    "labels": "language uncovered short cause outcome contradicted",
    "latency": "uncalibrated disagrees drift",
    "coverage": "viewpoints",
}

CHECKS = tuple(
    f"{family}.{name}" for family, names in FAMILY_CHECKS.items() for name in names.split()
)

UNREADABLE, REFUSED, BROKEN_CHECK = "integrity.unreadable", "rows.refused", "gate.error"
ALWAYS_FAIL = (UNREADABLE, REFUSED, BROKEN_CHECK)
"""Such an episode cannot be exported, or was not judged, so no setting lets it pass."""

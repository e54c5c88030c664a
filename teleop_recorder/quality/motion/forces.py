"""Spikes in wrench sensors and in joint efforts."""

from collections.abc import Iterator

import numpy as np

from teleop_recorder.align.result import Times
from teleop_recorder.align.sampling import Floats, Ticks
from teleop_recorder.align.track import Track
from teleop_recorder.bags.number_reader import Numbers
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.motion.spikes import excursions, spikes
from teleop_recorder.quality.motion.steps import never_repeats, standstills
from teleop_recorder.quality.motion.traces import is_gripper
from teleop_recorder.quality.subject import Subject

_ADVICE = "Look for a collision there. If there was one, mark it as a failure, with its cause."
_LEAST_SAMPLES = 20
_EFFORT = "effort."


def inspect(subject: Subject) -> Iterator[Finding]:
    for track in subject.tracks("sensor", "state"):
        if not (numbers := track.numbers):
            continue
        if track.stream.role == "sensor":
            yield from _wrench(subject, track, numbers)
            columns = zip(numbers.names, numbers.values.T, strict=True)
            efforts = {n.removeprefix(_EFFORT): e for n, e in columns if n.startswith(_EFFORT)}
            yield from _efforts(subject, track, efforts)
        elif numbers.efforts is not None:
            efforts = dict(zip(numbers.names, numbers.efforts.T.astype(float), strict=True))
            yield from _efforts(subject, track, efforts)


def _wrench(subject: Subject, track: Track, numbers: Numbers) -> Iterator[Finding]:
    limits = subject.limits.motion
    for kind, least, unit in (("force", limits.force_n, "N"), ("torque", limits.torque_nm, "N·m")):
        places = [n for n, name in enumerate(numbers.names) if name.split(".")[-2:-1] == [kind]]
        times_ns, values, period_s = _finite(subject, track, numbers.values[:, places])
        if not places or len(values) < _LEAST_SAMPLES:
            continue
        size = np.sqrt(sum(excursions(each, period_s) ** 2 for each in values.T))
        found = list(_spikes(subject, track, times_ns, size, period_s, least, f"the {kind}", unit))
        yield from found
        if kind == "force":
            yield from _stuck(subject, track, times_ns, values)
        if found:
            # A torque spike at the same moment is the same blow.
            return


def _efforts(subject: Subject, track: Track, efforts: dict[str, Floats]) -> Iterator[Finding]:
    arm = subject.rig.arms.get(track.stream.name.partition(".")[0])
    joints, loads = {}, {}
    for joint, column in efforts.items():
        _, values, _ = joints[joint] = _finite(subject, track, column[:, None])
        if len(values) >= _LEAST_SAMPLES and values.any() and not is_gripper(arm, joint):
            loads[joint] = float(np.quantile(abs(values), 0.9))
    # Efforts have no fixed unit, so a spike must be as large as the arm's usual load.
    least = float(np.median(list(loads.values()))) if loads else 0
    for joint, load in loads.items() if least else ():
        times_ns, values, period_s = joints[joint]
        size, what = excursions(values[:, 0], period_s), f"the effort of {joint}"
        yield from _spikes(subject, track, times_ns, size, period_s, max(least, load / 2), what, "")


def _spikes(
    subject: Subject,
    track: Track,
    times_ns: Times,
    size: Floats,
    period_s: float,
    least: float,
    what: str,
    unit: str,
) -> Iterator[Finding]:
    for spike in spikes(size, period_s, least, subject.limits.motion.spike_ratio):
        text = f"{what} spikes by {spike.size:.3g} {unit}".strip()
        span = times_ns[spike.first], times_ns[spike.end - 1] + round(period_s * 1e9)
        stream = track.stream.name
        yield Finding("motion.force_spike", "warn", stream, text, *span, spike.size, _ADVICE)


def _stuck(subject: Subject, track: Track, times_ns: Times, values: Floats) -> Iterator[Finding]:
    at_s = (times_ns - times_ns[0]) / 1e9
    found = standstills(at_s, values, subject.limits.motion.stuck_s)
    for each in found if found and never_repeats(values, found) else ():
        # Some drivers report small forces as exactly zero.
        if values[each.first].any():
            seconds = at_s[each.last] - at_s[each.first]
            text = f"it repeats one reading for {seconds:.2f} s"
            span = times_ns[each.first + 1], times_ns[each.last] + 1
            advice = "Check the sensor's cable and driver."
            yield Finding("motion.stuck", "warn", track.stream.name, text, *span, seconds, advice)


def _finite(subject: Subject, track: Track, values: Floats) -> tuple[Times, Floats, float]:
    """NaN is how a driver says that it has no reading."""
    kept = subject.within(track) & np.isfinite(values).all(axis=1)
    times_ns = track.times_ns[kept]
    period_ns = Ticks.of(times_ns, times_ns, track.stream.rate).period_ns
    return times_ns, values[kept].clip(-1e12, 1e12), max(period_ns / 1e9, 1e-5)

"""Spikes in wrench sensors and in joint efforts."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, cast

import numpy as np

from teleop_recorder.align.result import Times
from teleop_recorder.align.sampling import Floats, Ticks
from teleop_recorder.align.track import Track
from teleop_recorder.bags.columns import Layout
from teleop_recorder.bags.number_reader import FieldReader, Numbers, sensor_columns
from teleop_recorder.bags.scan import Shelf, scan
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.motion.spikes import excursions, spikes
from teleop_recorder.quality.motion.steps import never_repeats, standstills
from teleop_recorder.quality.motion.traces import is_gripper
from teleop_recorder.quality.subject import Subject

_ADVICE = "Look for a collision there. If there was one, mark it as a failure, with its cause."
_LEAST_SAMPLES = 20
_EFFORT = "effort."


def inspect(subject: Subject) -> Iterator[Finding]:
    for track in subject.tracks("sensor"):
        if track.numbers and track.numbers.names:
            yield from _wrench(subject, track, track.numbers)
            yield from _efforts(subject, track, track.numbers)
    states = [each for each in subject.tracks("state") if each.type.endswith("/JointState")]
    efforts = _read_efforts(subject, states)
    for track in states:
        if (numbers := efforts.get(track.stream.topic)) and len(numbers.values) == len(
            track.times_ns
        ):
            yield from _efforts(subject, track, numbers)


def _wrench(subject: Subject, track: Track, numbers: Numbers) -> Iterator[Finding]:
    limits = subject.limits.motion
    for kind, least, unit in (("force", limits.force_n, "N"), ("torque", limits.torque_nm, "N·m")):
        places = [n for n, name in enumerate(numbers.names) if name.split(".")[-2:-1] == [kind]]
        times_ns, values, period_s = _finite(subject, track, numbers, places)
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


def _efforts(subject: Subject, track: Track, numbers: Numbers) -> Iterator[Finding]:
    arm = subject.rig.arms.get(track.stream.name.partition(".")[0])
    joints = {}
    for place, name in enumerate(numbers.names):
        joint = name.removeprefix(_EFFORT)
        if joint != name and not is_gripper(arm, joint) and (not arm or joint in arm.joints):
            times_ns, values, period_s = _finite(subject, track, numbers, [place])
            if len(values) >= _LEAST_SAMPLES and values.any():
                load = float(np.quantile(abs(values), 0.9))
                joints[joint] = place, load
    # Efforts have no fixed unit, so a spike must be as large as the arm's usual load.
    least = float(np.median([load for _, load in joints.values()])) if joints else 0
    for joint, (place, load) in joints.items() if least else ():
        times_ns, values, period_s = _finite(subject, track, numbers, [place])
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


def _finite(
    subject: Subject, track: Track, numbers: Numbers, places: list[int]
) -> tuple[Times, Floats, float]:
    """NaN is how a driver says that it has no reading."""
    values = numbers.values[:, places]
    kept = subject.within(track) & np.isfinite(values).all(axis=1)
    times_ns = track.times_ns[kept]
    period_ns = Ticks.of(times_ns, times_ns, track.stream.rate).period_ns
    return times_ns, values[kept].clip(-1e12, 1e12), max(period_ns / 1e9, 1e-5)


def _effort_columns(layout: Layout) -> dict[str, int]:
    columns = sensor_columns(layout)
    efforts = {name: place for name, place in columns.items() if name.startswith(_EFFORT)}
    # A reader needs some column of every message.
    return efforts or {"none": 0}


def _read_efforts(subject: Subject, states: list[Track]) -> dict[str, Numbers]:
    """By topic. A state's track has none, so the bag is read again if it begins with some."""
    readers = {each.stream.topic: FieldReader(_effort_columns) for each in states}
    unseen = set(readers)
    with closing(cast(Any, scan(subject.episode.folder, set(readers), Shelf()))) as batches:
        for batch in batches if readers else ():
            topic = batch.channel.topic
            if topic in unseen:
                unseen.remove(topic)
                (trial := FieldReader(_effort_columns)).add(batch)
                begun = trial.finish()
                given = [name.startswith(_EFFORT) for name in begun.names]
                if not np.nan_to_num(begun.values[:, given]).any():
                    del readers[topic]
            if topic in readers:
                readers[topic].add(batch)
            if not readers:
                break
    return {topic: reader.finish() for topic, reader in readers.items() if topic not in unseen}

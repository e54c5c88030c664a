"""Whether the pictures lag the arm by what export takes off them.

A glance at a few seconds settles nearly every camera. Only one that seems to be out gets a closer
look. Both are remembered as whole latencies, so saving a calibration does not repeat them.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property

import numpy as np

from teleop_recorder.align.latency.cameras import CLOSER, Effort, glance
from teleop_recorder.align.latency.estimate import Estimate
from teleop_recorder.align.latency.measure import Meter
from teleop_recorder.align.track import Track
from teleop_recorder.campaign.latency import calibrations, saved_latencies
from teleop_recorder.quality.finding import Finding, Severity
from teleop_recorder.quality.subject import Arrays, Subject

_SHORTEST_FAIL_MS = 30


def inspect(subject: Subject) -> Iterator[Finding]:
    saved = saved_latencies(subject.episode.folder.parent.parent, subject.recording.header)
    looks = _Looks(subject)
    for track in subject.tracks("camera"):
        yield from _judge(subject, track, looks, track.stream.name in saved)


class _Looks:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    @cached_property
    def _meter(self) -> Meter:
        return Meter(self._subject.recording)

    def at(self, track: Track, look: str, effort: Effort) -> Estimate:
        camera = track.stream.name

        def compute() -> Arrays:
            return {"json": np.array(json.dumps(asdict(self._meter.camera(camera, effort))))}

        # Clocks are judged on the time that is kept, so a trim can move a camera to another.
        kept = self._subject.remember(f"latency.{look}.{camera}.{track.clock}", compute)
        return Estimate(**json.loads(str(kept["json"])))


def _judge(subject: Subject, track: Track, looks: _Looks, saved: bool) -> Iterator[Finding]:
    name, applied_ms = track.stream.name, track.stream.latency_ns / 1e6
    limits, seconds = subject.limits.latency, float(np.ptp(track.received_ns)) / 1e9
    fail_ms = limits.fail_ms or max(1e3 / subject.rig.fps, _SHORTEST_FAIL_MS)
    warn_ms = min(limits.warn_ms, fail_ms)
    found = looks.at(track, "glance", glance(seconds))
    rough_ms = found.guess_ms if found.lag_ms is None else found.lag_ms
    if not found.drift_ppm and (rough_ms is None or abs(rough_ms - applied_ms) <= warn_ms):
        return
    # Every episode of an uncalibrated rig comes this far, and must stay cheap.
    if saved or _surely_out_ms(found, applied_ms) <= 2 * warn_ms:
        found = looks.at(track, "closer", CLOSER)
    if (drift_ms := found.drift_ms(seconds)) > warn_ms:
        text = f"its pictures drift against the arm by {drift_ms:.0f} ms over the episode"
        advice = "Look for a queue that fills in its driver, or a clock that is not synchronised."
        yield Finding("latency.drift", "warn", name, text, value=drift_ms, advice=advice)
    if found.beyond_ms is not None and abs(found.beyond_ms - applied_ms) > max(warn_ms, fail_ms):
        lag_ms, how = found.beyond_ms, f"about {found.beyond_ms:.0f} ms"
    elif found.lag_ms is not None and _surely_out_ms(found, applied_ms) > warn_ms:
        lag_ms, how = found.lag_ms, f"{found.lag_ms:.0f} ± {found.uncertainty_ms:.0f} ms"
    else:
        return
    text, out_ms = f"its stamps are {how} later than its pictures", lag_ms - applied_ms
    # The campaign's newest episodes say nothing of one from before a change of hardware.
    older = not saved and _changed_later(subject, name)
    command = f"teleop latency CAMPAIGN{f'/episodes/{subject.episode.id}' * older} --save"
    command += " --range-ms 1000" * (found.lag_ms is None)
    if not saved:
        text += f", and the rig states {applied_ms:g} ms" if applied_ms else ", uncorrected"
        advice = f"Run `{command}`; export then corrects it, in this episode too."
        yield Finding("latency.uncalibrated", "warn", name, text, value=out_ms, advice=advice)
        return
    text += f", but the saved calibration says {applied_ms:g} ms"
    advice = f"If the camera or its settings changed, run `{command} --since ID`, with the first "
    advice += "episode after the change. Otherwise look for load on its computer or its link."
    fails = _surely_out_ms(found, applied_ms) > fail_ms or found.lag_ms is None
    severity: Severity = "fail" if fails else "warn"
    yield Finding("latency.disagrees", severity, name, text, value=out_ms, advice=advice)


def _changed_later(subject: Subject, camera: str) -> bool:
    return any(
        each.rig == subject.rig.name
        and camera in each.cameras
        and (each.since or "") > subject.recording.header.id
        for each in calibrations(subject.episode.folder.parent.parent)
    )


def _surely_out_ms(found: Estimate, applied_ms: float) -> float:
    if found.lag_ms is None or found.uncertainty_ms is None:
        return 0
    return abs(found.lag_ms - applied_ms) - found.uncertainty_ms

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teleop_recorder.align.latency.measure import Meter, measure
from teleop_recorder.align.recording import load_recording
from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.edits import Trim
from teleop_recorder.campaign.latency import save_calibration
from teleop_recorder.config.quality import Quality
from teleop_recorder.quality import gate, latency
from teleop_recorder.quality.subject import Subject
from teleop_recorder.web.review.opening import read_until
from tests.latency import scenes
from tests.latency.test_saved import saved
from tests.support import synthetic as s


def said(findings):
    return [(f.check, f.severity, f.stream) for f in findings if f.check.startswith("latency.")]


@pytest.mark.parametrize(
    ("late_ms", "stated_ms", "saved_ms", "expected"),
    [
        (0, 0, None, None),
        (12, 0, None, None),
        (120, 0, None, ("uncalibrated", "warn")),
        (-35, 0, None, ("uncalibrated", "warn")),
        (800, 0, None, ("uncalibrated", "warn")),
        (120, 120, None, None),
        (0, 120, None, ("uncalibrated", "warn")),
        (120, 40, 115, None),
        (120, 0, 92, ("disagrees", "warn")),
        (120, 0, 70, ("disagrees", "fail")),
        (0, 0, 70, ("disagrees", "fail")),
        (800, 0, 70, ("disagrees", "fail")),
        (800, 0, 800, None),
    ],
)
def test_it_is_judged_against_what_export_applies(campaign, late_ms, stated_ms, saved_ms, expected):
    camera = scenes.RIG["cameras"]["wrist"] | {"latency_ms": stated_ms}
    episode = scenes.add(campaign, late_ms, rig=scenes.RIG | {"cameras": {"wrist": camera}})
    if saved_ms is not None:
        save_calibration(campaign.root, saved(saved_ms, episode.id))
    found = list(latency.inspect(Subject.of(episode)))
    assert said(found) == ([(f"latency.{expected[0]}", expected[1], "wrist")] if expected else [])
    for each in found:
        assert each.value == pytest.approx(late_ms - (saved_ms or stated_ms), abs=3)
        assert "teleop latency CAMPAIGN --save" in each.advice


@pytest.mark.parametrize("motion", [scenes.still, scenes.glide, scenes.swing(2.1)])
def test_what_cannot_be_measured_is_not_held_against_it(campaign, motion):
    episode = scenes.add(campaign, 70, motion=motion)
    save_calibration(campaign.root, saved(70, episode.id))
    assert not list(latency.inspect(Subject.of(episode)))


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(
    rate=st.sampled_from([0.2, 2, 7, 30]),
    joint_rate=st.sampled_from([0.3, 4, 10, 60]),
    size=st.sampled_from([(1, 1), (9, 200), (16, 12), (64, 48)]),
    kind=st.sampled_from(["jpeg", "raw", "depth"]),
    gap_at=st.floats(0, 9),
    spoilt=st.sampled_from([0, np.nan, np.inf, 1e6]),
)
def test_odd_streams_give_no_finding_and_no_error(rate, joint_rate, size, kind, gap_at, spoilt):
    wander = scenes.wander()
    joints = s.joints(
        motion=lambda at: wander(at) + (spoilt if at > gap_at else 0), rate=joint_rate
    )
    width, height = size
    camera = s.camera(kind, (width, max(height, 2)), rate=rate, drop=[(gap_at, gap_at + 1)])
    with TemporaryDirectory() as folder:
        campaign = s.make_campaign(Path(folder, "campaign"))
        episode = scenes.add(campaign, streams={"main.state": joints, "wrist": camera})
        assert not list(latency.inspect(Subject.of(episode)))
        assert measure(episode).cameras["wrist"].lag_ms is None


def test_the_limits_can_be_set(campaign):
    limits = Quality.model_validate({"latency": {"warn_ms": 5}})
    found = latency.inspect(Subject.of(scenes.add(campaign, 12), limits))
    assert said(found) == [("latency.uncalibrated", "warn", "wrist")]


def test_drift_is_a_warning(campaign):
    episode = scenes.add(campaign, 30, scenes.blob, seconds=20, drift_ppm=2000)
    assert ("latency.drift", "warn", "wrist") in said(latency.inspect(Subject.of(episode)))


def test_saving_changes_the_verdict_without_measuring_again(campaign, monkeypatch):
    episode = scenes.add(campaign, 120)
    assert said(gate.check(campaign)[0].findings) == [("latency.uncalibrated", "warn", "wrist")]
    save_calibration(campaign.root, saved(120, episode.id))
    monkeypatch.delattr(Meter, "camera")
    (report,) = gate.check(campaign)
    assert not said(report.findings)
    assert report.verdict != "fail"


def ahead_and_drifting(at_ns):
    return at_ns + 50_000_000 + (at_ns - s.START_NS) // 10_000


def test_saving_leaves_a_drifting_camera_on_the_clock_that_it_was_measured_on(campaign):
    episode = scenes.add(campaign, 80, seconds=8, stamp=ahead_and_drifting)
    measured_ms = measure(episode).cameras["wrist"].lag_ms
    save_calibration(campaign.root, saved(round(measured_ms), episode.id))
    for recording in (load_recording(episode), read_until(episode, ["camera"])):
        assert recording.tracks["wrist"].clock == "mapped"
    assert measure(episode).cameras["wrist"].lag_ms == pytest.approx(measured_ms, abs=0.1)


def test_a_trim_that_changes_a_cameras_clock_has_it_measured_again(campaign):
    episode = scenes.add(campaign, 80, seconds=8, stamp=ahead_and_drifting)
    gate.check(campaign)
    annotate(episode, Trim(end_ns=episode.timeline.start_ns + s.ns(1.5)), "rev1")
    assert load_recording(episode.again()).tracks["wrist"].clock == "stamp"
    assert gate.check(campaign)[0].findings == gate.check(campaign, use_cache=False)[0].findings

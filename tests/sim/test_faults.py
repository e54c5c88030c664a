from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from teleop_recorder.sim.faults import parse_faults


def samples(run, faults, stream):
    faulty = replace(run, truth=run.truth.model_copy(update={"faults": parse_faults(faults)}))
    return np.array([(each.shown_ns, each.stamp_ns) for each in faulty.samples(stream)]).T


def test_healthy_cameras_are_out_of_phase_but_for_the_stereo_pair(run):
    names = ("wrist", "head", "overhead_left", "overhead_right")
    wrist, head, left, right = (samples(run, "main.state:latency=9", name) for name in names)
    assert np.array_equal(*wrist)
    assert np.array_equal(left, right)
    assert not set(wrist[1]) & {*head[1], *left[1]}


@pytest.mark.parametrize("ms", [80, -35.5])
def test_latency_is_stamp_less_instant_shown(run, ms):
    shown, stamps = samples(run, f"wrist:latency={ms}", "wrist")
    assert set(stamps - shown) == {ms * 1e6}


def test_drift_grows_from_the_epoch(run):
    shown, stamps = samples(run, "head:drift=75", "head")
    assert stamps - shown == pytest.approx((shown - run.truth.epoch_ns) * 75e-6, abs=1)


def test_drops_take_their_share(run):
    kept = samples(run, "main.state:drop=0.2", "main.state").size
    assert kept / samples(run, "", "main.state").size == pytest.approx(0.8, abs=0.03)


def test_a_freeze_repeats_one_instant_in_each_episode(run):
    shown, stamps = samples(run, "WRIST:Freeze@2-3", "wrist")
    instants, counts = np.unique(shown[shown != stamps], return_counts=True)
    assert list(instants) == [each.presses[0].at_ns + 2 * 10**9 for each in run.truth.episodes]
    assert counts == pytest.approx([30, 30], abs=1)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("wrst:drop=0.1", "wrist"),
        ("wrist:lag=3", "unknown fault"),
        ("wrist:drop=10", "from 0 to 1"),
        ("wrist:latency", "milliseconds"),
        ("wrist:freeze", "window"),
        ("wrist:freeze@3-2", "forwards"),
        ("wrist", "should look like"),
    ],
)
def test_a_bad_fault_is_explained(text, says):
    with pytest.raises(TeleopError, match=says):
        parse_faults(text)


@given(st.lists(st.sampled_from(["head:", "drop", "freeze", "=", "@", "-", "1", ".5", ",", "e"])))
def test_any_text_is_parsed_or_refused(pieces):
    try:
        faults = parse_faults("".join(pieces))
    except TeleopError:
        return
    assert all(each.stream == "head" for each in faults)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import corpus
from teleop_recorder.align.latency.arms import arm_lag
from teleop_recorder.align.latency.measure import measure
from teleop_recorder.align.latency.motion import Curve
from teleop_recorder.align.latency.search import FLAT, OUTSIDE, REPEATS
from teleop_recorder.align.latency.stretches import STILL
from tests.latency import scenes
from tests.support.shared import needs_data


def curve(motion, lag_s=0.0, rate=50):
    times = np.arange(0, 7, 1 / rate)
    return Curve(times, np.array([motion(at - lag_s) for at in times]))


@settings(max_examples=15)
@given(st.integers(-400, 400), st.integers(0, 99), st.floats(0.01, 100), st.floats(-5, 5))
def test_any_lag_is_found_in_any_units(lag_ms, seed, scale, zero):
    motion = scenes.wander(seed)
    found = arm_lag(
        curve(lambda at: motion(at) * scale + zero, lag_ms / 1e3, 30), curve(motion), 0.5
    )
    assert abs(found.lag_ms - lag_ms) < min(found.uncertainty_ms, 1)


@pytest.mark.parametrize(
    ("state", "commands", "reason"),
    [
        (curve(scenes.still), curve(scenes.wander()), STILL),
        (curve(scenes.glide, 0.1), curve(scenes.glide), FLAT),
        (curve(scenes.swing(2.3), 0.1), curve(scenes.swing(2.3)), REPEATS),
        (curve(scenes.wander(), 0.8), curve(scenes.wander()), OUTSIDE),
        (curve(scenes.wander(1)), curve(scenes.wander(2)), "does not follow"),
    ],
)
def test_it_is_unknown_when_the_motion_cannot_tell(state, commands, reason):
    found = arm_lag(state, commands, 0.5)
    assert found.lag_ms is None
    assert reason in found.reason


@needs_data
def test_the_real_koch_follower_trails_by_three_frames(tmp_path):
    episodes = corpus.build(tmp_path / "campaign", ["koch"], range(5)).episodes()
    assert [round(measure(each).arms["main"].lag_ms * 0.03) for each in episodes] == [3] * 5

"""Loss, gaps, clocks and matching, on streams whose truth is known."""

import random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teleop_recorder.align.clocks import fit_clock
from teleop_recorder.align.matching import nearest
from teleop_recorder.capture.recorder.health import Monitor
from teleop_recorder.capture.recorder.history import TICK_NS
from teleop_recorder.capture.recorder.sequences import LossCounter
from teleop_recorder.capture.recorder.sync import Synchroniser
from teleop_recorder.config.streams import Stream

T0, MS, SECOND = 1_800_000_000 * 10**9, 10**6, 10**9


def stream(name, role="camera", **options):
    return Stream(name, f"/{name}", role, required=True, steady=True, matched=True, **options)


def periodic(rate, seconds=6, phase_ns=0, delay_ns=5 * MS, jitter_ns=0, seed=0):
    """The stamp and the receive time of each message."""
    noise = random.Random(seed)
    times = (T0 + phase_ns + round(n * SECOND / rate) for n in range(int(rate * seconds)))
    return [(stamp := t + noise.randint(0, jitter_ns), stamp + delay_ns) for t in times]


def play(streams, matcher=None):
    """Run the recorder's schedule over the messages. Gives monitors, faults and sets."""
    monitors = [Monitor(each) for each in streams]
    sync, faults, sets = matcher and Synchroniser(monitors, 30, matcher), [], []
    left = [list(reversed(messages)) for messages in streams.values()]
    last_ns = min(messages[-1][1] for messages in streams.values())
    for turn, now_ns in enumerate(range(T0, last_ns, TICK_NS)):
        for monitor, messages in zip(monitors, left, strict=True):
            due = []
            while messages and messages[-1][1] <= now_ns:
                due.append(messages.pop())
            if due:
                monitor.observe(now_ns, *map(list, zip(*due, strict=True)), 0)
        if sync and turn % 2 == 0:
            sets += [each.set for each in sync.step(now_ns)]
        for monitor in monitors:
            if turn % 20 == 0:
                monitor.review(now_ns)
            if turn % 5 == 0:
                faults += [(now_ns, each) for each in monitor.check(now_ns) + monitor.losses()]
    return monitors, faults, sets


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    others=st.lists(
        st.tuples(
            st.sampled_from([15, 22, 29.97, 30, 30.2, 60, 200]),
            st.integers(0, 33 * MS),
            st.integers(0, 120 * MS),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_free_running_streams_give_each_frame_its_nearest_stamps(matcher, others):
    streams = {stream("ref"): periodic(30, jitter_ns=2 * MS)}
    for n, (rate, phase_ns, delay_ns) in enumerate(others):
        streams[stream(f"s{n}")] = periodic(rate, 6, phase_ns, delay_ns, 2 * MS, n)
    _, faults, sets = play(streams, matcher)
    assert faults == []
    # Periods are learnt in the first second, before an episode can start.
    frames = [stamp for stamp, _ in streams[stream("ref")][35:-15]]
    sets = [each for each in sets if frames[0] <= each.stamp_ns <= frames[-1]]
    assert [each.stamp_ns for each in sets] == frames
    for source, messages in streams.items():
        stamps = np.array([stamp for stamp, _ in messages])
        best = stamps[np.abs(stamps - np.array(frames)[:, None]).argmin(axis=1)]
        assert [each.stamps[source.name] for each in sets] == best.tolist()
    assert all(each.skew_ns == np.ptp(list(each.stamps.values())) for each in sets)


def test_a_camera_whose_pixels_lag_is_matched_where_they_were_taken(matcher):
    late = [(stamp + 150 * MS, received + 150 * MS) for stamp, received in periodic(30)]
    streams = {stream("cam", latency_ns=150 * MS): late, stream("arm", "state"): periodic(600)}
    sets = play(streams, matcher)[2]
    assert len(sets) > 160
    assert {each.stamps["cam"] - each.stamps["arm"] for each in sets} == {150 * MS}


def test_no_set_is_made_up_while_a_stream_is_away(matcher):
    away = [m for m in periodic(30) if not T0 + 2 * SECOND < m[0] < T0 + 4 * SECOND]
    _, faults, sets = play({stream("ref"): periodic(30), stream("b"): away}, matcher)
    assert [each.kind for _, each in faults] == ["silent", "resumed", "gap"]
    assert faults[0][0] < T0 + 3 * SECOND
    assert faults[2][1].count == 59
    assert not [each for each in sets if 2.05 < (each.stamp_ns - T0) / SECOND < 3.95]
    assert sets[-1].stamp_ns > T0 + 5 * SECOND


@pytest.mark.parametrize("jumping", [["ref"], ["arm"], ["ref", "arm"]])
@pytest.mark.parametrize("jump_ns", [-3600 * SECOND, -400 * MS, 3600 * SECOND])
def test_matching_resumes_after_time_jumps(matcher, jumping, jump_ns):
    streams = {stream("ref"): periodic(30), stream("arm", "state"): periodic(300)}
    for source, messages in streams.items():
        if source.name in jumping:
            half = len(messages) // 2
            messages[half:] = [(stamp + jump_ns, received) for stamp, received in messages[half:]]
    _, faults, sets = play(streams, matcher)
    assert [(each.kind, each.stream) for _, each in faults] == [("time_jump", n) for n in jumping]
    assert len(sets) > 170
    shift_ns = jump_ns * (("ref" in jumping) - ("arm" in jumping))
    assert sets[-1].stamps["ref"] - sets[-1].stamps["arm"] == shift_ns


def test_with_no_camera_the_state_is_thinned_to_the_rigs_rate(matcher):
    sets = play({stream("arm", "state"): periodic(1000)}, matcher)[2]
    assert 175 <= len(sets) <= 181


@settings(max_examples=30)
@given(st.sets(st.integers(40, 160), max_size=8))
def test_frames_that_were_never_published_are_counted(dropped):
    messages = [m for n, m in enumerate(periodic(30, jitter_ns=3 * MS)) if n not in dropped]
    (monitor,), _, _ = play({stream("cam"): messages})
    assert monitor.missed == len(dropped)


def test_two_publishers_that_share_a_topic_are_healthy():
    both = periodic(100, delay_ns=20 * MS) + periodic(100, phase_ns=10_000, delay_ns=MS)
    assert play({stream("arm", "state"): sorted(both, key=lambda m: m[1])})[1] == []


def test_a_drift_of_75_ppm_is_measured_and_corrected():
    noise = random.Random(0)
    true = [stamp for stamp, _ in periodic(30, 60)]
    stamps = [t + round((t - T0) * 75e-6) for t in true]
    received = [t + 8 * MS + round(noise.expovariate(1 / MS)) for t in true]
    (monitor,), _, _ = play({stream("cam"): list(zip(stamps, received, strict=True))})
    assert monitor.drift_ppm() == pytest.approx(75, abs=15)
    assert np.abs(fit_clock(stamps, received).without_drift(stamps) - true).max() < 0.1 * MS


@given(st.lists(st.booleans(), min_size=2, max_size=80), st.integers(1, 9), st.integers(1, 10**6))
def test_sequence_numbers_count_what_is_lost(kept, size, first):
    numbers = [first + n for n, keep in enumerate([True, *kept, True]) if keep]
    counter = LossCounter()
    lost = sum(counter.add(numbers[at : at + size], 1) for at in range(0, len(numbers), size))
    assert lost == kept.count(False)


@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=80),
    st.lists(st.integers(0, 30), min_size=3, max_size=3),
)
def test_interleaved_publishers_lose_nothing(turns, counts):
    counter, lost = LossCounter(), 0
    for publisher in turns:
        counts[publisher] += 1
        lost += counter.add([counts[publisher]], 3)
    assert lost == 0


def test_a_restarted_publisher_is_no_loss_and_hides_none():
    counter = LossCounter()
    batches = [[4, 5], [1, 2, 3, 4], [5, 6, 7], [10]]
    assert [counter.add(batch, 1) for batch in batches] == [0, 0, 0, 2]


@given(st.lists(st.integers(0, 50), min_size=1), st.lists(st.integers(-9, 60)))
def test_nearest_agrees_with_brute_force(stamps, times):
    stamps.sort()
    assert [stamps[n] for n in nearest(stamps, times)] == [
        min(stamps, key=lambda s: abs(s - t)) for t in times
    ]

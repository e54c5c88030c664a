from hypothesis import given
from hypothesis import strategies as st

from teleop_recorder.capture.camera.timing import Playback, SenderClock, kernel_capture_ns

MS = 1_000_000
STEADY, WALL = 5_000_000 * MS, 1_800_000_000_000 * MS


def test_a_kernel_stamp_is_read_on_whichever_clock_it_is_from():
    assert kernel_capture_ns(STEADY - 40 * MS, STEADY, WALL) == STEADY - 40 * MS
    assert kernel_capture_ns(WALL - 40 * MS, STEADY, WALL) == STEADY - 40 * MS
    for useless in (0, None, STEADY + 500 * MS):
        assert kernel_capture_ns(useless, STEADY, WALL) == STEADY


@given(st.lists(st.integers(0, 3000 * MS), max_size=200))
def test_network_jitter_does_not_reach_the_stamps(jitters):
    clock = SenderClock()
    for number, jitter in enumerate([0, *jitters]):
        sent = number * 33 * MS
        assert clock.capture_ns(sent, STEADY + sent + jitter) == STEADY + sent


@given(st.lists(st.tuples(st.integers(0, 10**11), st.integers(1, 10**9)), max_size=100))
def test_stamps_rise_and_never_follow_arrival_whatever_the_sender_says(frames):
    clock, arrival, last = SenderClock(), STEADY, 0
    for pts, wait in frames:
        arrival += wait
        stamp = clock.capture_ns(pts, arrival)
        assert last < stamp <= arrival
        last = stamp


def test_a_slow_sender_clock_is_followed():
    clock = SenderClock()
    for second in range(3600):
        arrival = STEADY + second * 1000 * MS
        assert arrival - clock.capture_ns(second * 999_925_000, arrival) < MS


def test_a_file_keeps_its_spacing_across_loops_and_resumes_after_a_stall():
    playback = Playback()
    due = [playback.due_ns(pts * MS, 20 * MS, 0) // MS for pts in (100, 120, 170, 100, 120)]
    assert due == [0, 20, 70, 90, 110]
    assert playback.due_ns(170 * MS, 20 * MS, 9000 * MS) == 9000 * MS

import errno

import pytest

from teleop_recorder.campaign import recovery
from tests.support.takes import Driver, make_campaign, turns_in


@pytest.fixture
def campaign(tmp_path):
    return make_campaign(tmp_path)


@pytest.fixture
def driver(campaign, writer):
    driver = Driver(campaign, writer)
    driver.turn(100)
    return driver


def covers(turns, first, last):
    return (
        turns == list(range(turns[0], turns[-1] + 1))
        and first - 4 <= turns[0] <= first
        and last <= turns[-1] <= last + 4
    )


def test_the_pre_roll_counts_from_a_press_that_was_known_a_second_later(campaign, driver):
    driver.mark("a", 0, "start", ago_ns=10**9)
    driver.turn(40)
    driver.mark("a", 1, "end", outcome="success")
    driver.turn(40)
    assert not driver.takes.open
    driver.close()
    assert covers(turns_in(campaign.episode("a")), 60, 160)


def test_the_post_roll_waits_for_streams_that_arrive_late(campaign, driver):
    driver.mark("a", 0, "start")
    driver.mark("a", 1, "end", outcome="success")
    driver.turn(80, lag_ns=1_500_000_000)
    driver.close()
    assert covers(turns_in(campaign.episode("a")), 80, 150)


def test_bags_overlap_and_repeated_marks_are_stored_once(campaign, driver):
    marks = [driver.mark("a", 0, "start"), driver.mark("a", 1, "end", outcome="success")]
    driver.turn(10)
    marks += [driver.mark("b", 0, "start"), driver.mark("b", 1, "end", outcome="success")]
    for _ in range(2):
        driver.takes.add_marks(marks, driver.now_ns)
        driver.turn(40)
    driver.takes.add_marks(marks, driver.now_ns)
    driver.close()
    first, second = campaign.episodes()
    assert first.marks + second.marks == marks
    assert covers(turns_in(first), 80, 120)
    assert covers(turns_in(second), 90, 130)


def test_a_recorder_that_starts_after_the_start_mark_says_so(campaign, writer):
    driver = Driver(campaign, writer)
    start = driver.mark("a", 0, "start", ago_ns=3 * 10**9)
    driver.turn(5)
    driver.close()
    timeline = campaign.episode("a").timeline
    assert (timeline.start_ns, timeline.faults[0].kind) == (start.stamp_ns, "late_start")


def test_a_failed_write_ends_the_episode_and_not_the_recorder(campaign, writer):
    class Failing(writer):
        def flush(self):
            super().flush()
            if driver.turns == 110:
                raise OSError(errno.EIO, "Input/output error")

    driver = Driver(campaign, Failing)
    driver.turn(100)
    driver.mark("a", 0, "start")
    driver.turn(20)
    assert driver.takes.newest[-1].kind == "cut"
    assert "Input/output error" in driver.takes.failure
    driver.mark("b", 0, "start")
    driver.turn(5)
    driver.close()
    list(recovery.recover(campaign))
    assert [episode.timeline.outcome for episode in campaign.episodes()] == ["interrupted"] * 2
    assert turns_in(campaign.episode("a"))[-1] == 110

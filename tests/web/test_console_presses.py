"""A page's buttons, with every time given."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.messages import Notice, Request, Status
from teleop_recorder.web.console.presses import MAX_DOWN, PageClock, Presses

MS = 1_000_000
AHEAD = 777_000 * MS
"""Of our clock, against the page's."""


class Page:
    def __init__(self, state="recording", **facts):
        self.status, self.sent = Status(state=state, prompt="", episode="a", **facts), []
        self.presses = Presses(lambda: self.status, self.sent.append)
        self.presses.clock.learn(AHEAD - MS, 0, AHEAD + MS)

    def say(self, binding, change, at_ms, late_ms=0):
        self.presses.feed("key", binding, change, at_ms * MS, AHEAD + (at_ms + late_ms) * MS)

    def press(self, binding, for_ms, late_ms=0, end="up"):
        for at_ms in range(0, for_ms, 50):
            self.say(binding, "down", at_ms, late_ms)
        self.say(binding, end, for_ms, late_ms)
        self.presses.tick(AHEAD + (for_ms + late_ms + 30) * MS)

    @property
    def requests(self):
        return [(m.action, m.age_ns // MS) for m in self.sent if isinstance(m, Request)]

    @property
    def sounds(self):
        return [message.sound for message in self.sent if isinstance(message, Notice)]


def test_a_tap_is_timed_at_its_press_however_slow_the_network():
    page = Page()
    page.press("fail", 200, late_ms=400)
    assert page.requests == [("fail", 630)]


@pytest.mark.parametrize(
    ("state", "binding", "action"),
    [("recording", "fail", "abort"), ("recording", "undo", "discard"), ("ready", "fail", "stop")],
)
def test_a_hold_acts_once_after_a_second_and_is_no_tap(state, binding, action):
    page = Page(state)
    page.press(binding, 3000)
    assert (page.requests, page.sounds) == ([(action, 1000)], ["hold"])


def test_holding_advance_skips_only_where_the_status_says_so():
    plain, optional = Page(), Page(buttons={"advance": ("wipe", "skip wipe")})
    plain.press("advance", 1500)
    optional.press("advance", 1500)
    assert (plain.requests, optional.requests) == ([("advance", 0)], [("skip", 1000)])


def test_no_more_buttons_are_down_than_hands_and_feet_can_hold():
    page = Page()
    for number in range(MAX_DOWN + 1):
        page.presses.feed(f"key {number}", "fail", "down", 0, AHEAD)
    assert page.sounds == ["refused"]
    page.say("stop", "down", 0)
    assert page.requests == [("stop", 0)]


def test_a_lost_or_frozen_page_does_nothing():
    page = Page()
    page.press("fail", 900, end="lost")
    page.say("undo", "down", 2000)
    page.presses.tick(AHEAD + 60_000 * MS)
    assert page.sent == []


def test_a_late_press_is_refused_once_but_a_late_stop_is_obeyed():
    page = Page()
    page.say("fail", "down", 0, late_ms=2500)
    page.say("fail", "down", 2450, late_ms=50)
    page.say("fail", "up", 2600)
    page.presses.tick(AHEAD + 9000 * MS)
    assert (page.requests, page.sounds) == ([], ["refused"])
    page.status = None
    page.say("stop", "pulse", 3000, late_ms=60_000)
    assert [action for action, _ in page.requests] == ["stop"]


def test_a_press_does_not_land_on_another_episode():
    page = Page()
    page.say("undo", "down", 0)
    page.status = page.status.model_copy(update={"episode": "b"})
    page.say("undo", "up", 100)
    page.presses.tick(AHEAD + 200 * MS)
    assert (page.requests, page.sounds) == ([], ["refused"])


def test_a_stalled_round_trip_does_not_move_the_clock():
    clock = PageClock()
    clock.learn(100, 1, 102)
    clock.learn(200, 101, 5000)
    assert clock.ours(500, 10_000) == 600


@given(st.lists(st.tuples(st.sampled_from(["down", "up", "lost"]), st.integers(1, 1500))))
def test_no_press_acts_twice(steps):
    page, at_ms, presses, down = Page(), 0, 0, False
    for change, wait_ms in steps:
        at_ms += wait_ms
        presses, down = presses + (change == "down" and not down), change == "down"
        page.presses.tick(AHEAD + at_ms * MS)
        page.say("fail", change, at_ms)
    assert len(page.requests) <= presses

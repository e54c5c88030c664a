from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from segment_marker.gestures import Edge, Moment, Recogniser
from segment_marker.inputs.levels import Levels

MS = 10**6


def moment(ms):
    return Moment(ms * MS, ms * MS, ms * MS)


def recognise(binding, changes, state="recording", timers=True, **flags):
    seen = []
    recogniser = Recogniser(lambda: (state, None), seen.append)
    for ms, change in changes:
        if timers:
            recogniser.tick(ms * MS)
        recogniser.feed(Edge("pedal", "A", binding, change, moment(ms), **flags))
    recogniser.tick(10**15)
    return [(each.action, each.at.ros_ns // MS) for each in seen]


BOUNCES = st.lists(st.integers(1, 5), max_size=2)


@given(
    st.lists(
        st.tuples(st.integers(31, 3000), st.integers(40, 950) | st.integers(1000, 3000), BOUNCES),
        max_size=8,
    ),
    st.sampled_from([("advance", "advance"), ("fail", "abort"), ("undo", "discard")]),
    st.booleans(),
)
def test_each_bouncing_press_is_one_tap_or_one_hold_at_its_first_edge(presses, meaning, timers):
    changes, expected, now = [], [], 0
    for rest, length, bounces in presses:
        now += rest
        expected.append((meaning[length >= 1000], now))
        for edge, other, at in (("down", "up", now), ("up", "down", now + length)):
            changes.append((at, edge))
            for gap in bounces:
                changes += [(at + gap, other), (at + 2 * gap, edge)]
                at += 2 * gap
        now = at
    assert recognise(meaning[0], changes, timers=timers) == expected


def test_a_button_with_no_hold_acts_before_its_release():
    assert recognise("advance", [(0, "down")], streamed=True) == [("advance", 0)]


def test_a_lost_button_is_neither_tap_nor_hold_but_ends_an_intervention():
    assert recognise("fail", [(0, "down"), (500, "lost")]) == []
    lost = recognise("intervene", [(0, "down"), (9, "lost")])
    assert lost == [("intervene", 0), ("dropped", 9), ("release", 9)]


def test_a_stream_that_stops_never_completes_a_hold():
    assert recognise("advance", [(0, "down"), (900, "down")], "waiting", streamed=True) == []
    held = [(0, "down"), (1000, "down")]
    assert recognise("advance", held, "waiting", streamed=True) == [("engage", 0)]


def test_a_publisher_of_changes_engages_only_by_its_own_word():
    def held(*changes, binding="advance"):
        found = recognise(binding, [(0, "down"), *changes], "waiting", remote=True)
        return [action for action, _ in found if action != "tone"]

    assert held((1300, "up")) == held((1300, "down")) == ["engage"]
    assert held() == held((20_000, "lost")) == []
    assert held((9000, "up")) == ["doubted"]
    assert held((200, "up")) == ["advance"]
    assert held(binding="fail") == ["stop"]


def test_a_publisher_that_replaces_a_dead_one_does_not_complete_its_hold():
    seen, levels = [], Levels("joy", {"data": "advance"})
    recogniser = Recogniser(lambda: ("waiting", None), seen.append)

    def send(ms, down):
        recogniser.tick(ms * MS)
        message = SimpleNamespace(data=down, get_fields_and_field_types=lambda: ["data"])
        for edge in levels.read(message, moment(ms), False, False):
            recogniser.feed(edge)

    send(0, False)
    send(100, True)
    levels.expect_newcomer()
    for ms, down in ((2500, False), (3000, True), (4500, False), (5000, False)):
        send(ms, down)
    # Each hold sounds once, after its second.
    assert [each.action for each in seen if not each.held] == ["doubted", "engage"]
    assert [each.at.ros_ns // MS for each in seen if each.held] == [100, 3000]


def test_a_button_down_from_the_start_can_tap_and_stop_but_never_engage():
    def first(binding, ms):
        found = recognise(binding, [(0, "down"), (ms, "up")], "ready", doubtful=True)
        return [action for action, _ in found]

    assert first("advance", 100) == ["advance"]
    assert first("advance", 2000) == first("engage", 100) == first("solo", 2000) == ["doubted"]
    assert first("undo", 2000) == []
    assert first("stop", 100) == first("fail", 2000) == ["stop"]

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.inputs.keys import KeyReader
from segment_marker.inputs.settings import Input
from tests.operator.test_gestures import MS, moment


def typed(*chunks):
    reader, out = KeyReader(Input(type="keyboard").buttons), []
    for ms, text in chunks:
        out += reader.feed(text.encode(), moment(ms))
    return [(each.kind, each.value, each.at.ros_ns // MS) for each in out + reader.tick(10**15)]


def test_keys_keep_the_time_at_which_they_were_read():
    found = typed((0, " "), (300, " "), (400, "f"))
    assert found == [("press", "advance", 0), ("press", "advance", 300), ("press", "fail", 400)]


@pytest.mark.parametrize(("delay", "period"), [(250, 30), (660, 40), (500, 90)])
def test_autorepeat_is_one_press_and_then_a_hold(delay, period):
    repeats = [(ms, "b") for ms in range(delay, 3000, period)]
    assert typed((0, "b"), *repeats) == [("press", "fail", 0), ("hold", "fail", 0)]


@pytest.mark.parametrize(
    "chunks",
    [
        [(0, "\x1b[D")],
        [(0, "\x1b"), (300, "["), (600, "D")],
        [(0, "\x1bOS")],
        [(0, "\x1bE")],
        [(0, "Echo a b c; ls\n")],
        [(0, "E"), (2, "a"), (4, "f")],
        [(0, "\x1b[200~"), (100, "E"), (200, "s"), (300, "\x1b[201~")],
    ],
)
def test_escape_sequences_and_pastes_do_nothing(chunks):
    assert typed(*chunks) == []


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("aE ft[O"), min_size=2))
def test_no_burst_marks_or_engages(text):
    assert {value for _, value, _ in typed((0, text))} <= {"stop"}


@pytest.mark.parametrize("before", ["", "t", "\x1b"])
def test_stop_is_at_once(before):
    reader = KeyReader(Input(type="keyboard").buttons)
    reader.feed(before.encode(), moment(0))
    key = b"\x13" if before == "t" else b"s"
    assert [each.value for each in reader.feed(key, moment(100))] == ["stop"]


def test_an_interjection_is_text_and_is_timed_from_its_first_key():
    assert typed((0, "t"), (200, "s"), (300, "o, Easy \x1b[Dé!\x7f"), (900, "\n")) == [
        ("text", "so, Easy é", 0)
    ]
    assert typed((0, "t"), (200, "no"), (300, "\x1b"), (900, "f")) == [("press", "fail", 900)]


@pytest.mark.parametrize("first", [[(0, "tn")], [(0, "t"), (3, "n")]])
def test_an_interjection_whose_first_keys_arrive_together_is_still_text(first):
    rest = [(200 + 180 * number, key) for number, key in enumerate("o, a cup\n")]
    assert typed(*first, *rest) == [("text", "no, a cup", 0)]

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from segment_marker.marks import Mark
from teleop_recorder.align.rows import AlignmentError, align_episode
from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.edits import parse_edit
from teleop_recorder.quality.finding import verdict_of
from tests.quality import good
from tests.quality.good import during, findings, kind, only, seconds
from tests.support import synthetic as s
from tests.support.synthetic import START_NS, camera, joints, ns, poses


@pytest.fixture
def add(tmp_path):
    campaign = good.new_campaign(tmp_path / "campaign")
    return lambda streams=None, **options: good.add(campaign, streams=streams, **options)


def losing(source, share, first=-9, last=99):
    luck = random.Random(1)

    def make(number, at, stamp_ns):
        lost = first <= at < last and number % 3 and luck.random() < share * 1.5
        return None if lost else source.make(number, at, stamp_ns)

    return source.but(make=make)


def jittery(source, spread_s):
    luck = random.Random(2)
    return source.but(stamp=lambda at: at - ns(luck.uniform(0, spread_s)))


def recorder_says(episode, at, fault, stream, count=None):
    said = {"fault": fault, "stream": stream, "count": count, "text": f"{stream}: {fault}"}
    own = {"episode": episode.id, "by": "recorder", "seq": 0, "kind": "fault"}
    episode.add_marks([Mark(stamp_ns=START_NS + ns(at), **own, **said)])


@pytest.mark.parametrize(
    "streams",
    [
        {},
        {"head": jittery(camera(phase=0.013, delay=0.06), 0.012)},
        {"head": camera(drop=[(2, 2.03)])},
        {"head": camera(drop=[(-0.45, -0.1), (4.1, 4.45)])},
        {"head": camera(stamp=during(-0.5, -0.2, lambda at: at + ns(5)))},
        {"main.state": joints(stamp=lambda _: 0, delay=lambda at: 0.02 - at % 0.02)},
        {"main.action": joints(rate=50, drop=[(0.5, 3)])},
        {"main.action": joints(rate=50, stamp=during(1, 3, lambda _: START_NS + ns(1)))},
    ],
    ids=[
        "plain",
        "jitter",
        "one-frame",
        "rolls",
        "pre-roll-jump",
        "bursts",
        "held-command",
        "resent-command",
    ],
)
def test_what_is_normal_is_not_reported(add, streams):
    assert [each for each in findings(add(streams)) if each.check != "timing.clock"] == []


@pytest.mark.parametrize(("length", "severity"), [(0.12, "warn"), (0.5, "fail")])
@pytest.mark.parametrize(("stream", "source"), [("head", camera), ("main.state", joints)])
def test_a_gap_is_bounded_and_measured(add, stream, source, length, severity):
    episode = add({stream: source(drop=[(2, 2 + length)])})
    found = only(episode)
    assert kind(found) == ("timing.gap", severity, stream)
    assert seconds(found, episode) == approx((2, 2 + length), abs=0.04)
    assert found.value == approx(length * 1000, abs=50)


def test_every_gap_is_found_though_alignment_stops_at_the_first(add):
    episode = add({"wrist": camera(drop=[(1, 1.4)]), "top": camera(drop=[(3, 9)])})
    first, second = findings(episode)
    assert (first.stream, second.stream) == ("wrist", "top")
    assert "does not come back" in second.message


def test_a_gap_that_is_trimmed_off_passes(add):
    episode = add({"head": camera(drop=[(3.3, 3.9)])})
    annotate(episode, parse_edit({"kind": "trim", "end_ns": START_NS + ns(3.2)}), "op1")
    assert findings(episode) == ()


def test_streams_that_the_rows_do_without_only_warn(add):
    rig = good.rig_with(extra={"required": False}) | {"sensors": {"force": "/wrench"}}
    episode = add({"extra": camera(drop=[(1, 2)]), "force": None}, rig=rig)
    expected = [("timing.gap", "warn", "extra"), ("timing.absent", "warn", "force")]
    assert list(map(kind, findings(episode))) == expected


def test_a_required_stream_with_no_messages_fails_once(add):
    assert kind(only(add({"main.state": None}))) == ("timing.absent", "fail", "main.state")


def test_scattered_loss_is_one_finding(add):
    found = only(add({"head": losing(camera(), 0.15)}, seconds=10))
    assert kind(found) == ("timing.loss", "warn", "head")
    assert found.value == approx(0.15, abs=0.05)


def test_a_spell_of_loss_is_bounded(add):
    episode = add({"main.state": losing(joints(), 0.4, 2, 3)}, seconds=6)
    assert seconds(only(episode), episode) == approx((2, 3), abs=0.1)


@pytest.mark.parametrize("rate", [22, 10])
def test_a_slow_camera_warns(add, rate):
    found = only(add({"wrist": camera(rate=rate)}))
    assert kind(found) == ("timing.rate", "warn", "wrist")
    assert found.value == approx(rate)


def test_a_stated_rate_is_what_counts(add):
    assert findings(add({"head": camera(rate=15)}, rig=good.rig_with(head={"rate": 15}))) == ()
    found = only(add({"head": camera(rate=10)}, rig=good.rig_with(head={"rate": 30})))
    assert kind(found) == ("timing.rate", "warn", "head")


@pytest.mark.parametrize(("length", "severity"), [(0.11, "warn"), (0.6, "fail")])
def test_stamps_that_stand_still(add, length, severity):
    episode = add({"head": camera(stamp=during(2, 2 + length, lambda _: START_NS + ns(2)))})
    found = only(episode)
    assert kind(found) == ("timing.repeats", severity, "head")
    assert seconds(found, episode) == approx((2, 2 + length), abs=0.05)


@pytest.mark.parametrize(("step", "severity"), [(0.035, "warn"), (0.6, "fail")])
def test_stamps_that_go_back(add, step, severity):
    episode = add({"main.state": joints(stamp=during(2, 9, lambda at: at - ns(step)))})
    found = only(episode)
    assert kind(found) == ("timing.backwards", severity, "main.state")
    assert seconds(found, episode) == approx((2, 2), abs=0.06)


def test_stamps_that_jump_forward(add):
    found = only(add({"head": camera(stamp=during(2, 9, lambda at: at + ns(0.5)))}))
    assert kind(found) == ("timing.gap", "fail", "head")
    assert "jump forward" in found.message


@pytest.mark.parametrize("stamp", [lambda _: 0, lambda at: at - START_NS + ns(500)])
def test_a_clock_that_alignment_maps_only_warns(add, stamp):
    assert kind(only(add({"head": camera(stamp=stamp)}))) == ("timing.clock", "warn", "head")


@pytest.mark.parametrize(("stream", "ppm"), [("head", 75), ("head", -5000), ("main.state", 3000)])
def test_drift_is_measured(add, stream, ppm):
    source = camera if stream == "head" else joints
    drifting = source(stamp=lambda at: at + round((at - START_NS) * ppm / 1e6))
    found = only(add({stream: drifting}, seconds=6))
    assert kind(found) == ("timing.drift", "warn", stream)
    assert found.value == approx(ppm, rel=0.02)


@pytest.mark.parametrize(
    ("shift", "check", "severity"),
    [
        (0.05, "skew", "warn"),
        (0.2, "skew", "fail"),
        (-0.2, "delay", "warn"),
        (-0.7, "delay", "fail"),
    ],
)
def test_a_stream_on_a_clock_that_is_a_little_out(add, shift, check, severity):
    source = camera(stamp=lambda at: at + ns(shift), phase=-min(shift, 0) / 2)
    found = only(add({"head": source}))
    assert kind(found) == (f"timing.{check}", severity, "head")
    assert found.value == approx(abs(shift) * 1000, abs=3)


def test_a_stated_latency_is_no_skew(add):
    late = camera(stamp=lambda at: at + ns(0.2))
    assert findings(add({"head": late}, rig=good.rig_with(head={"latency_ms": 200}))) == ()


def test_streams_that_share_a_clock_that_is_out_do_not_fail(add):
    sources = s.default_sources(s.Rig.model_validate(good.RIG))
    ahead = {name: each.but(stamp=lambda at: at + ns(0.3)) for name, each in sources.items()}
    assert verdict_of(findings(add(ahead))) == "warn"


def test_a_stereo_pair_must_be_in_step(add):
    rig = good.rig_with(right={"stereo_with": "top"})
    assert findings(add({"top": camera(drop=[(2, 2.03)])}, rig=rig)) == ()
    found = only(add({"right": camera(phase=0.012)}, rig=rig))
    assert kind(found) == ("timing.stereo", "warn", "right")
    assert found.value == approx(12)


def test_commands_that_begin_late(add):
    episode = add(
        {"main.action": joints(rate=50, drop=[(-1, 1.5)]), "top": camera(drop=[(0.2, 1)])}
    )
    found = only(episode)
    assert kind(found) == ("timing.partial", "warn", "main.action")
    assert seconds(found, episode) == approx((0, 1.5), abs=0.05)


def test_the_recorder_tells_of_lost_commands(add):
    recorder_says(episode := add(), 2.5, "lost", "main.action", 7)
    found = only(episode)
    assert kind(found) == ("timing.loss", "warn", "main.action")
    assert "7 of its messages lost in transport" in found.message


def test_the_recorder_tells_where_a_gap_came_from(add):
    recorder_says(episode := add({"head": camera(drop=[(2, 2.3)])}), 2.9, "lost", "head", 9)
    assert "9 lost in transport" in only(episode).message


def test_many_gaps_are_few_findings(add):
    episode = add({"head": camera(drop=[(n, n + 0.3) for n in range(12)])}, seconds=12)
    found = findings(episode)
    assert len(found) == 5
    assert any("7 more" in each.message for each in found)


def test_a_refusal_that_no_check_explains_is_given_as_it_is(add):
    found = only(add({"main.state": joints(("shoulder", "elbow"))}))
    assert kind(found) == ("rows.refused", "fail", "main.state")
    assert "gripper" in found.message


@settings(max_examples=25)
@given(
    st.sampled_from(["wrist", "head", "main.state"]),
    st.floats(-0.5, 2.4),
    st.floats(0, 0.6),
    st.sampled_from([None, -1.5, -0.15, -0.05, 0.08, 0.4]),
)
def test_what_alignment_refuses_fails(tmp_path_factory, stream, at, length, step):
    source = joints if "." in stream else camera
    shifted = during(at, at + length, lambda true_ns: true_ns + ns(step or 0))
    faulty = source(stamp=shifted) if step else source(drop=[(at, at + length)])
    campaign = good.new_campaign(tmp_path_factory.mktemp("any") / "campaign")
    episode = good.add(campaign, seconds=2, streams={stream: faulty})
    found = findings(episode)
    assert {each.stream for each in found} <= {stream}
    try:
        align_episode(episode)
    except AlignmentError:
        assert verdict_of(found) == "fail"
    else:
        assert verdict_of(found) != "fail" or step


@pytest.mark.parametrize(("pose", "checks"), [("/pose", ["timing.delay"]), ("tf:tool", [])])
def test_a_pose_that_is_looked_up_may_come_late(tmp_path, pose, checks):
    rig = good.RIG | {"arms": {"main": good.RIG["arms"]["main"] | {"pose": pose}}}
    streams = {"main.pose": poses(delay=0.2)}
    episode = good.add(good.new_campaign(tmp_path / "posed"), rig=rig, streams=streams)
    assert [each.check for each in good.findings(episode) if "timing" in each.check] == checks

import shutil
from dataclasses import replace

import pytest
from numpy.testing import assert_allclose

from segment_marker.marks import Mark
from teleop_recorder import open_campaign
from teleop_recorder.align.rows import align_episode
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.episode import MARKS
from teleop_recorder.campaign.importing import writing
from tests.importing.bags import messages_of, rig_bursts, snapshot, write_mcap, write_sqlite
from tests.support import synthetic as s

FIRST, SECOND = "20270115-080002-000-aaaaaaaa", "20270115-080003-500-bbbbbbbb"


@pytest.fixture
def marks(campaign):
    def make(name, at, seconds=1, start_ns=s.START_NS, **options):
        script = campaign.protocol.script("cube_to_bowl", {"object": "red cube"})
        return s.make_marks(name, script, start_ns + s.ns(at), seconds, **options)

    return make


def logged(marks, channel=MARKS, delay=0.05):
    return [s.json_burst(channel, mark, mark.log_ns + s.ns(delay)) for mark in marks]


def once(topic, type_name, payload, at):
    channel = Channel(topic, type_name, definition=("ros2msg", "uint8 x"))
    return Burst.of(channel, payload, s.START_NS + s.ns(at))


@pytest.mark.parametrize("order", ["time", "topic"])
def test_a_long_bag_is_cut_into_its_episodes(bring, campaign, marks, tmp_path, monkeypatch, order):
    said = marks(FIRST, 2, marks=[(0.5, "failure")], outcome="failure") + marks(SECOND, 3.5)
    late = {"kind": "cause", "target": 2, "cause": "slip", "stamp_ns": s.START_NS + s.ns(7)}
    bursts = rig_bursts(7, {"main.action": s.joints(drop=[(0.005, 9)])})
    bursts += logged([*said, Mark(episode=FIRST, seq=9, **late)])
    statics = [(b"\0\1\0\0a", -0.5), (b"\0\1\0\0b", -0.4), (b"\0\1\0\0a", 0.3)]
    bursts += [once("/tf_static", "tf2_msgs/msg/TFMessage", *each) for each in statics]
    bursts += [once("/wrist/camera_info", "sensor_msgs/msg/CameraInfo", bytes(40), -0.5)]
    bursts.sort(key=lambda each: each.received_ns if order == "time" else each.channel.topic)
    if order == "topic":
        monkeypatch.setattr(writing, "_MOST_OPEN", 1)
    result = bring(bag := write_mcap(tmp_path / "long.mcap", bursts))
    assert result.code == 0 and "'red cube' is kept" in result.err
    first, second = campaign.episodes()
    assert (first.id, second.id) == (FIRST, SECOND)
    assert (first.timeline.outcome, second.timeline.outcome) == ("failure", "success")
    assert [each.cause for each in first.timeline.failures] == ["slip"]
    for episode, at in ((first, 2), (second, 3.5)):
        assert episode.header.marked and episode.header.conditions == {"object": "red cube"}
        frames = messages_of(episode.folder, "/wrist/image_raw/compressed")
        assert (frames[0][0], len(frames)) == (s.START_NS + s.ns(at - 1 + 0.002), 90)
        assert sorted(m[1][4:] for m in messages_of(episode.folder, "/tf_static")) == [b"a", b"b"]
        assert len(messages_of(episode.folder, "/wrist/camera_info")) == 1
    Annotator(second, "r1").trim(start=0.2)
    before = snapshot(campaign.root)
    assert bring(bag).code == 0 and snapshot(campaign.root) == before


def test_the_command_in_force_is_carried_in(bring, campaign, marks, tmp_path):
    bursts = rig_bursts(5, {"main.action": s.joints(drop=[(0.005, 9)])}) + logged(marks(FIRST, 3))
    bring(write_sqlite(tmp_path / "long", bursts))
    rows = align_episode(campaign.episodes()[0])
    assert_allclose(rows.action.values, s.position([0] * 30), atol=1e-9)


def test_episodes_that_the_bag_holds_in_part(bring, campaign, marks, tmp_path):
    latched = [s.json_burst(MARKS, mark, s.START_NS) for mark in marks("earlier", -60)]
    said = marks("b", 1)[:-1] + marks("a", 3)[:-1]
    bag = s.write_bag(tmp_path / "long", rig_bursts(4) + latched + logged(said))
    assert "episode earlier" in bring(bag).err
    timelines = [episode.timeline for episode in campaign.episodes()]
    assert [each.outcome for each in timelines] == ["interrupted"] * 2
    assert [each.end_reason for each in timelines] == ["another episode began", "the bag ends here"]
    assert all(mark.episode == each.id for each in campaign.episodes() for mark in each.marks)


def test_a_discard_in_the_next_bag_reaches_its_episode(bring, campaign, marks, tmp_path):
    discard = Mark(episode=FIRST, seq=9, kind="discard", stamp_ns=s.START_NS + s.ns(3))
    bring(s.write_bag(tmp_path / "a", rig_bursts(2) + logged(marks(FIRST, 1))))
    result = bring(s.write_bag(tmp_path / "b", rig_bursts(0) + logged([discard])))
    assert [each["result"] for each in result.json["episodes"]] == ["updated"]
    assert campaign.episode(FIRST).timeline.outcome == "discarded"


@pytest.mark.parametrize("offset", [-30, 30])
def test_namespaced_marks_on_another_clock(bring, campaign, marks, tmp_path, offset):
    said = logged(marks(FIRST, 1 + offset), replace(MARKS, topic="/left/teleop/markers"), -offset)
    assert "moved onto it" in bring(s.write_bag(tmp_path / "long", rig_bursts(3) + said)).err
    assert campaign.episodes()[0].timeline.start_ns == s.START_NS + s.ns(1)


def test_marks_on_simulation_time(bring, campaign, marks, tmp_path):
    def stamp(true_ns):
        return (true_ns - s.START_NS) // 2 + s.ns(100)

    streams = {name: s.camera(stamp=stamp) for name in ("wrist", "head")}
    streams |= {name: s.joints(stamp=stamp) for name in ("main.state", "main.action")}
    said = [
        s.json_burst(MARKS, m.model_copy(update={"stamp_ns": stamp(m.stamp_ns)}), m.stamp_ns)
        for m in marks(FIRST, 2, 2)
    ]
    bring(s.write_bag(tmp_path / "long", rig_bursts(6, streams) + said))
    rows = align_episode(campaign.episodes()[0])
    assert len(rows) == 30
    assert_allclose(rows.state.values[0], s.position(2), atol=1e-6)


def test_an_episode_that_was_held_out_stays_out_of_training(bring, teleop, campaign, tmp_path):
    home = s.make_campaign(tmp_path / "home", s.PROTOCOL | {"eval": {"share": 0.999}})
    held = s.add_episode(home, seconds=0.3)
    assert teleop("export", home.root, tmp_path / "eval", "--split", "eval", "--no-gate").code == 0
    bring(held.folder)
    chosen = teleop("export", campaign.root, "--dry-run", "--no-gate", "--json").json
    assert [(each["id"], each["kind"]) for each in chosen["left_out"]] == [(held.id, "split")]
    data = open_campaign(campaign.root)
    assert [len(list(data.episodes(split=each))) for each in ("eval", "any")] == [1, 1]
    assert not list(data)


def test_our_own_episode_keeps_its_facts(bring, campaign, tmp_path):
    home = s.make_campaign(tmp_path / "home")
    own = s.add_episode(home, operator="op2", marks=[(1, "failure", {"cause": "slip"})])
    own.add_marks([Mark(episode=own.id, seq=20, kind="discard", stamp_ns=s.START_NS)])
    assert f"teleop consent grant {campaign.root} op2" in bring(own.folder).err
    assert not campaign.episodes()
    consent.grant(campaign, "op2")
    assert "operator 'op2' is kept" in bring(own.folder).err
    (copy,) = campaign.episodes()
    assert (copy.header, copy.summary()) == (own.header, home.episode(own.id).summary())
    assert copy.annotations_file.read_bytes() == own.annotations_file.read_bytes() != b""

    own.add_marks([Mark(episode=own.id, seq=21, kind="restore", stamp_ns=s.START_NS)])
    results = [bring(own.folder).json["episodes"][0] for _ in range(2)]
    assert [each["result"] for each in results] == ["updated", "present"]
    assert results[0]["outcome"] == "success"

    shutil.rmtree(own.folder)
    other = s.add_episode(home, operator="op2", seconds=1)
    assert "with other content" in bring(other.folder).err

import json
import shutil
from pathlib import Path

import pytest
import yaml
import zstandard
from mcap.writer import CompressionType, IndexType, Writer
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from teleop_recorder.align.rows import align_episode
from teleop_recorder.bags.foreign.bag import open_bag
from teleop_recorder.campaign.episode import MARKS
from teleop_recorder.cli.main import app
from teleop_recorder.config.rig import Rig
from tests.support import synthetic as s

SHARED = Path(__file__).parents[3] / "shared/data/bags"
shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


@pytest.fixture
def campaign(tmp_path):
    return s.make_campaign(tmp_path / "campaign")


def run_import(campaign, bag, rig=s.RIG, operator="op1"):
    (rig_file := campaign.root / "rig.yaml").write_text(yaml.safe_dump(rig, sort_keys=False))
    options = ["--task", "cube_to_bowl", "--operator", operator, "--condition", "object=sponge"]
    arguments = ["import", campaign.root, bag, "--rig", rig_file, *options]
    return CliRunner().invoke(app, list(map(str, arguments)))


def messages(path):
    with open_bag(path) as bag:
        return list(bag.messages())


def bursts(seconds, **changes):
    rig = Rig.model_validate(s.RIG)
    sources = s.default_sources(rig) | changes
    by_topic = {each.topic: sources[each.name] for each in rig.streams() if each.name in sources}
    return s.source_bursts(by_topic, s.START_NS, seconds)


@shared
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("abitobot_jazzy", 6578),
        ("bagel_mcap_zstd", 6),
        ("neato_fleet", 11241),
        ("plotjuggler_v2", 4695),
        ("rosbag2_db3_empty", 0),
        ("rosbag2_mcap_no_metadata", 3177),
        ("rosbag2_mcap_split", 6074),
        ("rosbag2_mcap_talker", 20),
    ],
)
def test_public_bags_read_whole(name, count):
    result = CliRunner().invoke(app, ["info", str(SHARED / name), "--json"])
    assert sum(each["count"] for each in json.loads(result.stdout)["topics"].values()) == count


@shared
def test_simulation_stamps_are_the_stated_clock(campaign):
    arms = {"base": {"joints": ["x"], "state": "/joint_states"}}
    rig = {"name": "abitobot", "arms": arms, "sensors": {"imu": "/imu/data"}}
    payload = next(m[3] for m in messages(SHARED / "abitobot_jazzy") if "joint" in m[0])
    names = s.standard_types().deserialize_cdr(payload, "sensor_msgs/msg/JointState").name
    arms["base"]["joints"] = names
    result = run_import(campaign, SHARED / "abitobot_jazzy", rig)
    assert result.exit_code == 0
    rows = align_episode(campaign.episodes()[0])
    assert rows.header.clock == "simulation" or "simulation time" in rows.notes[0]
    assert rows.state.names == tuple(names) and len(rows) > 2000
    assert "orientation.w" in rows.sensors["imu"].names


@shared
def test_an_old_sqlite_bag_gives_poses(campaign):
    rig = {
        "name": "old",
        "fps": 10,
        "arms": {"hand": {"pose": "/pose"}},
        "sensors": {"imu": "/imu"},
    }
    assert run_import(campaign, SHARED / "plotjuggler_v2", rig).exit_code == 0
    (episode,) = campaign.episodes()
    assert sum(1 for _ in messages(episode.folder)) == 4695 + 3


@pytest.mark.parametrize(
    "options",
    [
        {"compression": CompressionType.LZ4},
        {"compression": CompressionType.ZSTD, "index_types": IndexType.NONE},
        {"use_chunking": False},
        {"repeat_channels": False, "repeat_schemas": False},
    ],
)
def test_the_same_content_is_imported_once_however_it_is_stored(campaign, tmp_path, options):
    types = {each.channel.topic: each.channel.type for each in bursts(1)}
    bag = s.write_bag(tmp_path / "bag", bursts(1))
    before = {path: path.read_bytes() for path in bag.iterdir()}
    assert run_import(campaign, bag).exit_code == 0
    with (tmp_path / "other.mcap").open("wb") as file:
        writer, ids = Writer(file, chunk_size=9000, **options), {}
        writer.start()
        for topic, log_ns, sent_ns, payload in messages(bag):
            if topic not in ids:
                schema = writer.register_schema(types[topic], "ros2msg", b"")
                ids[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(ids[topic], log_ns, zstandard.compress(payload), sent_ns)
        writer.finish()
    assert "already" in run_import(campaign, tmp_path / "other.mcap").output
    (episode,) = campaign.episodes()
    rows = align_episode(episode)
    assert episode.timeline.outcome == "success" and len(rows) == 61
    assert set(rows.labels.instruction) == {"Put the sponge in the bowl"}
    assert before == {path: path.read_bytes() for path in bag.iterdir()}


def test_a_long_bag_is_cut_and_keeps_the_command_in_force(campaign, tmp_path):
    script = campaign.protocol.script("cube_to_bowl", {"object": "red cube"})
    marks = s.make_marks("a", script, s.START_NS + s.ns(2), 1, outcome="failure")
    marks += s.make_marks("b", script, s.START_NS + s.ns(6), 1)[:-1]
    data = bursts(8, **{"main.action": s.joints(drop=[(0.005, 9)])})
    data += [s.json_burst(MARKS, mark, mark.stamp_ns) for mark in marks]
    assert run_import(campaign, s.write_bag(tmp_path / "long", data)).exit_code == 0
    first, second = campaign.episodes()
    assert (first.timeline.outcome, second.timeline.outcome) == ("failure", "interrupted")
    assert first.header.conditions == {"object": "red cube"}
    assert_allclose(align_episode(first).action.values, s.position([0] * 30), atol=1e-9)
    assert sum(m[0].startswith("/wrist") for m in messages(first.folder)) == 90


def test_our_own_episode_keeps_its_marks_and_its_operator(campaign, tmp_path):
    own = s.add_episode(campaign, marks=[(1, "failure", {"cause": "slip"})])
    other = s.make_campaign(tmp_path / "other", operators=("op1", "op2"))
    assert "teleop consent grant" in str(run_import(other, own.folder, operator="op3").exception)
    run_import(other, own.folder, operator="op2")
    assert [each.summary() for each in other.episodes()] == [own.summary()]


def test_a_custom_type_is_read_by_the_bags_definition(campaign, tmp_path):
    def make(_, at, stamp):
        return b"\0\1\0\0\4\0\0\0arm\0\3\0\0\0" + s.position(at).astype("<f4").tobytes()

    text = "string name\nfloat32[] cmd\n"
    source = s.Source(make, delay=0, type="acme/msg/Group", definition=("ros2msg", text))
    action = {"topic": "/follower/commands", "field": "cmd", "joints": list(s.JOINTS)}
    rig = s.RIG | {"arms": {"main": s.RIG["arms"]["main"] | {"action": action}}}
    run_import(campaign, s.write_bag(tmp_path / "bag", bursts(1, **{"main.action": source})), rig)
    rows = align_episode(campaign.episodes()[0])
    assert_allclose(rows.action.values, rows.state.values, atol=1e-6)


@pytest.mark.parametrize("damage", ["cut", "fewer", "file"])
def test_a_bag_that_is_not_whole_is_refused(campaign, tmp_path, damage):
    data = bursts(1)
    bag = s.write_bag(tmp_path / "bag", data)
    path = bag / "bag_0.mcap"
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-5000])
    elif damage == "fewer":
        shutil.copy(s.write_bag(tmp_path / "less", data[1:]) / "less_0.mcap", path)
    else:
        path.unlink()
    result = run_import(campaign, bag)
    assert result.exit_code == 2 and not campaign.episodes()
    assert {"cut": "end is missing", "fewer": "declares", "file": "is missing"}[
        damage
    ] in result.output

import pytest
import yaml
from mcap.writer import CompressionType, IndexType
from numpy.testing import assert_allclose
from rosbags.highlevel import AnyReader

from teleop_recorder.align.rows import align_episode
from tests.export import readers
from tests.importing.bags import (
    execute,
    messages_of,
    rig_bursts,
    snapshot,
    write_mcap,
    write_sqlite,
)
from tests.support import synthetic as s
from tests.support.shared import DATA, needs_data

STORAGES = {
    "sqlite": write_sqlite,
    "sqlite, zstd file": lambda path, bursts: write_sqlite(path, bursts, "FILE"),
    "sqlite, zstd messages": lambda path, bursts: write_sqlite(path, bursts, "MESSAGE"),
    "lz4": lambda path, bursts: write_mcap(path, bursts, compression=CompressionType.LZ4),
    "no index": lambda path, bursts: write_mcap(path, bursts, index_types=IndexType.NONE),
    "no chunks": lambda path, bursts: write_mcap(path, bursts, use_chunking=False),
}


def test_a_bag_becomes_an_episode_that_exports(bring, teleop, campaign, tmp_path):
    bursts = rig_bursts(1, {"/extra": s.wrench()})
    before = snapshot(bag := write_sqlite(tmp_path / "bag", bursts))
    assert bring(bag).code == 0
    (episode,) = campaign.episodes()
    timeline, header = episode.timeline, episode.header
    assert [each.name for each in campaign.episodes_folder.iterdir()] == [episode.id]
    assert episode.id.startswith("20270115-075959-502-") and episode.annotations_file.exists()
    assert (header.marked, header.operator, timeline.outcome) == (False, "op1", "success")
    assert timeline.start_ns == bursts[0].received_ns[0]
    assert timeline.end_ns == bursts[-1].received_ns[0] + 1
    assert [each.instruction for each in timeline.segments] == ["Put the sponge in the bowl"]
    assert messages_of(episode.folder, "/extra") == messages_of(bag, "/extra")
    assert snapshot(bag) == before
    with AnyReader([episode.folder]) as reader:
        decoded = [reader.deserialize(data, each.msgtype) for each, _, data in reader.messages()]
    assert len(decoded) == len(bursts) + 3
    rows = align_episode(episode)
    assert_allclose(rows.state.values, s.position((rows.true_ns - s.START_NS) / 1e9), atol=1e-6)
    assert teleop("export", campaign.root, tmp_path / "out").code == 0


@pytest.mark.parametrize("storage", STORAGES)
def test_the_same_messages_are_imported_once(bring, campaign, tmp_path, storage):
    bring(s.write_bag(tmp_path / "first", rig_bursts(0)))
    before = snapshot(campaign.root)
    result = bring(STORAGES[storage](tmp_path / "again", rig_bursts(0)))
    assert [each["result"] for each in result.json["episodes"]] == ["present"]
    assert snapshot(campaign.root) == before and not result.err


def test_other_content_at_the_same_times_is_another_episode(bring, campaign, tmp_path):
    other = rig_bursts(0, {"main.state": s.joints(lead=1, velocity=True)})
    bring(s.write_bag(tmp_path / "a", rig_bursts(0)), s.write_bag(tmp_path / "b", other))
    assert len(campaign.episodes()) == 2


@pytest.mark.parametrize("outcome", ["Failure", "recovered", "discarded", "interrupted"])
def test_the_outcome_is_stored_once(bring, campaign, tmp_path, outcome):
    bring(bag := s.write_bag(tmp_path / "bag", rig_bursts(0)), "--outcome", outcome)
    assert "is kept in place of 'success'" in bring(bag).err
    assert campaign.episodes()[0].timeline.outcome == outcome.lower()


def test_a_refusal_says_what_to_do(bring, campaign, tmp_path):
    bag = s.write_bag(tmp_path / "bag", rig_bursts(0))
    rig = s.RIG | {"cameras": {"wrist": "/wrist/image_raw", "head": "/haed/image_raw/compressed"}}
    for result, words in [
        (bring(bag, operator="op2"), f"teleop consent grant {campaign.root} op2"),
        (bring(bag, "--outcome", "sucess"), "did you mean 'success'"),
        (bring(bag, rig=rig), "did you mean '/wrist/image_raw/compressed'"),
        (bring(bag, rig=rig), "did you mean '/head/image_raw/compressed'"),
    ]:
        assert result.code == 2 and words in result.err
    assert not campaign.episodes()


def test_a_bad_bag_does_not_stop_the_others(bring, campaign, tmp_path):
    bad = write_mcap(tmp_path / "bad.mcap", rig_bursts(1))
    bad.write_bytes(bad.read_bytes()[:-50])
    (campaign.episodes_folder / ".import" / "left-by-a-kill").mkdir(parents=True)
    result = bring(bad, tmp_path / "absent", s.write_bag(tmp_path / "good", rig_bursts(0)))
    assert (result.code, len(result.json["errors"])) == (2, 2)
    assert list(campaign.episodes_folder.iterdir()) == [campaign.episodes()[0].folder]


def test_a_custom_type_is_read_by_the_bags_definition(bring, campaign, tmp_path):
    def make(_, at, __):
        return b"\0\1\0\0\4\0\0\0arm\0\3\0\0\0" + s.position(at).astype("<f4").tobytes()

    definition = "ros2msg", "string name\nfloat32[] cmd\n"
    source = s.Source(make, delay=0, type="acme/msg/Group", definition=definition)
    action = {"topic": "/follower/commands", "field": "cmd", "joints": list(s.JOINTS)}
    rig = s.RIG | {"arms": {"main": s.RIG["arms"]["main"] | {"action": action}}}
    bring(bag := write_sqlite(tmp_path / "bag", rig_bursts(1, {"main.action": source})), rig=rig)
    (episode,) = campaign.episodes()
    rows = align_episode(episode)
    assert episode.header.streams["main.action"].clock == "receive"
    assert_allclose(rows.action.values, rows.state.values, atol=1e-6)
    execute(bag, "DROP TABLE message_definitions")
    assert "no definition of acme/msg/Group" in bring(bag, rig=rig).err


@needs_data
def test_a_simulation_is_timed_by_its_stamps(bring, teleop, campaign, tmp_path):
    arm = {"joints": ["arm_2_link_joint", "arm_1_link_joint"], "state": "/joint_states"}
    rig = {"name": "abitobot", "fps": 20, "arms": {"main": arm}, "sensors": {"imu": "/imu/data"}}
    assert "simulation time" in bring(DATA / "bags/abitobot_jazzy", rig=rig).err
    assert len(align_episode(campaign.episodes()[0])) == 1866
    assert teleop("export", campaign.root, tmp_path / "out").code == 0


@needs_data
def test_an_old_bag_gains_definitions_and_named_qos(bring, campaign):
    def speed(robot):
        return {"topic": f"/{robot}/cmd_vel", "field": "linear.x", "joints": ["x"]}

    arm = {"joints": ["x"], "state": speed("robot2"), "action": speed("robot1")}
    assert bring(DATA / "bags/neato_fleet", rig={"name": "neato", "arms": {"base": arm}}).code == 0
    (episode,) = campaign.episodes()
    assert len(align_episode(episode)) in (1123, 1124)
    metadata = yaml.safe_load((episode.folder / "metadata.yaml").read_text())
    twist = metadata["rosbag2_bagfile_information"]["topics_with_message_count"][-1]
    assert twist["topic_metadata"]["offered_qos_profiles"][0]["reliability"] == "reliable"
    assert b"MSG: geometry_msgs/Vector3" in next(episode.folder.glob("*.mcap")).read_bytes()


def test_rows_that_stop_before_the_bag_does_get_no_reward(bring, teleop, campaign, tmp_path):
    bursts = rig_bursts(4, {"head": s.camera(drop=[(1, 9)])})
    assert bring(write_mcap(tmp_path / "short.mcap", bursts)).code == 0
    assert teleop("export", campaign.root, out := tmp_path / "out", "--no-gate").code == 0
    assert set(readers.table(out)["next.reward"].to_pylist()) == {0}

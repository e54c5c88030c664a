import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.cli.info import describe_bag
from tests.importing.bags import execute, rig_bursts, snapshot, write_mcap, write_sqlite
from tests.support import synthetic as s
from tests.support.shared import DATA, needs_data

COUNTS = {
    "abitobot_jazzy": 6578,
    "bagel_mcap_zstd": 6,
    "bagel_mcap_zstd/part_0.mcap.zstd": 6,
    "neato_fleet": 11241,
    "plotjuggler_v2": 4695,
    "plotjuggler_v2/rosbag2_test_0.db3": 4695,
    "rosbag2_db3_empty": 0,
    "rosbag2_mcap_no_metadata": 3177,
    "rosbag2_mcap_split": 6074,
    "rosbag2_mcap_split/wbag_1.mcap": 1240,
    "rosbag2_mcap_talker": 20,
    "rosbag2_mcap_talker/metadata.yaml": 20,
}


@needs_data
@pytest.mark.parametrize("name", COUNTS)
def test_public_bags_read_whole_and_stay_as_they_were(teleop, tmp_path, name):
    folder = name.partition("/")[0]
    before = snapshot(shutil.copytree(DATA / "bags" / folder, tmp_path / folder))
    topics = teleop("info", tmp_path / name, "--json").json["topics"]
    assert sum(each["count"] for each in topics.values()) == COUNTS[name]
    assert all("/msg/" in each["type"] for each in topics.values())
    assert snapshot(tmp_path) == before


def test_fewer_messages_than_declared_is_an_error(teleop, tmp_path):
    bag = write_sqlite(tmp_path / "bag", rig_bursts(0))
    execute(bag, "DELETE FROM messages WHERE id = 5")
    for path in (bag, bag / "bag.db3"):
        result = teleop("info", path, "--json")
        assert (result.code, result.out) == (2, "") and "declares" in result.err


@needs_data
@pytest.mark.parametrize("name", ["rosbag2_mcap_split", "rosbag2_mcap_no_metadata"])
def test_a_missing_part_is_an_error(teleop, tmp_path, name):
    shutil.copytree(DATA / "bags" / name, tmp_path / name, ignore=shutil.ignore_patterns("*_1.*"))
    assert "is missing" in teleop("info", tmp_path / name).err


def test_what_a_killed_recorder_left_in_the_log_is_read(teleop, tmp_path):
    bag = write_sqlite(tmp_path / "bag", bursts := rig_bursts(0))
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages SELECT NULL, topic_id, timestamp, data FROM messages"
        )
        database.commit()
        killed = shutil.copytree(bag, tmp_path / "killed", ignore=shutil.ignore_patterns("*.yaml"))
    before = snapshot(killed)
    assert teleop("info", killed, "--json").json["count"] == 2 * len(bursts)
    assert snapshot(killed) == before


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no .mcap or .db3"),
        ({"a.mcap": b""}, "it is empty"),
        ({"a.mcap": b"#ROSBAG V2.0\n"}, "ROS 1"),
        ({"a.mcap": b"\x89MCAP0\r\n"}, "end is missing"),
        ({"a.mcap.zstd": b"\x28\xb5\x2f\xfd" + b"\xff" * 20}, "damaged"),
        ({"a.db3": b"SQLite format 3\0" + b"x" * 200}, "damaged"),
        ({"a.mcap": b"", "b.mcap": b""}, "separate bags"),
        ({"metadata.yaml": b"a: ["}, "not rosbag2's metadata"),
        ({"metadata.yaml": b"rosbag2_bagfile_information: {a: 1}"}, "relative_file_paths"),
    ],
)
def test_what_is_no_bag_is_named(teleop, tmp_path, files, words):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = teleop("info", tmp_path)
    assert result.code == 2 and words in result.err


def test_a_topic_name_cannot_steer_the_terminal(teleop, tmp_path):
    channel = Channel("/a\x1b[2J", "std_msgs/msg/Empty", definition=("ros2msg", ""))
    out = teleop("info", s.write_bag(tmp_path / "bag", [Burst.of(channel, bytes(5), 1)])).out
    assert "/a\\x1b[2J" in out and "\x1b" not in out


@pytest.mark.parametrize("storage", ["mcap", "db3"])
def test_damage_anywhere_is_an_error_or_harmless(tmp_path, storage):
    bursts = rig_bursts(0)
    if storage == "mcap":
        path = write_mcap(tmp_path / "bag.mcap", bursts)
    else:
        path = write_sqlite(tmp_path / "bag", bursts) / "bag.db3"
    whole = path.read_bytes()

    @settings(max_examples=80)
    @given(st.integers(0, len(whole) - 1), st.binary(min_size=1, max_size=8), st.booleans())
    def check(at, noise, cut):
        path.write_bytes(whole[:at] + (b"" if cut else noise + whole[at + len(noise) :]))
        with suppress(TeleopError):
            assert describe_bag(path)["count"] == len(bursts)

    check()

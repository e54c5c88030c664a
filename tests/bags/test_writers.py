"""One set of tests for both bag writers."""

import random
import subprocess

import pytest
from mcap.reader import make_reader
from mcap.records import Chunk
from mcap.stream_reader import StreamReader
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from teleop_recorder.bags.cdr import STRING, encode_string
from teleop_recorder.bags.channel import Burst, Channel, qos
from teleop_recorder.bags.definitions import definition_of
from teleop_recorder.bags.salvage import Salvage

TEXT = Channel("/text", STRING, [qos(reliable=False, latched=True)], "RIHS01_" + "ab" * 32)
T0 = 1_700_000_000 * 10**9


def write_some(writer, folder):
    sizes = random.Random(0).choices([0, 10, 5000, 100_000], k=200)
    payloads = [encode_string(str(n) + "x" * size) for n, size in enumerate(sizes)]
    bag = writer(folder, 50_000)
    bag.write(Burst(TEXT, payloads, [T0 + n for n in range(200)], [T0 - n for n in range(200)]))
    bag.sync()
    bag.close()
    return bag.path, payloads


def test_messages_times_and_qos_read_back(writer, tmp_path):
    path, payloads = write_some(writer, tmp_path / "bag")
    with path.open("rb") as file:
        found = [m for _, _, m in make_reader(file, validate_crcs=True).iter_messages()]
    assert [(m.data, m.log_time - T0, T0 - m.publish_time) for m in found] == [
        (payload, n, n) for n, payload in enumerate(payloads)
    ]
    with Reader(path.parent) as reader:
        (connection,) = reader.connections
        (offered,) = connection.ext.offered_qos_profiles
        assert (offered.reliability.name, offered.durability.name) == (
            "BEST_EFFORT",
            "TRANSIENT_LOCAL",
        )
        assert (reader.start_time, connection.digest) == (T0, TEXT.type_hash)
        assert sum(1 for _ in reader.messages()) == reader.message_count == 200


def test_every_chunk_has_a_checksum(writer, tmp_path):
    path, _ = write_some(writer, tmp_path / "bag")
    with path.open("rb") as file:
        chunks = [
            each for each in StreamReader(file, emit_chunks=True).records if isinstance(each, Chunk)
        ]
    assert len(chunks) > 10
    assert all(chunk.uncompressed_crc for chunk in chunks)


def test_a_lone_small_message_is_in_the_file_after_three_flushes(writer, tmp_path):
    bag = writer(tmp_path / "bag")
    for n in range(3):
        bag.write(Burst.of(TEXT, encode_string(str(n)), T0 + n))
        for _ in range(3):
            bag.flush()
        found = [
            each.payloads[0]
            for each in Salvage(bag.path).messages()
            if each.channel.topic == "/text"
        ]
        assert found == [encode_string(str(each)) for each in range(n + 1)]
    bag.close()


def test_an_existing_folder_is_never_overwritten(writer, tmp_path):
    with pytest.raises(OSError, match="exists"):
        writer(tmp_path)


@pytest.mark.full_ros
def test_stock_rosbag2_reads_the_folder_and_the_bare_file(writer, tmp_path):
    path, _ = write_some(writer, tmp_path / "bag")
    for source in (path.parent, path):
        done = subprocess.run(
            ["ros2", "bag", "info", source], capture_output=True, text=True, check=True
        )
        assert "Topic: /text | Type: std_msgs/msg/String | Count: 200" in done.stdout
    only_ours = "--remap", "/text:=/test_writers/text"
    subprocess.run(
        ["ros2", "bag", "play", path.parent, *only_ours], check=True, stdin=subprocess.DEVNULL
    )


@pytest.mark.ros
@pytest.mark.parametrize(
    "name",
    ["sensor_msgs/msg/CameraInfo", "nav_msgs/msg/Odometry", "trajectory_msgs/msg/JointTrajectory"],
)
def test_a_definition_is_complete(name):
    encoding, text = definition_of(name)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(text, name))
    assert encoding == "ros2msg"
    assert store.hash_rihs01(name) == get_typestore(Stores.ROS2_JAZZY).hash_rihs01(name)

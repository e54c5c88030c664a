"""Imported files, read by others' readers."""

import pytest
from mcap.reader import NonSeekingReader, SeekingReader

from teleop_recorder.bags.mcap_writer import McapWriter
from tests.importing.bags import rig_bursts


@pytest.fixture
def written(tmp_path):
    writer, bursts = McapWriter(tmp_path / "bag", 20_000), rig_bursts(1)
    for burst in bursts:
        writer.write(burst)
    writer.close()
    return writer.path, sorted((b.received_ns[0], b.channel.topic, b.payloads[0]) for b in bursts)


@pytest.mark.parametrize("kind", [SeekingReader, NonSeekingReader])
def test_the_mcap_library_reads_it(written, kind):
    path, expected = written
    with path.open("rb") as file:
        read = kind(file, validate_crcs=True).iter_messages()
        assert sorted((m.log_time, channel.topic, m.data) for _, channel, m in read) == expected


@pytest.mark.full_ros
def test_rosbag2_reads_it_in_order(written):
    import rosbag2_py

    path, expected = written
    reader, read = rosbag2_py.SequentialReader(), []
    reader.open(rosbag2_py.StorageOptions(str(path.parent)), rosbag2_py.ConverterOptions("", ""))
    while reader.has_next():
        topic, payload, log_ns = reader.read_next()
        read.append((log_ns, topic, payload))
    assert [each[0] for each in read] == [each[0] for each in expected]
    assert sorted(read) == expected

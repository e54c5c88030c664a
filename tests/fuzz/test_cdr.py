"""Stamps and columns agree with `rosbags` on any message, and name what is wrong with the rest."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from segment_marker.errors import TeleopError
from teleop_recorder.bags.cdr import decode_string, encode_string, stamps_ns
from teleop_recorder.bags.columns import Decoder
from teleop_recorder.bags.joints import read_field
from teleop_recorder.bags.number_reader import FieldReader, JointReader, sensor_columns
from teleop_recorder.bags.types import standard_types
from teleop_recorder.config.streams import Part
from tests.fuzz.mutation import batch_of, damaged
from tests.support import synthetic as s

NAMES = ("a", "elbow", "é", "a_longer_name")
NUMBERS = st.floats(width=32)


@st.composite
def joint_states(draw):
    names = draw(st.lists(st.sampled_from(NAMES), unique=True))
    one_each = st.lists(NUMBERS, min_size=len(names), max_size=len(names))
    arrays = draw(one_each), draw(one_each | st.just([])), draw(st.lists(NUMBERS, max_size=2))
    return s.joint_state(draw(st.integers(0, 2**60)), names, *arrays)


@st.composite
def trajectories(draw):
    def point(values, at_ns):
        time = s.message("builtin_interfaces/Duration", *divmod(at_ns, 10**9))
        arrays = np.array(values, float), *[np.empty(0)] * 3
        return s.message("trajectory_msgs/JointTrajectoryPoint", *arrays, time)

    names = draw(st.lists(st.sampled_from(NAMES), max_size=2))
    points = st.builds(point, st.lists(NUMBERS, max_size=2), st.integers(0, 2 * 10**9))
    fields = s.header(1), names, draw(st.lists(points, max_size=3))
    return s.message("trajectory_msgs/JointTrajectory", *fields)


def packed(message, little=True):
    return bytes(standard_types().serialize_cdr(message, message.__msgtype__, little_endian=little))


def streams_of(messages):
    return st.lists(st.tuples(messages, st.booleans()), min_size=1, max_size=6)


@given(st.lists(st.binary(max_size=16), min_size=1, max_size=5))
def test_the_recorder_and_the_reader_see_the_same_stamps(payloads):
    assert batch_of("", payloads).stamps_ns().tolist() == stamps_ns(payloads)


@given(damaged(encode_string("héllo")))
def test_a_string_is_never_read_past_its_message(payload):
    with suppress(TeleopError):
        assert payload[8:].startswith(decode_string(payload))


@settings(max_examples=40)
@given(streams_of(joint_states()) | streams_of(trajectories()))
def test_columns_are_the_messages_own_numbers(stream):
    batch = batch_of(stream[0][0].__msgtype__, [packed(*each) for each in stream])
    seen = []
    for group in Decoder().groups(batch):
        names = group.layout.names
        for member, row in zip(group.members, group.numbers([*range(len(names))]), strict=True):
            assert_array_equal(row, [read_field(stream[member][0], name) for name in names])
            seen.append(member)
    assert sorted(seen) == [*range(len(stream))]


@settings(max_examples=40)
@given(streams_of(joint_states()), st.integers(1, 6))
def test_joints_are_found_by_name_however_the_stream_is_cut(stream, size):
    reader = JointReader([(Part(topic="/topic"), NAMES)])
    payloads = [packed(*each) for each in stream]
    for at in range(0, len(stream), size):
        reader.add(batch_of(stream[0][0].__msgtype__, payloads[at : at + size]))
    numbers = reader.finish()
    for row, (message, _) in enumerate(stream):
        given = dict(zip(message.name, message.position, strict=True))
        assert numbers.given[row].tolist() == [name in given for name in NAMES]
        assert_array_equal(numbers.values[row], [given.get(name, np.nan) for name in NAMES])


@settings(max_examples=40)
@given(joint_states() | trajectories(), st.data())
def test_a_damaged_message_does_not_change_its_neighbours(message, data):
    whole = packed(message)
    payloads = [data.draw(damaged(whole)), whole, data.draw(damaged(whole)), whole]
    alone, among = (JointReader([(Part(topic="/topic"), NAMES)]) for _ in range(2))
    alone.add(batch_of(message.__msgtype__, [whole]))
    among.add(batch := batch_of(message.__msgtype__, payloads))
    assert_array_equal(among.finish().values[1::2], alone.finish().values[[0, 0]])
    sensor = FieldReader(sensor_columns)
    sensor.add(batch)
    assert len(sensor.finish().values) == len(payloads)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (s.message("std_msgs/String", "a" * (2 << 20)), "1 MiB of text"),
        (s.joint_state(0, [], np.zeros(200_001)), "200000 numbers"),
    ],
    ids=["text", "numbers"],
)
def test_a_message_past_a_limit_is_refused(message, cause):
    (group,) = Decoder().groups(batch_of(message.__msgtype__, [packed(message)]))
    assert cause in group.problem


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_a_sensor_may_gain_numbers_from_batch_to_batch(counts):
    sensor, expected = FieldReader(sensor_columns), np.full((2 * len(counts), max(counts)), np.nan)
    for row, count in enumerate(counts):
        expected[2 * row : 2 * row + 2, :count] = values = np.arange(count) + 10 * row
        message = s.joint_state(0, [], values)
        sensor.add(batch_of(message.__msgtype__, [packed(message)] * 2))
    assert_array_equal(sensor.finish().values, expected)

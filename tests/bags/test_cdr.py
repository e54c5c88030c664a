from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from segment_marker.errors import TeleopError
from teleop_recorder.bags.cdr import STRING, decode_string, encode_string, stamps_ns

STORE = get_typestore(Stores.ROS2_JAZZY)
HEADER = "std_msgs/msg/Header"


@given(st.integers(-(2**31), 2**31 - 1), st.integers(0, 10**9 - 1), st.booleans())
def test_stamps_in_either_byte_order(seconds, nanoseconds, little):
    header = STORE.types[HEADER](
        STORE.types["builtin_interfaces/msg/Time"](seconds, nanoseconds), "f"
    )
    payload = bytes(STORE.serialize_cdr(header, HEADER, little_endian=little))
    assert stamps_ns([payload, b"", payload[:11]]) == [seconds * 10**9 + nanoseconds, 0, 0]


@given(st.text(st.characters(codec="utf-8")), st.booleans())
def test_strings_agree_with_another_implementation(text, little):
    assert STORE.deserialize_cdr(encode_string(text), STRING).data == text
    theirs = STORE.serialize_cdr(STORE.types[STRING](text), STRING, little_endian=little)
    assert decode_string(bytes(theirs)) == text.encode()


@given(st.binary(max_size=20))
def test_junk_is_refused_or_read_from_inside_itself(payload):
    with suppress(TeleopError):
        assert decode_string(payload) in payload

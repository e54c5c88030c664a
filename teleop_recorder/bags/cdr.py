"""The two things read or written in CDR without deserialising: stamps and strings."""

from struct import Struct
from struct import error as StructError

from segment_marker.errors import TeleopError
from segment_marker.wire import Message
from teleop_recorder.bags.channel import Channel, qos

# Byte 1 of the encapsulation header is odd for little-endian data.
_STAMP = Struct(">4xiI"), Struct("<4xiI")
_LENGTH = Struct(">4xI"), Struct("<4xI")
STRING = "std_msgs/msg/String"
_STRING_HASH = "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"


def stamps_ns(payloads: list[bytes]) -> list[int]:
    """The stamps of messages that begin with a Header. One too short to hold a stamp gives 0."""
    try:
        return [
            seconds * 1_000_000_000 + nanoseconds
            for payload in payloads
            for seconds, nanoseconds in [_STAMP[payload[1] & 1].unpack_from(payload)]
        ]
    except (StructError, IndexError):
        return stamps_ns([payload if len(payload) >= 12 else bytes(12) for payload in payloads])


def encode_string(text: str) -> bytes:
    data = text.encode() + b"\0"
    return b"\0\1\0\0" + len(data).to_bytes(4, "little") + data


def decode_string(payload: bytes) -> bytes:
    """The UTF-8 text of a std_msgs/String."""
    if len(payload) >= 8:
        (length,) = _LENGTH[payload[1] & 1].unpack_from(payload)
        if length <= len(payload) - 8:
            return bytes(payload[8 : 7 + length])
    raise TeleopError("a std_msgs/String message is cut short")


def json_channel(kind: type[Message], *, latched: bool = False) -> Channel:
    """The bag topic of one of our JSON messages."""
    offered = [qos(latched=latched, depth=1000)]
    return Channel(f"/{kind.TOPIC}", STRING, offered, _STRING_HASH, ("ros2msg", "string data\n"))

"""Damage to bytes, and payloads as a batch."""

import numpy as np
from hypothesis import strategies as st

from teleop_recorder.bags.channel import Channel
from teleop_recorder.bags.scan import Batch

_TELLING = st.sampled_from([b"\0", b"\1", b"\xff", b"\0\0\0\0", b"\xff\xff\xff\x7f", b"\0\0\x7f\0"])


@st.composite
def damaged(draw, whole):
    """`whole` with a few bytes overwritten, mostly in its headers, and perhaps cut."""
    data = bytearray(whole)
    places = st.integers(0, min(len(data), 200)) | st.integers(0, len(data))
    for at, new in draw(st.lists(st.tuples(places, _TELLING | st.binary(max_size=4)), max_size=3)):
        data[at : at + len(new)] = new
    return bytes(data[: draw(st.none() | places)])


def batch_of(type_name, payloads):
    """Laid out as in a bag, where 31 bytes come before each payload."""
    sizes = np.array([len(each) for each in payloads])
    starts = np.cumsum(sizes + 31) - sizes
    data = np.frombuffer(b"".join(bytes(31) + each for each in payloads), np.uint8)
    zeros = np.zeros(len(sizes), np.int64)
    return Batch(Channel("/topic", type_name), data, starts, sizes, zeros, zeros, starts)

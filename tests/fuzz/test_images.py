"""An image gives pixels of its stated form, or a TeleopError."""

from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from segment_marker.errors import TeleopError
from teleop_recorder.bags.image_reader import ImageReader
from teleop_recorder.bags.images import _ENCODINGS, COMPRESSED, RAW, Picture, compress
from teleop_recorder.bags.scan import Shelf
from tests.fuzz.mutation import batch_of, damaged
from tests.support import synthetic as s


def encoded(suffix, shape, kind="u1"):
    pixels = np.random.default_rng(0).integers(0, 256, shape).astype(kind)
    return cv2.imencode(suffix, pixels)[1].tobytes()


PNGS = [encoded(".png", (4, 6, n), kind) for n in (1, 3, 4) for kind in ("u1", "u2")]
JPEGS = [encoded(".jpg", (8, 8, n)) for n in (1, 3)]
FILES = st.sampled_from([*JPEGS, *PNGS, *(bytes(12) + each for each in PNGS)])
LABELS = st.sampled_from(
    [
        "jpeg",
        "32FC1; compressedDepth",
        "16UC1; compressedDepth png",
        "bayer_rggb8; jpeg",
        "rgb8; jpeg compressed rgb8",
        "",
    ]
)


def raw(encoding, height, width, step, big, data):
    fields = height, width, encoding, big, step, np.frombuffer(data, np.uint8)
    return s.message("sensor_msgs/Image", s.header(1), *fields)


def check(message):
    picture = Picture.of(message)
    form = picture.format
    with suppress(TeleopError):
        pixels = picture.pixels()
        assert pixels.dtype == form.dtype
        assert pixels.shape in [(form.height, form.width), (form.height, form.width, 3)]
        assert pixels.ndim == 2 or pixels.dtype == np.uint8
        assert picture.rgb().shape == (form.height, form.width, 3)


@given(FILES.flatmap(damaged), LABELS)
@example(bytes(12) + PNGS[2], "32FC1; compressedDepth")
def test_any_compressed_image(data, label):
    check(s.compressed_image(1, data, label))


@given(
    st.builds(
        raw,
        st.sampled_from([*_ENCODINGS, "nv21"]),
        *[st.integers(0, 5)] * 2,
        st.integers(0, 24),
        st.integers(0, 2),
        st.binary(min_size=60, max_size=120),
    ),
    st.data(),
)
def test_any_raw_image(message, data):
    check(message)
    with suppress(TeleopError):
        assert compress(data.draw(damaged(s.serialise(message))), 90)


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 7), st.booleans())
def test_padded_rows_of_either_byte_order(height, width, padding, big):
    depth = s.numbered_depth(1000, (width, height))
    rows = [row.astype(">u2" if big else "<u2").tobytes() + b"\xee" * padding for row in depth]
    message = raw("16UC1", height, width, 2 * width + padding, int(big), b"".join(rows))
    assert_array_equal(Picture.of(message).pixels(), depth)


@given(FILES, LABELS, st.data())
def test_reading_a_batch_agrees_with_reading_each_frame(file, label, data):
    files = data.draw(st.lists(st.just(file) | FILES | damaged(file), min_size=1, max_size=4))
    messages = [s.compressed_image(1, each, label) for each in files]
    payloads = [s.serialise(each) for each in messages]
    payloads.append(data.draw(damaged(payloads[0])))
    reader = ImageReader()
    reader.add(batch_of(COMPRESSED, payloads))
    reader.add(batch_of(RAW, [data.draw(damaged(s.serialise(raw("mono8", 1, 1, 1, 0, b"a"))))]))
    frames = reader.finish("camera", Shelf(), np.arange(len(files)))
    for number, message in zip(frames.format_ids, messages, strict=True):
        # Damage between a frame's headers shows only when it is decoded.
        if not (form := Picture.of(message).format).problem:
            assert frames.known_formats[number] == form


def test_a_small_file_that_states_a_vast_size_is_not_decoded():
    at = JPEGS[1].index(b"\xff\xc0") + 5
    vast = JPEGS[1][:at] + b"\xf0\0\xf0\0" + JPEGS[1][at + 4 :]
    with pytest.raises(TeleopError, match="61440x61440 is over the limit"):
        Picture.of(s.compressed_image(1, vast)).pixels()

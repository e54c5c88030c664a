"""What a browser is sent for each kind of camera message."""

from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from teleop_recorder.bags.images import COMPRESSED, RAW
from teleop_recorder.capture.console.thumbnail import thumbnail
from tests.support.synthetic import compressed_image, raw_image, serialise


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def test_a_jpeg_is_passed_on_untouched():
    jpeg = cv2.imencode(".jpg", np.zeros((720, 1280, 3), np.uint8))[1].tobytes()
    assert thumbnail(serialise(compressed_image(1, jpeg)), COMPRESSED) == jpeg


def test_a_raw_image_is_shrunk_and_keeps_its_colours():
    red = np.full((720, 1280, 3), (255, 0, 0), np.uint8)
    pixels = decoded(thumbnail(serialise(raw_image(1, red, "rgb8")), RAW))
    assert pixels.shape == (360, 640, 3)
    assert pixels[100, 100].tolist() == pytest.approx([0, 0, 255], abs=3)


def test_a_dim_16_bit_image_is_stretched():
    pixels = decoded(thumbnail(serialise(raw_image(1, np.full((8, 8), 90, "u2"), "mono16")), RAW))
    assert pixels.min() > 250


@given(st.integers(0, 90), st.binary(max_size=6), st.booleans())
def test_a_damaged_message_gives_a_picture_or_a_reason(at, damage, cut):
    whole = serialise(raw_image(1, np.zeros((4, 4, 3), np.uint8)))
    payload = whole[:at] + damage + (b"" if cut else whole[at + len(damage) :])
    with suppress(TeleopError):
        assert decoded(thumbnail(payload, RAW)).size


def test_bad_data_is_named():
    with pytest.raises(TeleopError, match="not JPEG"):
        thumbnail(serialise(compressed_image(1, b"nonsense")), COMPRESSED)
    with pytest.raises(TeleopError, match="not valid"):
        thumbnail(b"\0\1\0\0abc", RAW)

"""A small bag cannot make its reader take a great deal of time or memory."""

import pytest
import zstandard
from mcap.writer import CompressionType, Writer

from segment_marker.errors import TeleopError
from teleop_recorder.bags import mcap_records, metadata
from teleop_recorder.bags.foreign.bag import open_bag
from teleop_recorder.bags.foreign.storage import offered_qos

DEEP = "- " * 200_000
ALIASES = "".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 if n else 1}]\n" for n in range(12))


def write(path, payload, compression=CompressionType.NONE):
    with path.open("wb") as file:
        writer = Writer(file, compression=compression)
        writer.start()
        writer.add_message(writer.register_channel("/topic", "cdr", 0), 1, payload, 1)
        writer.finish()


def refusal(path):
    with pytest.raises(TeleopError) as caught, open_bag(path) as bag:
        list(bag.messages())
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(DEEP, "32 levels"), (ALIASES, "keys and values"), (" " * (metadata.MAX_BYTES + 1), "16 MiB")],
    ids=["deep", "aliases", "large"],
)
def test_metadata_past_a_limit(tmp_path, text, cause):
    write(tmp_path / "bag_0.mcap", bytes(8))
    (tmp_path / "metadata.yaml").write_text(text)
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize("text", [DEEP, ALIASES], ids=["deep", "aliases"])
def test_qos_past_a_limit_is_left_out(text):
    assert offered_qos(text) == []


@pytest.mark.parametrize("packed", ["chunk", "message"])
def test_what_would_unpack_past_the_limit(tmp_path, monkeypatch, packed):
    monkeypatch.setattr(mcap_records, "MAX_UNPACKED_BYTES", 1 << 20)
    path, payload = tmp_path / "bag.mcap", bytes(2 << 20)
    if packed == "chunk":
        write(path, payload, CompressionType.ZSTD)
    else:
        write(path, zstandard.compress(payload))
    assert "unpacks to over the limit of 1 MiB" in refusal(path)

"""Whatever is in a bag or its annotations gives a result or a named error.

The checksums are cleared, so that damage reaches the parsers behind them.
"""

import json
import random
import struct
from contextlib import suppress

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.align.rows import align_episode
from teleop_recorder.campaign import recovery
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.cli.show import print_timeline
from tests.support.synthetic import RIG, START_NS, add_episode, camera, joints


@pytest.fixture
def episode(kitchen):
    rig = RIG | {"fps": 5, "cameras": {"wrist": RIG["cameras"]["wrist"]}}
    streams = {"wrist": camera(rate=6, size=(16, 8)), "main.state": joints(rate=8)}
    streams["main.action"] = joints(rate=4)
    return add_episode(kitchen, rig, seconds=0.6, streams=streams, chunk_bytes=4000)


def unchecked(episode):
    (path,) = episode.folder.glob("*.mcap")
    content, at = bytearray(path.read_bytes()), 8
    while at + 9 <= len(content):
        opcode, length = struct.unpack_from("<BQ", content, at)
        if crc_at := {6: 33, 2: 25}.get(opcode):
            content[at + crc_at : at + crc_at + 4] = bytes(4)
        at += 9 + length
    return path, bytes(content)


def use(episode):
    fresh = Episode(episode.folder)
    json.dumps(fresh.summary())
    print_timeline(fresh)
    return align_episode(fresh)


def mutants(content, alphabet=range(256)):
    for seed in range(300):
        chance, changed = random.Random(seed), bytearray(content)
        for at in chance.sample(range(len(changed)), chance.randint(1, 3)):
            changed[at] = chance.choice(alphabet)
        yield changed


def survivors(episode, path, contents):
    count = 0
    for content in contents:
        path.write_bytes(content)
        with suppress(TeleopError):
            count += bool(use(episode))
    return count


def test_changed_bytes_in_a_bag(episode):
    path, content = unchecked(episode)
    assert 0 < survivors(episode, path, mutants(content)) < 300


def test_changed_bytes_in_annotations(episode):
    notes = Annotator(episode, "rev1")
    notes.boundary(2, 0.1), notes.split(0.5, "a", "b"), notes.failure(0.2, "slip", 0.3)
    notes.trim(0.05, 0.55), notes.outcome("failure"), notes.undo()
    path = episode.annotations_file
    assert 0 < survivors(episode, path, mutants(path.read_bytes(), b'0123456789-"{}e\n\xff')) < 300


@pytest.mark.parametrize("field", [b"string frame_id", b"string format", b"float64[] position"])
def test_a_damaged_definition_of_a_standard_type_does_not_matter(episode, field):
    path, content = unchecked(episode)
    assert field in content
    path.write_bytes(content.replace(field, field[:-1] + b"x"))
    assert len(use(episode)) == 3


def test_an_impossible_log_time_is_damage(kitchen, episode):
    path, content = unchecked(episode)
    log_time = struct.pack("<Q", START_NS + 2_000_000)
    assert log_time in content
    path.write_bytes(content.replace(log_time, b"\xff" * 8)[:-40])
    assert [each.result for each in recovery.recover(kitchen)] == ["recovered"]
    assert Episode(episode.folder).timeline.outcome == "interrupted"

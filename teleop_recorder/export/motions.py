"""The gate's motion measures, packed, since unpacking 40,000 of its reports takes seconds."""

import math
import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from teleop_recorder.campaign.database import Database
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.export.cache import MOTIONS_FILE
from teleop_recorder.export.golden import MEASURES, Motion
from teleop_recorder.quality.finding import Report

_SCHEMA = "CREATE TABLE motions (id TEXT PRIMARY KEY, key, value)"
_HEAD = struct.Struct(f"<{len(MEASURES)}dq")
"""The measures, and the shape's number of joints."""


def motions_of(
    root: Path,
    entries: Sequence[Entry],
    rules: str,
    report: Callable[[list[Entry]], Iterable[Report]],
) -> dict[str, Motion]:
    """By id. `rules` changes with the gate, and `report` is asked for what is not kept."""
    keys = {each.id: f"{rules}/{each.signature}" for each in entries}
    with closing(Database(root / MOTIONS_FILE, _SCHEMA, 1)) as database:
        rows = []
        try:
            rows = database.read("SELECT id, key, value FROM motions")
        except sqlite3.DatabaseError as error:
            database.rebuild_after(error)
        packed = {n: value for n, key, value in rows if keys.get(n) == key and _is_whole(value)}
        if missing := [each for each in entries if each.id not in packed]:
            kept = []
            for each in report(missing):
                packed[each.id] = _pack(each)
                # A report with no time is of an episode that could not be read just now.
                if each.start_ns is not None:
                    kept.append((each.id, keys[each.id], packed[each.id]))
            with suppress(sqlite3.DatabaseError):
                database.write("INSERT OR REPLACE INTO motions VALUES (?, ?, ?)", kept)
    return {name: _unpack(value) for name, value in packed.items()}


def _pack(report: Report) -> bytes:
    found = report.measures.get("motion", {})
    shape = np.array(found.get("shape") or [[]], "<f8")
    measures = (math.nan if found.get(name) is None else found[name] for name in MEASURES)
    content = _HEAD.pack(*measures, shape.shape[1]) + shape.tobytes()
    return content + zlib.crc32(content).to_bytes(4, "little")


def _is_whole(value: object) -> bool:
    return isinstance(value, bytes) and zlib.crc32(value[:-4]).to_bytes(4, "little") == value[-4:]


def _unpack(value: bytes) -> Motion:
    *measures, joints = _HEAD.unpack_from(value)
    return Motion(measures, joints, value[_HEAD.size : -4])

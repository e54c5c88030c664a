"""The gate's reports, kept in CAMPAIGN/.cache. What cannot be read is only a miss."""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from teleop_recorder.campaign.database import Database
from teleop_recorder.quality.finding import Finding, Report

FILE = Path(".cache", "quality.sqlite")

Table = Literal["examined", "judged"]
"""Reports before and after comparison. The second kind is stored without its measures."""

_TABLES: tuple[Table, ...] = ("examined", "judged")
_SCHEMA = ";".join(
    f"CREATE TABLE {name} (id TEXT PRIMARY KEY, key, value);"
    f"CREATE INDEX {name}_keys ON {name} (id, key)"
    for name in _TABLES
)
_VERSION = 1
_FEW = 500


class Store:
    """Each table has, for an episode, one report and the key of what it was made from."""

    def __init__(self, campaign_root: Path | None) -> None:
        """With no root it keeps nothing."""
        self._database = campaign_root and Database(campaign_root / FILE, _SCHEMA, _VERSION)

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        if self._database:
            self._database.close()

    def keys(self, table: Table, ids: Collection[str]) -> dict[str, str]:
        """Of `ids`, and perhaps of others."""
        query = f"SELECT id, key FROM {table} INDEXED BY {table}_keys"
        if len(ids) > _FEW:
            return dict(self._read(query))
        return dict(self._read(f"{query} WHERE id IN ({','.join('?' * len(ids))})", list(ids)))

    def get(self, table: Table, episode_id: str, key: str) -> Report | None:
        rows = self._read(f"SELECT value FROM {table} WHERE id = ? AND key = ?", [episode_id, key])
        return unpack(rows[0][0]) if rows else None

    def put(self, table: Table, rows: Iterable[tuple[str, str, bytes]]) -> None:
        """Id, key and packed report."""
        self._write(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", rows)

    def forget(self, ids: Collection[str], tables: Iterable[Table] = _TABLES) -> None:
        for table in tables:
            self._write(f"DELETE FROM {table} WHERE id = ?", [(each,) for each in ids])

    def _read(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        if self._database:
            try:
                return self._database.read(query, values)
            except sqlite3.DatabaseError as error:
                self._database.rebuild_after(error)
        return []

    def _write(self, query: str, rows: Iterable[Sequence[Any]]) -> None:
        if self._database and (rows := list(rows)):
            try:
                self._database.write(query, rows)
            except sqlite3.DatabaseError as error:
                self._database.rebuild_after(error)
                with suppress(sqlite3.DatabaseError):
                    self._database.write(query, rows)


def pack(report: Report) -> bytes:
    """Compressed, which also gives it a checksum."""
    values = vars(report) | {"findings": [list(vars(each).values()) for each in report.findings]}
    return zlib.compress(json.dumps(values, default=lambda array: array.tolist()).encode())


def unpack(packed: bytes) -> Report | None:
    try:
        values = json.loads(zlib.decompress(packed))
        return Report(**values | {"findings": tuple(Finding(*f) for f in values["findings"])})
    except (zlib.error, ValueError, TypeError, KeyError):
        return None

"""An SQLite file that is only a cache: shared between processes, and replaced if it is damaged."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from segment_marker.errors import TeleopError


class Database:
    """A file of another `version` is emptied. Where it cannot be written, a copy is in memory."""

    _connection: sqlite3.Connection

    def __init__(
        self,
        path: Path,
        schema: str,
        version: int,
        prepare: Callable[[sqlite3.Connection], None] = lambda _: None,
    ) -> None:
        self._path, self._schema, self._version, self._prepare = path, schema, version, prepare
        try:
            self._open()
        except sqlite3.DatabaseError as error:
            self.rebuild_after(error)

    def close(self) -> None:
        self._connection.close()

    def read(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    def write(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        rows = list(rows)
        try:
            self._write(sql, rows)
        except sqlite3.OperationalError as error:
            # A full disk, or a file that was deleted under us, must not stop the command.
            self._refuse_if_locked(error)
            self._connection = self._in_memory(self._connection)
            self._prepare(self._connection)
            self._write(sql, rows)

    def rebuild_after(self, error: sqlite3.DatabaseError) -> None:
        self._refuse_if_locked(error)
        with suppress(AttributeError):
            self.close()
        try:
            self._path.unlink(missing_ok=True)
            self._open()
        except (OSError, sqlite3.DatabaseError):
            self._start(sqlite3.connect(":memory:"))

    def _write(self, sql: str, rows: list[Sequence[Any]]) -> None:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            self._connection.executemany(sql, rows)

    def _open(self) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
        exists = self._path.exists()
        if all(os.access(each, os.W_OK) for each in [self._path.parent, *[self._path] * exists]):
            self._start(sqlite3.connect(self._path, timeout=60))
        elif exists:
            uri = f"{self._path.absolute().as_uri()}?mode=ro"
            self._start(self._in_memory(sqlite3.connect(uri, timeout=60, uri=True)))
        else:
            self._start(sqlite3.connect(":memory:"))

    def _start(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # No write-ahead log, which needs memory that machines on shared storage do not share.
        # Deleted rows are overwritten, since erasing an operator must leave nothing.
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
        if self.read("PRAGMA user_version")[0][0] != self._version:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if self.read("PRAGMA user_version")[0][0] != self._version:
                    for (name,) in self.read("SELECT name FROM sqlite_master WHERE type = 'table'"):
                        connection.execute('DROP TABLE "{}"'.format(name.replace('"', '""')))
                    for statement in self._schema.split(";"):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {self._version}")
        self._prepare(connection)

    @staticmethod
    def _in_memory(source: sqlite3.Connection) -> sqlite3.Connection:
        with closing(source):
            source.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def _refuse_if_locked(self, error: sqlite3.DatabaseError) -> None:
        if "locked" in str(error):
            raise TeleopError(f"another process has held {self._path} for a minute") from None

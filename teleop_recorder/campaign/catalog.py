"""An index of the episode folders, in SQLite. It can be deleted at any time, and is rebuilt."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import segment_marker
from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.database import Database
from teleop_recorder.campaign.entry import Entry, verdict_of
from teleop_recorder.campaign.filters import Filter, searchable
from teleop_recorder.campaign.routing import needs_by_facts
from teleop_recorder.campaign.signatures import Signer, unchanged
from teleop_recorder.workers.pool import Inline, Pool
from teleop_recorder.workers.progress import Progress, quietly

__all__ = ["Catalog", "Entry", "Filter"]

T = TypeVar("T")
FILE = ".cache/catalog.sqlite"
_BATCH = 200
_STAT_BATCH = 5000
_OWN = Entry._fields[: Entry._fields.index("task")]
_FILTERED = "task rig source outcome decision held golden explained conditions causes search"
_READ = *_OWN, "files", "shared", *_FILTERED.split(), "seen_by_gate"
_JUDGED = "checks", "gate", "rules"
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS episodes (
    {", ".join(_READ + _JUDGED)}, PRIMARY KEY (id)
) WITHOUT ROWID;
"""
_STORE = f"""
INSERT INTO episodes ({", ".join(_READ)}) VALUES ({", ".join("?" * len(_READ))})
ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _READ[1:])},
rules = CASE WHEN seen_by_gate = excluded.seen_by_gate THEN rules END
"""
_EVERYTHING = Filter()
_Unread = tuple[Path, str, str]


class Catalog:
    """For one thread. It shows the folders as they were at the last `refresh`, by anybody."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self._rules = _rules(campaign)
        self._database = Database(campaign.root / FILE, _SCHEMA, _version(), self._prepare)

    def __enter__(self) -> "Catalog":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def refresh(
        self,
        pool: Pool | None = None,
        ids: Iterable[str] | None = None,
        progress: Progress = quietly,
        quick: bool = False,
    ) -> list[str]:
        """Read what is new or changed, among `ids` or in all. Gives those ids.

        `quick` takes a third of the time, by trusting that no closed bag was damaged in place.
        """
        self._rules = _rules(self.campaign)
        pool, wanted = pool or Inline(), None if ids is None else list(ids)
        if wanted == []:
            return []
        unread = self._healing(lambda: self._unread(wanted, quick, pool), refill=bool(wanted))
        batches = (unread[start : start + _BATCH] for start in range(0, len(unread), _BATCH))
        for number, rows in enumerate(pool.map(_read_rows, batches)):
            if len(unread) > _BATCH:
                progress("Indexing", number * _BATCH, len(unread))
            self._database.write(_STORE, rows)
        return [folder.name for folder, _, _ in unread]

    def entries(
        self,
        where: Filter = _EVERYTHING,
        limit: int | None = None,
        offset: int = 0,
        newest_first: bool = False,
    ) -> list[Entry]:
        sql, values = where.as_sql()
        order = f"ORDER BY id {'DESC' if newest_first else ''} LIMIT ? OFFSET ?"
        values += [-1 if limit is None else limit, offset]
        columns = ", ".join([*_OWN, "shared", "checks", "gate"])
        rows = self._query(f"SELECT {columns} FROM current WHERE {sql} {order}", values)
        return [tuple.__new__(Entry, row[:-3] + _decoded(*row[-3:])) for row in rows]

    def ids(self, where: Filter) -> set[str]:
        sql, values = where.as_sql()
        return {name for (name,) in self._query(f"SELECT id FROM current WHERE {sql}", values)}

    def entry(self, episode_id: str) -> Entry | None:
        return next(iter(self.entries(Filter(ids=[episode_id]))), None)

    def count(self, where: Filter = _EVERYTHING) -> int:
        sql, values = where.as_sql()
        return int(self._query(f"SELECT count(*) FROM current WHERE {sql}", values)[0][0])

    def known(self) -> dict[str, list[str]]:
        """The values that episodes have: `task`, `rig`, `operator`, `condition` and each `KEY=`."""
        sql = "SELECT DISTINCT task, rig, operator, conditions FROM episodes WHERE problem IS NULL"
        found: dict[str, set[str]] = {"task": set(), "rig": set(), "operator": set()}
        for *names, conditions in self._query(sql, []):
            pairs = list(zip(("task", "rig", "operator"), names, strict=True))
            for key, value in json.loads(conditions).items():
                pairs += [("condition", key), (f"{key}=", value)]
            for what, value in pairs:
                found.setdefault(what, set()).add(value)
        return {what: sorted(values) for what, values in found.items()}

    def possible_copies(self) -> list[str]:
        """The judged episodes that began together with another, or were found to be copies."""
        together = "SELECT began_ns FROM episodes GROUP BY began_ns HAVING count(*) > 1"
        where = f"began_ns IN ({together}) OR instr(checks, '\"integrity.copy\"')"
        sql = f"SELECT id FROM current WHERE gate IS NOT NULL AND problem IS NULL AND ({where})"
        return [name for (name,) in self._query(sql, [])]

    def set_verdicts(self, verdicts: Iterable[tuple[str, str, str, Iterable[str]]]) -> None:
        """Each is the id, the signature that was checked, the verdict, and the findings' checks."""
        rows = (
            (verdict, json.dumps(sorted(set(checks))), self._rules, episode_id, signature)
            for episode_id, signature, verdict, checks in verdicts
        )
        while batch := list(islice(rows, 5000)):
            self._database.write(
                "UPDATE episodes SET gate = ?1, checks = ?2, rules = ?3 WHERE id = ?4 AND "
                "signature = ?5 AND (gate, checks, rules) IS NOT (?1, ?2, ?3)",
                batch,
            )

    def _unread(self, ids: list[str] | None, quick: bool, pool: Pool) -> list[_Unread]:
        """Also drops the rows of episodes that are gone."""
        sql, values = Filter(ids=ids or ()).as_sql()
        stored = self._database.read(
            f"SELECT id, signature, files, problem IS NULL FROM episodes WHERE {sql}", values
        )
        folder, present = self.campaign.episodes_folder, set(self.campaign.episode_ids(ids))
        if gone := [row[:1] for row in stored if row[0] not in present]:
            self._database.write("DELETE FROM episodes WHERE id = ?", gone)
        if not present:
            return []
        parts = [
            stored[start : start + _STAT_BATCH] for start in range(0, len(stored), _STAT_BATCH)
        ]
        workers = pool if len(parts) > 1 else Inline()
        for names in workers.map(partial(unchanged, folder.absolute(), quick), parts):
            present.difference_update(names)
        for name in present:
            _require_text(folder, name)
        with Signer(folder) as signer:
            listed = ((name, signer.bag_files(name)) for name in sorted(present))
            return [(folder.absolute() / n, files, signer.sign(n, files)) for n, files in listed]

    def _query(self, sql: str, values: Sequence[Any]) -> list[Any]:
        return self._healing(lambda: self._database.read(sql, values), refill=True)

    def _healing(self, work: Callable[[], T], refill: bool) -> T:
        try:
            return work()
        except sqlite3.DatabaseError as error:
            self._database.rebuild_after(error)
        if refill:
            self.refresh()
        return work()

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.create_function("verdict_of", 2, verdict_of, deterministic=True)
        connection.create_function("needs_any", 8, _needs_any, deterministic=True)
        connection.create_function("rules_now", 0, lambda: self._rules, deterministic=True)
        connection.execute(
            f"""CREATE TEMP VIEW current AS SELECT {", ".join(_READ)},
            CASE WHEN rules = rules_now() THEN checks ELSE '[]' END AS checks,
            CASE WHEN rules = rules_now() THEN gate END AS gate FROM episodes"""
        )


def _require_text(folder: Path, name: str) -> None:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise TeleopError(f"rename {name!a} in {folder}: its name is not UTF-8") from None


def _read_rows(batch: list[_Unread]) -> list[tuple[Any, ...]]:
    return [_row(*each) for each in batch]


def _row(folder: Path, files: str, signature: str) -> tuple[Any, ...]:
    # Here, since a command that finds nothing new starts sooner without the bag reader.
    from teleop_recorder.campaign.indexing import index

    entry, seen_by_gate = index(folder, signature)
    values = entry._asdict() | {
        "shared": json.dumps(entry[len(_OWN) : -2], default=dict),
        "conditions": json.dumps(dict(entry.conditions)),
        "causes": json.dumps(entry.causes),
        "search": searchable(
            " | ".join([entry.id, entry.task, entry.instruction, *entry.language])
        ),
        "files": files,
        "seen_by_gate": seen_by_gate,
    }
    return tuple(values[name] for name in _READ)


@lru_cache(maxsize=20_000)
def _decoded(shared: str, checks: str, gate: str | None) -> tuple[Any, ...]:
    """The fields after `_OWN`. Episodes have few distinct values, so most cost a look-up."""
    values = *json.loads(shared), json.loads(checks), gate
    return tuple(tuple(each) if isinstance(each, list) else each for each in values)


@lru_cache(maxsize=20_000)
def _needs_any(wanted: str, *facts: Any) -> bool:
    outcome, held, decision, gate, *lists, explained = facts
    checks, causes = (tuple(json.loads(each)) for each in lists)
    found = needs_by_facts(outcome, held, decision, gate, checks, causes, explained)
    return not set(found).isdisjoint(json.loads(wanted))


def _rules(campaign: Campaign) -> int:
    """A verdict holds for these settings and this latency calibration."""
    latencies = b""
    with suppress(FileNotFoundError):
        latencies = (campaign.root / "latency.jsonl").read_bytes()
    return zlib.crc32(latencies + campaign.protocol.model_dump_json(include={"quality"}).encode())


@lru_cache(maxsize=1)
def _version() -> int:
    """Changes with the code that makes a row."""

    def sources() -> Iterator[Path]:
        names = "catalog", "entry", "indexing", "episode", "review", "corrections", "signatures"
        yield from (Path(__file__).with_name(f"{name}.py") for name in names)
        yield Path(segment_marker.__file__).with_name("timeline.py")

    return zlib.crc32(b"".join(path.read_bytes() for path in sources())) >> 1

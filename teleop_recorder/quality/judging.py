"""One run of the gate: examine what has changed, compare, and keep the results."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from teleop_recorder.campaign import latency
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Entry
from teleop_recorder.campaign.code_version import code_version
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.config.checks import BROKEN_CHECK, UNREADABLE
from teleop_recorder.config.quality import Quality
from teleop_recorder.quality import duplicates, memory
from teleop_recorder.quality.examine import compare, examine
from teleop_recorder.quality.finding import Report
from teleop_recorder.quality.peers import Relations
from teleop_recorder.quality.store import Store, pack, unpack
from teleop_recorder.workers.pool import Pool
from teleop_recorder.workers.progress import Progress

_BATCH = 500


def _version() -> str:
    return code_version("quality", "opencv-python-headless", "scipy")[:24]


def rules_of(campaign: Campaign) -> str:
    """Changes with all that a report depends on, apart from episodes."""
    digest = hashlib.sha256((_version() + campaign.protocol.quality.model_dump_json()).encode())
    with suppress(FileNotFoundError):
        digest.update((campaign.root / latency.FILE_NAME).read_bytes())
    return digest.hexdigest()[:24]


@dataclass(frozen=True)
class _Job:
    folder: Path
    limits: Quality
    memory_file: Path | None
    memory_key: str
    threads: int


def _work(job: _Job) -> tuple[bytes, bool]:
    """The packed report, and whether it may be kept."""
    kept = memory.recall(job.memory_file, job.memory_key) if job.memory_file else {}
    known = len(kept)
    report = examine(Episode(job.folder), job.limits, kept, job.threads)
    if job.memory_file and len(kept) > known:
        memory.keep(job.memory_file, job.memory_key, kept)
    return pack(report), _lasts(report)


def _lasts(report: Report) -> bool:
    """A missing disk or a lack of memory may be over by the next run."""
    return all(each.check not in (UNREADABLE, BROKEN_CHECK) for each in report.findings)


class Judge:
    """For readable entries. `context` holds them, and all that they are compared with."""

    def __init__(
        self, campaign: Campaign, store: Store, context: Iterable[Entry], use_cache: bool = True
    ) -> None:
        self._root, self._limits = campaign.root.absolute(), campaign.protocol.quality
        self._episodes = campaign.episodes_folder.absolute()
        self._store, self._use_cache, self._rules = store, use_cache, rules_of(campaign)
        self.relations = Relations(context, self._limits.peers)
        self._fresh: dict[str, bytes] = {}
        self._firsts: dict[tuple[int, str | None], str] = {}
        self._read = lru_cache(self._limits.peers + 2)(self._read_anew)
        self._entries: dict[str, Entry] = {}

    def unjudged(self, entries: Sequence[Entry]) -> list[Entry]:
        keys = self._store.keys("judged", [each.id for each in entries])
        return [each for each in entries if keys.get(each.id) != self._basis(each)]

    def stored(self, entry: Entry, with_measures: bool = True) -> Report | None:
        report = self._store.get("judged", entry.id, self._basis(entry))
        if not report or not with_measures:
            return report
        own = self._store.get("examined", entry.id, self._key(entry))
        return own and replace(report, measures=own.measures)

    def judge(
        self, entries: Sequence[Entry], pool: Pool, progress: Progress
    ) -> Iterator[list[Report]]:
        """In batches, in no order."""
        # Of those that began together, the last one's twins include all the others' twins.
        lasts = {each.began_ns: each for each in sorted(entries, key=lambda each: each.id)}
        twins = [twin for each in lasts.values() for twin in self.relations.twins(each)]
        self._entries = {peer.id: peer for each in entries for peer in self.relations.peers(each)}
        self._entries |= {each.id: each for each in (*twins, *entries)}
        self._examine(pool, progress)
        for twin in twins:
            fingerprint = duplicates.fingerprint_of(self._read(twin.id))
            self._firsts.setdefault((twin.began_ns, fingerprint), twin.id)
        # In this order each report is read once, as the window of peers moves along.
        ordered = sorted(entries, key=lambda each: (each.task, each.rig, each.id))
        for start in range(0, len(ordered), _BATCH):
            if len(ordered) > _BATCH:
                progress("Comparing", start, len(ordered))
            batch = [self._compared(entry) for entry in ordered[start : start + _BATCH]]
            yield batch
            # Only now, when the caller has stored their verdicts, do they count as judged.
            self._store.put("judged", map(self._judged, filter(_lasts, batch)))

    def _judged(self, report: Report) -> tuple[str, str, bytes]:
        return report.id, self._basis(self._entries[report.id]), pack(replace(report, measures={}))

    def _examine(self, pool: Pool, progress: Progress) -> None:
        keys = self._store.keys("examined", self._entries)
        due = [each for n, each in sorted(self._entries.items()) if keys.get(n) != self._key(each)]
        if due:
            progress("Checking", 0, len(due))
        # The last episodes take up the cores that the others leave.
        first_of_last = len(due) - pool.workers
        jobs = (self._job(e, pool.workers if n >= first_of_last else 1) for n, e in enumerate(due))
        results = zip(due, pool.map(_work, jobs), strict=True)
        for done, (entry, result) in enumerate(results, 1):
            self._keep(entry, *result)
            progress("Checking", done, len(due))

    def _keep(self, entry: Entry, packed: bytes, lasts: bool) -> None:
        self._fresh[entry.id] = packed
        if lasts:
            self._store.put("examined", [(entry.id, self._key(entry), packed)])

    def _read_anew(self, episode_id: str) -> Report:
        entry = self._entries[episode_id]
        if episode_id not in self._fresh:
            if report := self._store.get("examined", episode_id, self._key(entry)):
                return report
            # The cache has lost it since we looked.
            self._keep(entry, *_work(self._job(entry)))
        report = unpack(self._fresh[episode_id])
        assert report
        return report

    def _compared(self, entry: Entry) -> Report:
        peers = [self._read(each.id) for each in self.relations.peers(entry)]
        own = self._read(entry.id)
        fingerprint = duplicates.fingerprint_of(own)
        original = self._firsts.get((entry.began_ns, fingerprint)) if fingerprint else None
        return compare(own, peers, self._limits, duplicates.repeats(own, original, peers))

    def _job(self, entry: Entry, threads: int = 1) -> _Job:
        file = self._root / memory.FOLDER / entry.id if self._use_cache else None
        key = f"{_version()}/{entry.bag_signature}"
        return _Job(self._episodes / entry.id, self._limits, file, key, threads)

    def _key(self, entry: Entry) -> str:
        return f"{self._rules}/{entry.signature}"

    def _basis(self, entry: Entry) -> str:
        return f"{self._rules}/{entry.signature}/{self.relations.digest(entry)}"

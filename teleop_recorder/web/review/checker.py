"""Runs the gate on unchecked episodes, in a process that yields to everything else."""

import os
import threading
import time
from collections import OrderedDict
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Filter
from teleop_recorder.campaign.consent import consenting
from teleop_recorder.quality import gate, lapses
from teleop_recorder.quality.finding import Report
from teleop_recorder.web.review.desk import Desk
from teleop_recorder.web.review.episodes import Episodes, Found
from teleop_recorder.workers.local import LocalPool

_IDLE_S = 1
_AFTER_ERROR_S = 10
_BATCH_S = 0.5
"""An episode that was just edited waits about this long for its turn."""
_MOST_IN_BATCH = 8
_TAKEN_AT_ONCE = 400
_REPORTS_KEPT = 64
_NICENESS = 10


class Checker(threading.Thread):
    def __init__(self, episodes: Episodes, desk: Desk) -> None:
        super().__init__(daemon=True)
        self.activity = ""
        self._episodes, self._desk = episodes, desk
        self._pool: LocalPool | None = None
        self._lock, self._wake, self._stopped = threading.Lock(), threading.Event(), False
        self._urgent: OrderedDict[object, str] = OrderedDict()
        self._reports: OrderedDict[object, Report | str] = OrderedDict()
        self._tried: dict[str, object] = {}
        self._edition: object = None
        self._membership: object = None

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._wake.set()
        self._end_worker()
        self.join()

    def check_soon(self, found: Found, surroundings: str) -> Report | str | None:
        """None until it has been checked. A string is why it could not be."""
        episode = found.episode
        key = episode.id, found.bag, episode.revision, surroundings, self._episodes.settings
        with self._lock:
            if key in self._reports:
                return self._reports[key]
            self._urgent[key] = found.episode.id
            self._urgent.move_to_end(key)
        self._wake.set()
        return None

    def run(self) -> None:
        due, left, size = list[tuple[str, object]](), 0, 1
        while not self._stopped:
            self._wake.clear()
            try:
                if self._urgent:
                    self._check_urgent()
                    continue
                if not due and self._desk.is_shared and self._edition != self._desk.edition:
                    due, left = self._desk.submit(self._unchecked).result()
                self.activity = f"Checking, {left:,} to go" if due else ""
                if not due:
                    self._wake.wait(_IDLE_S)
                    continue
                batch, due, began = dict(due[:size]), due[size:], time.monotonic()
                self._tried |= batch
                left, self._edition = left - len(batch), None
                self._check(list(batch))
                fitting = size * _BATCH_S / (time.monotonic() - began)
                size = min(max(int(fitting), 1), _MOST_IN_BATCH)
            except Exception as error:
                self.activity = f"Cannot check: {error}"
                self._wake.wait(_AFTER_ERROR_S * (not self._stopped))

    def _unchecked(self, catalog: Catalog) -> tuple[list[tuple[str, object]], int]:
        """The oldest of them with their states, after any lapsed copies, and how many there are."""
        self._edition, settings = self._desk.edition, self._episodes.settings
        where = Filter(verdicts=["unchecked"], consenting=consenting(catalog.campaign))
        entries = catalog.entries(where, len(self._tried) + _TAKEN_AT_ONCE)
        states = {each.id: (each.signature, settings) for each in entries}
        # One that got no verdict, as while it is being recorded, waits until it changes.
        self._tried = {n: state for n, state in self._tried.items() if state == states.get(n)}
        due: list[tuple[str, object]] = [e for e in states.items() if e[0] not in self._tried]
        left = catalog.count(where) - len(self._tried) if due else 0
        lapsed: list[tuple[str, object]] = []
        if (membership := lapses.membership(catalog)) != self._membership:
            lapsed = [(name, None) for name in lapses.lapsed_copies(catalog)]
            self._membership = membership
        return lapsed + due, len(lapsed) + left

    def _check_urgent(self) -> None:
        with self._lock:
            key, name = self._urgent.popitem()
        result: Report | str
        try:
            result = next(iter(self._check([name])), "it is still being written")
        except Exception as error:
            result = str(error)
        with self._lock:
            self._urgent.pop(key, None)
            self._reports[key] = result
            if len(self._reports) > _REPORTS_KEPT:
                self._reports.popitem(last=False)

    def _check(self, ids: list[str]) -> list[Report]:
        if not (inside := [name for name in ids if self._episodes.bag_of(name)]):
            return []
        with self._lock:
            if self._stopped:
                raise TeleopError("the server is stopping")
            is_new, self._pool = not self._pool, self._pool or LocalPool(1)
            pool = self._pool
        try:
            pool.run(os.nice, [_NICENESS] * is_new)
            return next(pool.map(_check, [(self._episodes.root, inside)]))
        except Exception:
            self._end_worker()
            raise

    def _end_worker(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            # As after an error, so that it does not finish its episode first.
            pool.__exit__(InterruptedError)


def _check(job: tuple[Path, list[str]]) -> list[Report]:
    return gate.check(Campaign(job[0]), job[1])

"""Finds new episodes and checks unchecked ones, in a process that yields to everything else."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import FILE, Catalog, Filter
from teleop_recorder.campaign.consent import withdrawn
from teleop_recorder.quality import gate
from teleop_recorder.quality.finding import Report
from teleop_recorder.web.review.desk import Desk
from teleop_recorder.web.review.episodes import Episodes, Found
from teleop_recorder.workers.local import LocalPool

T = TypeVar("T")
_LOOK_S = 2
_BATCH_S = 0.5
"""An episode that was just edited waits about this long for its turn."""
_MOST_IN_BATCH = 8
_REPORTS_KEPT = 64


class Keeper:
    def __init__(self, episodes: Episodes, desk: Desk) -> None:
        self.activity = "Looking for episodes"
        self._episodes, self._desk = episodes, desk
        self._pool: LocalPool | None = None
        self._lock, self._wake, self._stopped = threading.Lock(), threading.Event(), False
        self._urgent: OrderedDict[object, str] = OrderedDict()
        self._reports: OrderedDict[object, Report | str] = OrderedDict()
        self._states: dict[str, object] = {}
        self._tried: dict[str, object] = {}
        self._thread = threading.Thread(target=self._keep, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._wake.set()
        self._end_worker()
        self._thread.join()

    def check_soon(self, found: Found) -> Report | str | None:
        """None until it has been checked. A string is why it could not be."""
        key = found.episode.id, found.bag, found.episode.revision, self._episodes.settings
        with self._lock:
            if key in self._reports:
                return self._reports[key]
            self._urgent[key] = found.episode.id
        self._wake.set()
        return None

    def _keep(self) -> None:
        look_at, size, due = 0.0, 1, list[str]()
        while not self._stopped:
            self._wake.clear()
            began = time.monotonic()
            try:
                if self._urgent:
                    self._check_urgent()
                elif began >= look_at:
                    look_at, due = began + _LOOK_S, self._look()
                    look_at += (time.monotonic() - began) * 10
                    self.activity = _checking(due)
                elif due:
                    batch, due = due[:size], due[size:]
                    self._check(batch)
                    fitting = size * _BATCH_S / (time.monotonic() - began)
                    size = min(max(int(fitting), 1), _MOST_IN_BATCH)
                    self.activity = _checking(due)
                else:
                    self._wake.wait(look_at - began)
            except Exception as error:
                # The page goes on working, and says why nothing new is coming.
                self.activity, look_at = f"Cannot check: {error}", time.monotonic() + 5 * _LOOK_S

    def _look(self) -> list[str]:
        """Brings the catalog up to date, and gives the ids that are to be checked."""
        root = self._episodes.root
        places = (root / FILE, (root / FILE).parent, root)
        if not os.access(next(each for each in places if each.exists()), os.W_OK):
            # The worker can share nothing through such a campaign.
            self._desk.refresh().result()
            return []
        settings, unchecked = self._episodes.settings, self._in_worker(_unchecked, root)
        self._states = {name: (signature, settings) for name, signature in unchecked.items()}
        # One that still has no verdict, as while it is recorded, waits until it changes.
        self._tried = {n: state for n, state in self._tried.items() if state == self._states.get(n)}
        return [name for name in unchecked if name not in self._tried]

    def _check(self, ids: list[str]) -> None:
        self._tried |= {name: self._states[name] for name in ids}
        if inside := [name for name in ids if self._episodes.bag_of(name)]:
            self._in_worker(_check, (self._episodes.root, inside))

    def _check_urgent(self) -> None:
        with self._lock:
            key, name = self._urgent.popitem()
        result: Report | str
        try:
            [result] = self._in_worker(_check, (self._episodes.root, [name])) or [
                "it is unfinished"
            ]
        except Exception as error:
            result = str(error)
        with self._lock:
            self._urgent.pop(key, None)
            self._reports[key] = result
            if len(self._reports) > _REPORTS_KEPT:
                self._reports.popitem(last=False)

    def _in_worker(self, function: Callable[[Any], T], argument: object) -> T:
        with self._lock:
            if self._stopped:
                raise TeleopError("the server is stopping")
            is_new, self._pool = not self._pool, self._pool or LocalPool(1)
            pool = self._pool
        try:
            pool.run(os.nice, [15] * is_new)
            return next(pool.map(function, [argument]))
        except Exception:
            self._end_worker()
            raise

    def _end_worker(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.__exit__(KeyboardInterrupt)


def _checking(due: list[str]) -> str:
    return f"Checking, {len(due):,} to go" if due else ""


def _unchecked(root: Path) -> dict[str, str]:
    """Each one's signature, oldest first."""
    campaign = Campaign(root)
    with Catalog(campaign) as catalog:
        catalog.refresh()
        entries = catalog.entries(Filter(verdicts=["unchecked"], without_operators=withdrawn(campaign)))
    return {each.id: each.signature for each in entries}


def _check(job: tuple[Path, list[str]]) -> list[Report]:
    return gate.check(Campaign(job[0]), job[1])

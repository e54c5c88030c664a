"""A thread on which the server asks the catalog, one question at a time."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from teleop_recorder.campaign.catalog import FILE, Catalog
from teleop_recorder.web.review.episodes import Episodes, changed_ns

T = TypeVar("T")


class Desk:
    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._thread = ThreadPoolExecutor(1, "catalog")
        self._open: tuple[object, Catalog] | None = None
        self._refreshes = 0

    @property
    def edition(self) -> tuple[object, ...]:
        """Changes when an answer might."""
        return self._refreshes, changed_ns(self._episodes.root / FILE), self._episodes.settings

    @property
    def is_shared(self) -> bool:
        """In a read-only campaign, each process has a catalog of its own in memory."""
        file = self._episodes.root / FILE
        return os.access(next(each for each in (file, *file.parents) if each.exists()), os.W_OK)

    def submit(self, work: Callable[[Catalog], T]) -> Future[T]:
        return self._thread.submit(lambda: work(self._catalog()))

    async def ask(self, work: Callable[[Catalog], T]) -> T:
        return await asyncio.wrap_future(self.submit(work))

    def refresh(self, ids: list[str] | None = None, quick: bool = False) -> Future[list[str]]:
        def work(catalog: Catalog) -> list[str]:
            changed = catalog.refresh(ids=ids, quick=quick)
            self._refreshes += bool(changed)
            return changed

        return self.submit(work)

    def close(self) -> None:
        self._thread.submit(self._close)
        self._thread.shutdown()

    def _catalog(self) -> Catalog:
        # A connection would go on reading a file that has been deleted, or rebuilt by another.
        if self._open and self._open[0] != self._identity():
            self._close()
        if not self._open:
            catalog = Catalog(self._episodes.campaign)
            self._open = self._identity(), catalog
        return self._open[1]

    def _identity(self) -> object:
        file = self._episodes.root / FILE
        return self._episodes.settings, file.exists() and file.stat().st_ino

    def _close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

"""Keeps the catalog up to date, so that new episodes appear with no restart."""

import threading
import time
from contextlib import closing
from itertools import count

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.web.review.desk import Desk
from teleop_recorder.web.review.episodes import Episodes
from teleop_recorder.workers.choose import open_pool

_LOOK_S = 1.0
_REST_S = 100e-6
"""For each episode, between looks."""
_THOROUGH_EVERY = 30
"""The looks between trust that no closed bag has changed."""
_MANY = 200


class Finder(threading.Thread):
    def __init__(self, episodes: Episodes, desk: Desk) -> None:
        super().__init__(daemon=True)
        self.activity = "Looking for episodes"
        self._episodes, self._desk = episodes, desk
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        # A look at every episode takes long enough to be felt by a list that waits behind it.
        with closing(Desk(self._episodes)) as own:
            self._look(own if self._desk.is_shared else self._desk)

    def _look(self, desk: Desk) -> None:
        for number in count():
            began, present = time.monotonic(), 0
            try:
                present = len(self._episodes.campaign.episode_ids())
                if present - desk.submit(Catalog.count).result() > _MANY and desk.is_shared:
                    self._index()
                changed = desk.refresh(quick=number % _THOROUGH_EVERY > 0).result()
                # On a full disk, each desk is left with a catalog of its own.
                self._desk.refresh(changed).result()
                self.activity = ""
            except Exception as error:
                # The page goes on working, and says why nothing new is coming.
                self.activity = f"Cannot look for episodes: {error}"
            # On a network's disk, a look can take long whatever the number of episodes.
            if self._stopped.wait(_LOOK_S + present * _REST_S + min(time.monotonic() - began, 30)):
                return

    def _index(self) -> None:
        """In other processes, and away from the desk, so that the list fills while it is used."""

        def progress(_: str, done: int, total: int) -> None:
            if self._stopped.is_set():
                raise TeleopError("the server is stopping")
            self.activity = f"Indexing, {total - done:,} to go"

        with open_pool() as pool, Catalog(self._episodes.campaign) as catalog:
            catalog.refresh(pool, progress=progress)

"""The episodes that are open, within a memory budget."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

from teleop_recorder.campaign.latency import saved_latencies
from teleop_recorder.web.review.episodes import Found
from teleop_recorder.web.review.reel import Reel

BUDGET_BYTES = 400 << 20
_MOST = 32
_LEAST = 2
"""A comparison needs both of its episodes, whatever their size."""
_AT_ONCE = 3


def reel_key(found: Found) -> tuple[object, ...]:
    """Changes whenever reading the bag would give something else."""
    episode = found.episode
    saved = saved_latencies(episode.folder.parent.parent, episode.header) if episode.header else {}
    return episode.id, found.bag, *sorted(saved.items())


class Reels:
    """For the event loop's thread."""

    def __init__(self, budget_bytes: int = BUDGET_BYTES) -> None:
        self._budget_bytes = budget_bytes
        self._open: OrderedDict[object, Reel] = OrderedDict()
        self._loading: dict[object, asyncio.Future[Reel]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._loading)

    async def get(self, found: Found, gone: Callable[[], Awaitable[bool]]) -> Reel | None:
        """None if the asker has `gone` before its turn, as when a reviewer skips through a list."""
        key = reel_key(found)
        while key not in self._open and key not in self._loading:
            if len(self._loading) < _AT_ONCE:
                self._begin(key, found)
                break
            await asyncio.wait(self._loading.values(), return_when=asyncio.FIRST_COMPLETED)
            if await gone():
                return None
        if key in self._loading:
            return await asyncio.shield(self._loading[key])
        self._open.move_to_end(key)
        return self._open[key]

    def _begin(self, key: object, found: Found) -> None:
        result = Future[Reel]()

        def load() -> None:
            try:
                result.set_result(Reel.load(found.episode))
            except Exception as error:
                result.set_exception(error)

        def keep(loaded: "asyncio.Future[Reel]") -> None:
            del self._loading[key]
            if loaded.cancelled() or loaded.exception():
                return
            self._open[key] = loaded.result()
            while len(self._open) > _LEAST and (
                len(self._open) > _MOST
                or sum(each.size for each in self._open.values()) > self._budget_bytes
            ):
                self._open.popitem(last=False)

        # Not an executor's thread, which Ctrl-C would have to wait for.
        result.set_running_or_notify_cancel()
        threading.Thread(target=load, daemon=True).start()
        self._loading[key] = asyncio.wrap_future(result)
        self._loading[key].add_done_callback(keep)

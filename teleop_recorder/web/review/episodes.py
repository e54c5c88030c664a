"""The only way from an id in a request to an episode's files."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from starlette.exceptions import HTTPException

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import consents
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.latency import FILE_NAME as LATENCY_FILE

_NAME = re.compile(r"[^./\\\x00][^/\\\x00]{0,199}")

Bag = tuple[tuple[str, int, int], ...]
"""Each of its files' name, size and modification time."""


@dataclass(frozen=True)
class Found:
    episode: Episode
    bag: Bag

    @property
    def origin_ns(self) -> int:
        """Pages count time from here, as JavaScript's numbers cannot hold whole stamps."""
        return self.episode.untrimmed.start_ns or 0


class Episodes:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self._campaign = lru_cache(maxsize=1)(lambda _settings: Campaign(self.root))
        self._read = lru_cache(maxsize=256)(self._read_marks)

    @property
    def settings(self) -> tuple[int | None, ...]:
        """Changes with campaign.yaml and with the saved latencies."""
        return tuple(changed_ns(self.root / name) for name in ("campaign.yaml", LATENCY_FILE))

    @property
    def campaign(self) -> Campaign:
        return self._campaign(self.settings)

    def find(self, episode_id: str) -> Found:
        """With its annotations as they are now."""
        bag = self.bag_of(episode_id)
        episode = None if bag is None else self._read(episode_id, bag).again()
        if bag is None or not episode or not self._may_show(episode):
            raise HTTPException(404, "the campaign has no such episode")
        return Found(episode, bag)

    def bag_of(self, episode_id: str) -> Bag | None:
        """None unless the folder and all that is in it are inside the campaign."""
        if not _NAME.fullmatch(episode_id):
            return None
        # The campaign's owner may keep all of `episodes` on another disk.
        home = (self.root / "episodes").resolve()
        try:
            with os.scandir(folder := home / episode_id) as listing:
                files = sorted(listing, key=lambda each: each.name)
            for link in [folder, *(Path(each) for each in files if each.is_symlink())]:
                if not any(map(link.resolve().is_relative_to, (home, self.root))):
                    return None
            bag = [each for each in files if each.name.endswith((".mcap", ".yaml"))]
            return tuple((e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in bag) or None
        except (OSError, ValueError, RuntimeError):
            return None

    def _may_show(self, episode: Episode) -> bool:
        return not episode.header or consents(self.campaign).get(episode.header.operator, False)

    def _read_marks(self, episode_id: str, _bag: Bag) -> Episode:
        return Episode(self.root / "episodes" / episode_id)


def changed_ns(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None

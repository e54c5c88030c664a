"""Which reviewer has which episode open, so that two of them do not do the same work."""

import time

LAPSES_S = 8
"""A page that is in view asks for its episode's report every 3 s."""
_MOST = 1000


class Presence:
    """The event loop writes and the desk reads, so the table is replaced and never changed."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, float]] = {}

    def note(self, reviewer: str, episode_id: str) -> None:
        kept = [pair for pair in self._current() if pair[0] != reviewer][-_MOST:]
        self._seen = dict([*kept, (reviewer, (episode_id, time.monotonic()))])

    def others(self, reviewer: str | None) -> dict[str, list[str]]:
        """By episode."""
        found: dict[str, list[str]] = {}
        for name, (episode_id, _) in sorted(self._current()):
            if name != reviewer:
                found.setdefault(episode_id, []).append(name)
        return found

    def _current(self) -> list[tuple[str, tuple[str, float]]]:
        since_s = time.monotonic() - LAPSES_S
        return [pair for pair in self._seen.items() if pair[1][1] > since_s]

"""Which other episodes a verdict rests on.

They follow from the catalog alone, never from what happens to be cached, so a verdict is the same
in whatever order episodes are checked.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from hashlib import blake2b

from teleop_recorder.campaign.catalog import Catalog, Entry, Filter


class _Line:
    """Entries in id order, with running sums of hashes: any stretch's digest costs the same."""

    __slots__ = ("entries", "ids", "sums")

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.ids: list[str] = []
        self.sums = [0]

    def add(self, entry: Entry, digest: int) -> None:
        self.entries.append(entry)
        self.ids.append(entry.id)
        self.sums.append(self.sums[-1] + digest)


_NOBODY = _Line()


def _peer_group(entry: Entry) -> tuple[str, str]:
    return entry.task, entry.rig


def _stands(entry: Entry) -> bool:
    return not entry.problem and entry.outcome != "discarded" and entry.decision != "reject"


class Relations:
    """An episode's peers are the `count` before it, of the same task and rig.

    So new episodes change no old verdict, except among a task's first, which have only each other.
    """

    def __init__(self, entries: Iterable[Entry], count: int) -> None:
        self._count = count
        self._groups: dict[Hashable, _Line] = defaultdict(_Line)
        self._began: dict[Hashable, _Line] = defaultdict(_Line)
        entries = list(entries)
        together = Counter(each.began_ns for each in entries)
        for entry in sorted(filter(_stands, entries), key=lambda each: each.id):
            text = f"{entry.id}/{entry.signature}".encode(errors="replace")
            digest = int.from_bytes(blake2b(text, digest_size=8).digest(), "little")
            self._groups[_peer_group(entry)].add(entry, digest)
            if together[entry.began_ns] > 1:
                self._began[entry.began_ns].add(entry, digest)

    def peers(self, entry: Entry) -> list[Entry]:
        line, first, last = self._window(entry)
        return [each for each in line.entries[first:last] if each.id != entry.id]

    def is_early(self, entry: Entry) -> bool:
        """Whether it is itself a peer of those before it."""
        line = self._groups.get(_peer_group(entry), _NOBODY)
        return bisect_left(line.ids, entry.id) <= self._count

    def twins(self, entry: Entry) -> list[Entry]:
        """Earlier ids that began at the same instant: only they can hold the same data."""
        line = self._began.get(entry.began_ns, _NOBODY)
        return line.entries[: bisect_left(line.ids, entry.id)]

    def digest(self, entry: Entry) -> str:
        """Changes when its peers or twins do."""
        line, first, last = self._window(entry)
        twins = self._began.get(entry.began_ns, _NOBODY)
        earlier = twins.sums[bisect_left(twins.ids, entry.id)]
        return f"{line.sums[last] - line.sums[first]:x}/{earlier:x}"

    def _window(self, entry: Entry) -> tuple[_Line, int, int]:
        line = self._groups.get(_peer_group(entry), _NOBODY)
        at = bisect_left(line.ids, entry.id)
        if at >= self._count:
            return line, at - self._count, at
        return line, 0, min(self._count + _stands(entry), len(line.ids))


def neighbours(catalog: Catalog, entries: Sequence[Entry], count: int) -> list[Entry]:
    """Enough of the catalog for the `Relations` of a few entries, and the entries themselves."""
    found = {each.id: each for each in entries}
    for entry in (each for each in entries if not each.problem):
        limit = 2 * count + 2
        while True:
            group = Filter(tasks=[entry.task], rigs=[entry.rig])
            newest = catalog.entries(group, limit, newest_first=True)
            before = [each for each in newest if each.id < entry.id and _stands(each)]
            if len(newest) < limit or len(before) > count:
                break
            limit *= 16
        if len(before) > count:
            newest = [each for each in newest if before[count].id <= each.id <= entry.id]
        that_day = catalog.entries(Filter(since=entry.day, until=entry.day))
        found |= {each.id: each for each in newest}
        found |= {each.id: each for each in that_day if each.began_ns == entry.began_ns}
    return list(found.values())

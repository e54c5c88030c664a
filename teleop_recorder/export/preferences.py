"""A/B preferences. Each is stored beside one episode, and concerns two."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.edits import Prefer
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.export.labels import credited


class Pair(NamedTuple):
    a: str
    b: str
    criterion: str
    winner: str
    """`a`, `b` or `tie`."""
    author: str


def read_pairs(
    campaign: Campaign, among: Sequence[Entry], withdrawn: Collection[str]
) -> list[Pair]:
    """Those with both episodes `among` these. Reads no bag."""
    ids = {each.id for each in among}
    # An author may have said it again beside the other episode.
    latest: dict[tuple[frozenset[str], str, str], tuple[int, Pair]] = {}
    for name in (each.id for each in among if each.annotated):
        # An episode that has just gone or been damaged is left out when it is read.
        with suppress(OSError, TeleopError):
            with open(f"{campaign.episodes_folder}/{name}/annotations.jsonl", "rb") as file:  # noqa: PTH123
                if b"preference" not in file.read():
                    continue
            for line in campaign.episode(name).standing_edits:
                if isinstance(said := line.edit, Prefer) and said.other in ids:
                    winner = {"this": "a", "other": "b"}.get(said.winner, "tie")
                    author = credited(line.author, withdrawn)
                    about = frozenset((name, said.other)), said.criterion, line.author
                    at_ns, before = latest.get(about, (0, None))
                    if not before or before.a == name or at_ns <= line.at_ns:
                        pair = Pair(name, said.other, said.criterion, winner, author)
                        latest[about] = line.at_ns, pair
    return sorted(pair for _, pair in latest.values())


def by_episode(pairs: Iterable[Pair]) -> dict[str, list[dict[str, str]]]:
    """Each pair as both of its episodes see it: `winner` is `this`, `other` or `tie`."""
    found: dict[str, list[dict[str, str]]] = {}
    for pair in pairs:
        for side, this, other in (("a", pair.a, pair.b), ("b", pair.b, pair.a)):
            winner = {side: "this", "tie": "tie"}.get(pair.winner, "other")
            seen = {"other": other, "criterion": pair.criterion, "winner": winner}
            found.setdefault(this, []).append(seen | {"author": pair.author})
    return found

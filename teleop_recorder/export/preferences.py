"""A/B preferences. Each is stored beside one episode, and concerns two."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.edits import Prefer
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.review import correct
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
    ids, pairs = {each.id for each in among}, []
    for name in (each.id for each in among if each.annotated):
        # An episode that has just gone or been damaged is left out when it is read.
        with suppress(OSError, TeleopError):
            with open(f"{campaign.episodes_folder}/{name}/annotations.jsonl", "rb") as file:  # noqa: PTH123
                if b"preference" not in file.read():
                    continue
            said = [e for e in campaign.episode(name).standing_edits if isinstance(e.edit, Prefer)]
            for each in correct([], said).review.preferences:
                if each.other in ids:
                    winner = {"this": "a", "other": "b"}.get(each.winner, "tie")
                    author = credited(each.author, withdrawn)
                    pairs.append(Pair(name, each.other, each.criterion, winner, author))
    return sorted(pairs)


def by_episode(pairs: Iterable[Pair]) -> dict[str, list[dict[str, str]]]:
    """Each pair as both of its episodes see it: `winner` is `this`, `other` or `tie`."""
    found: dict[str, list[dict[str, str]]] = {}
    for pair in pairs:
        for side, this, other in (("a", pair.a, pair.b), ("b", pair.b, pair.a)):
            winner = {side: "this", "tie": "tie"}.get(pair.winner, "other")
            seen = {"other": other, "criterion": pair.criterion, "winner": winner}
            found.setdefault(this, []).append(seen | {"author": pair.author})
    return found

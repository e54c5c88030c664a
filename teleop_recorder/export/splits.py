"""Which episodes are held out for evaluation. What was once decided never changes."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from teleop_recorder.campaign.entry import Entry
from teleop_recorder.config.protocol import Eval

Split = Literal["train", "eval"]
Group = tuple[str, str]
"""What `eval.by` can name, and its value."""
Line = tuple[str, str, Split]
"""A group, or `episode` and an id, with its split."""

EPISODE = "episode"


@dataclass
class Record:
    """What earlier exports settled."""

    episodes: dict[str, set[str]] = field(default_factory=lambda: {"train": set(), "eval": set()})
    """By split. An id is in both only if two copies of a campaign disagreed."""
    groups: dict[Group, Split] = field(default_factory=dict)
    """`train` for every group, of any kind, that has an episode in train."""

    def add(self, lines: Iterable[Line]) -> "Record":
        for by, value, split in lines:
            if by == EPISODE:
                self.episodes[split].add(value)
            else:
                self.groups.setdefault((by, value), split)
        return self


class Splits:
    """`of` has each episode's split by its id, or None if it may be in neither.

    `tags` are the episodes' own: by recorded id, the splits that they were given elsewhere, each
    with the kind of group that held it out.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        rule: Eval | None,
        record: Record,
        tags: Mapping[str, Mapping[Split, str]],
    ) -> None:
        self._entries, self._rule, self._record = entries, rule, record
        self._train, self._eval = (
            record.episodes[split] | {name for name, found in tags.items() if split in found}
            for split in ("train", "eval")
        )
        self._held = {group for group, split in record.groups.items() if split == "eval"}
        self._trained = record.groups.keys() - self._held
        for each in entries:
            if each.recorded_id in self._train:
                self._trained.update(groups_of(each))
        for each in entries:
            ways = [rule and rule.by if self._is_new(each) and self._drawn(each) else None]
            ways += [tags[each.recorded_id].get("eval")] if each.recorded_id in tags else []
            for by in filter(None, ways):
                self._held.update({g for g in groups_of(each) if g[0] == by} - self._trained)
        self.of = {each.id: self._split(each) for each in entries}

    def held_by(self, entry: Entry) -> str:
        return next((group[0] for group in groups_of(entry) if group in self._held), EPISODE)

    def settled(self, released: Collection[str]) -> list[tuple[Entry, Split]]:
        """What an export of `released` fixes. With no rule, the unused can be held out later."""
        return [
            (each, split)
            for each in self._entries
            if (split := self.of[each.id])
            and (self._rule or split == "eval" or each.id in released or not self._is_new(each))
        ]

    def new_lines(self, released: Collection[str]) -> list[Line]:
        groups: dict[Group, Split] = dict.fromkeys(sorted(self._held), "eval")
        lines: dict[Line, None] = {}
        for each, split in self.settled(released):
            if each.recorded_id not in self._record.episodes[split]:
                lines[EPISODE, each.recorded_id, split] = None
            for group in groups_of(each) if split == "train" else ():
                groups.setdefault(group, split)
        known = self._record.groups
        return [*((*group, s) for group, s in groups.items() if group not in known), *lines]

    def kept_in_train(self) -> int:
        """How many episodes the rule would hold out, but for earlier exports."""
        return sum(self.of[each.id] == "train" and self._drawn(each) for each in self._entries)

    def _is_new(self, entry: Entry) -> bool:
        return entry.recorded_id not in self._train and entry.recorded_id not in self._eval

    def _drawn(self, entry: Entry) -> bool:
        if not (rule := self._rule):
            return False
        value = entry.recorded_id if rule.by == EPISODE else dict(groups_of(entry)).get(rule.by)
        return value is not None and fraction(rule.by, value) < rule.share

    def _split(self, entry: Entry) -> Split | None:
        held = entry.recorded_id in self._eval or not self._held.isdisjoint(groups_of(entry))
        if entry.recorded_id in self._train:
            return None if held else "train"
        by_itself = self._rule and self._rule.by == EPISODE
        return "eval" if held or (by_itself and self._drawn(entry)) else "train"


def groups_of(entry: Entry) -> list[Group]:
    return [*entry.conditions.items(), ("operator", entry.operator), ("day", entry.day)]


def fraction(by: str, value: str) -> float:
    """In [0, 1), evenly spread, and the same on every machine."""
    digest = hashlib.sha256(f"{by}={value}".encode()).digest()
    return int.from_bytes(digest[:8], "big") / 2**64

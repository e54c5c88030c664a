"""Which episodes are held out for evaluation. What was once decided never changes."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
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
        # Many episodes have the same groups, so each such set is looked at once.
        self._alike: dict[tuple[Group, ...], list[Entry]] = {}
        for each in entries:
            self._alike.setdefault(groups_of(each), []).append(each)
        for groups, members in self._alike.items():
            if not self._train.isdisjoint(each.recorded_id for each in members):
                self._trained.update(groups)
        for groups, members in self._alike.items():
            ways = {tags[e.recorded_id].get("eval") for e in members if e.recorded_id in tags}
            if rule and self._is_drawn(groups) and any(map(self._is_new, members)):
                ways.add(rule.by)
            self._held.update(g for g in groups if g[0] in ways and g not in self._trained)
        self.of: dict[str, Split | None] = {}
        for groups, members in self._alike.items():
            is_held = not self._held.isdisjoint(groups)
            self.of |= {each.id: self._split(each.recorded_id, is_held) for each in members}
            for each in members if tags and not is_held else ():
                # It was held out elsewhere for a group that is in train here.
                if tags.get(each.recorded_id, {}).get("eval") in dict(groups):
                    self.of[each.id] = None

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
        return sum(
            self.of[each.id] == "train" and (is_drawn or self._is_drawn_alone(each.recorded_id))
            for groups, members in self._alike.items()
            for is_drawn in [self._is_drawn(groups)]
            for each in members
        )

    def _is_new(self, entry: Entry) -> bool:
        return entry.recorded_id not in self._train and entry.recorded_id not in self._eval

    def _is_drawn(self, groups: tuple[Group, ...]) -> bool:
        """An episode that lacks the rule's condition is in no group that could be drawn."""
        if not (rule := self._rule) or rule.by == EPISODE:
            return False
        value = dict(groups).get(rule.by)
        return value is not None and fraction(rule.by, value) < rule.share

    def _is_drawn_alone(self, recorded_id: str) -> bool:
        rule = self._rule
        return bool(rule and rule.by == EPISODE and fraction(EPISODE, recorded_id) < rule.share)

    def _split(self, recorded_id: str, is_held: bool) -> Split | None:
        is_held = is_held or recorded_id in self._eval
        if recorded_id in self._train:
            return None if is_held else "train"
        return "eval" if is_held or self._is_drawn_alone(recorded_id) else "train"


def groups_of(entry: Entry) -> tuple[Group, ...]:
    return *_folded(*entry.conditions.items()), ("operator", entry.operator), ("day", entry.day)


@lru_cache(maxsize=10_000)
def _folded(*conditions: Group) -> list[Group]:
    """`Sponge`, from another robot or an edited protocol, is still the sponge."""
    return [(key, value.casefold()) for key, value in conditions]


def fraction(by: str, value: str) -> float:
    """In [0, 1), evenly spread, and the same on every machine."""
    digest = hashlib.sha256(f"{by}={value}".encode()).digest()
    return int.from_bytes(digest[:8], "big") / 2**64

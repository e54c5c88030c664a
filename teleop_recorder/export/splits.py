"""Which episodes are held out for evaluation."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.config.protocol import Eval

Split = Literal["train", "eval"]
FILE_NAME = "splits.jsonl"


class Assignment(Message):
    """One line of splits.jsonl. The first line for a group counts."""

    TOPIC = FILE_NAME

    by: str
    group: str
    split: Split


class Splitter:
    """A group's hash decides once. After that the campaign's record does, whatever the rule."""

    def __init__(self, root: Path, rule: Eval | None) -> None:
        self._file, self._rule = root / FILE_NAME, rule
        stored = journal.read(self._file, Assignment)
        self._known = {(each.by, each.group): each.split for each in reversed(stored)}
        self._ways = {each.by for each in stored}
        self._new: dict[tuple[str, str], Split] = {}

    def split_of(self, groups: Mapping[str, str]) -> Split:
        """`groups` gives an episode's id, operator, day and conditions, by `eval.by`'s names."""
        if settled := self._known.get(("episode", groups["episode"])):
            return settled
        earlier = {self._known.get((by, groups.get(by, ""))) for by in self._ways} - {None}
        split: Split = "eval" if "eval" in earlier else "train"
        if self._rule:
            group = self._rule.by, groups.get(self._rule.by, "")
            if not earlier and _fraction(*group) < self._rule.share:
                split = "eval"
            if group not in self._known and self._new.get(group) != "eval":
                self._new[group] = split
            self._new["episode", groups["episode"]] = split
        return split

    def save(self) -> None:
        if self._new:
            new = [Assignment(by=by, group=group, split=s) for (by, group), s in self._new.items()]
            journal.append(self._file, new)


def _fraction(by: str, group: str) -> float:
    digest = hashlib.sha256(f"{by}={group}".encode()).digest()
    return int.from_bytes(digest[:8], "big") / 2**64

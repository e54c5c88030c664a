"""How one release differs from another."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from teleop_recorder.export.left_out import MOST_LISTED, count
from teleop_recorder.export.manifest import Manifest, ReleasedEpisode

Changes = dict[str, dict[str, Any]]
"""By field, its value in `a` and in `b`."""

_HASHES = {"sha256": "its bag differs", "annotations_sha256": "its annotations file differs"}
_WIDTH = 60


@dataclass(frozen=True)
class Difference:
    a: str
    b: str
    added: list[str]
    removed: list[str]
    changed: dict[str, Changes]
    unchanged: int
    options: Changes
    software: Changes
    preferences: dict[str, list[dict[str, str]]]
    """The pairs `added` and `removed`."""
    files: dict[str, list[str]]
    """The names `added`, `removed` and `changed`."""

    def lines(self) -> list[str]:
        heading = f"Both are release {self.a}" if self.a == self.b else f"From {self.a} to {self.b}"
        lines = [heading]
        for what, changes in (("option", self.options), ("software", self.software)):
            lines += [f"  {what} {_told(name, each)}" for name, each in changes.items()]
        lines.append(
            f"  episodes: {len(self.added)} added, {len(self.removed)} removed, "
            f"{len(self.changed)} changed, {self.unchanged} unchanged"
        )
        changed = [
            f"{name}: {'; '.join(_told(*each) for each in changes.items())}"
            for name, changes in self.changed.items()
        ]
        for sign, texts in (("+", self.added), ("-", self.removed), ("~", changed)):
            lines += [f"    {sign} {text}" for text in texts[:MOST_LISTED]]
            if (more := len(texts) - MOST_LISTED) > 0:
                lines.append(f"    {sign} and {count(more, 'other')}, which --json lists")
        for what, found in (("preferences", self.preferences), ("files", self.files)):
            if counts := [f"{len(each)} {how}" for how, each in found.items() if each]:
                lines.append(f"  {what}: {', '.join(counts)}")
        return lines


def diff(a: Manifest, b: Manifest) -> Difference:
    old, new = ({each.id: each for each in release.episodes} for release in (a, b))
    both = sorted(old.keys() & new.keys())
    changed = {n: found for n in both if (found := _episode_changes(old[n], new[n]))}
    were, are = ({json.dumps(pair): pair for pair in each.preferences} for each in (a, b))
    return Difference(
        a=a.id,
        b=b.id,
        added=sorted(new.keys() - old.keys()),
        removed=sorted(old.keys() - new.keys()),
        changed=changed,
        unchanged=len(both) - len(changed),
        options=_changes(*({"campaign": each.campaign} | each.options for each in (a, b))),
        software=_changes(a.software, b.software),
        preferences={
            "added": [pair for key, pair in are.items() if key not in were],
            "removed": [pair for key, pair in were.items() if key not in are],
        },
        files={
            "added": sorted(b.files.keys() - a.files.keys()),
            "removed": sorted(a.files.keys() - b.files.keys()),
            "changed": [n for n, each in a.files.items() if b.files.get(n, each) != each],
        },
    )


def _episode_changes(a: ReleasedEpisode, b: ReleasedEpisode) -> Changes:
    changes = _changes(_fields(a), _fields(b))
    if changes.keys() & {"instruction", *a.annotations} or any("." in key for key in changes):
        changes.pop("annotations_sha256", None)  # The rest says how.
    return changes


def _fields(episode: ReleasedEpisode) -> dict[str, Any]:
    """Without its place in the dataset, which moves whenever an earlier episode comes or goes."""
    fields = dict(episode)
    fields |= fields.pop("annotations")
    fields["spans"] = [[each.get("first_row"), each.get("length")] for each in episode.spans]
    for name in ("segments", "failures"):
        for number, item in enumerate(fields.pop(name, ())):
            fields |= {f"{name}.{number}.{key}": value for key, value in item.items()}
    return fields


def _changes(a: Mapping[str, Any], b: Mapping[str, Any]) -> Changes:
    return {k: {"a": a.get(k), "b": b.get(k)} for k in {**a, **b} if a.get(k) != b.get(k)}


def _told(name: str, change: dict[str, Any]) -> str:
    if name in _HASHES:
        return _HASHES[name]
    texts = (json.dumps(change[side], ensure_ascii=False) for side in "ab")
    a, b = (text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..." for text in texts)
    return f"{name} {a} -> {b}"

"""Episodes share a dataset only if a policy would see and command the same things in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from teleop_recorder.export.prepare import Prepared


@dataclass(frozen=True)
class Group:
    folder: str
    """Under the export's folder; `.` for an export of one dataset."""
    episodes: list[Prepared]
    difference: str
    """From the first group."""


def group(episodes: Iterable[Prepared]) -> list[Group]:
    by_shape: dict[frozenset[tuple[str, str]], list[Prepared]] = {}
    for episode in episodes:
        by_shape.setdefault(frozenset(episode.shape.items()), []).append(episode)
    groups: list[Group] = []
    for members in by_shape.values():
        name = re.sub(r"[^\w-]+", "_", members[0].embodiment).strip("_-")[:60] or "dataset"
        taken = {each.folder.casefold() for each in groups}
        names = (name, *(f"{name}-{number}" for number in range(2, len(groups) + 2)))
        folder = next(each for each in names if each.casefold() not in taken)
        difference = _difference(members[0].shape, groups[0].episodes[0].shape) if groups else ""
        groups.append(Group(folder if len(by_shape) > 1 else ".", members, difference))
    return groups


def _difference(shape: dict[str, str], first: dict[str, str]) -> str:
    return "; ".join(
        f"{key} is {shape.get(key, 'absent')} instead of {first.get(key, 'absent')}"
        for key in first | shape
        if shape.get(key) != first.get(key)
    )

"""An episode that an export does not take, and how many of them are told briefly."""

from collections.abc import Sequence
from typing import NamedTuple

MOST_LISTED = 20
_EXAMPLES = 3

KINDS = {
    "consent": "without consent",
    "unreadable": "unreadable or unfinished",
    "gate": "failed by the gate",
    "rejected": "rejected by a reviewer",
    "fault": "unable to give right rows",
    "held": "held for review",
    "conflict": "recorded in both splits",
    "outcome": "with an outcome that the recipe does not take",
    "split": "in the other split",
    "filter": "outside the filters",
    "credential": "by an operator with no credential for the task",
    "recipe": "not chosen by the recipe",
}
"""What needs attention comes first."""


class LeftOut(NamedTuple):
    id: str
    reason: str
    kind: str = "fault"


def left_out_lines(left_out: Sequence[LeftOut]) -> list[str]:
    if not left_out:
        return []
    lines = [f"Left out {count(len(left_out), 'episode')}:"]
    if len(left_out) <= MOST_LISTED:
        return lines + [f"  {each.id}: {each.reason}" for each in left_out]
    by_kind: dict[str, list[LeftOut]] = {kind: [] for kind in KINDS}
    for each in left_out:
        by_kind[each.kind].append(each)
    for kind, members in by_kind.items():
        examples: dict[str, str] = {}
        for each in members:
            examples.setdefault(each.reason, each.id)
            if len(examples) == _EXAMPLES:
                break
        if members:
            lines.append(f"  {len(members)} {KINDS[kind]}, such as")
            lines += [f"    {episode_id}: {reason}" for reason, episode_id in examples.items()]
    return [*lines, "  --json lists them all"]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

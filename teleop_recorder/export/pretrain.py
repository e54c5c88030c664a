"""The `pretrain` recipe: broad, balanced over tasks and conditions, and with failures in a band."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from statistics import median_low

from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.splits import fraction

Band = tuple[float, float]
_Cell = tuple[str, frozenset[tuple[str, str]]]
"""A task and its conditions."""

KEPT_FOR_BALANCE = Fraction(2, 3)
KEPT_FOR_BAND = Fraction(1, 2)
"""The least share of the episodes that stays."""
_LEAST_CAP = 4
"""Smaller counts differ by chance."""


def choose(entries: Sequence[Entry], band: Band) -> set[str]:
    """The ids to take. They depend on neither the entries' order nor the machine."""
    cells = {each.id: (each.task, frozenset(each.conditions.items())) for each in entries}
    caps = _Caps(Counter(cells.values()))
    failures = [each.id for each in entries if _went_wrong(each)]
    successes = [each.id for each in entries if not _went_wrong(each)]
    balanced = max(caps.total, math.ceil(len(entries) * KEPT_FOR_BALANCE))
    total, failed = _sizes(len(successes), len(failures), balanced, band)
    if total == len(entries):
        return set(cells)
    for ids in (failures, successes):
        ids.sort(key=lambda name: fraction("pretrain", name))
    taken = _fairest_first(failures, cells, caps, [])[:failed]
    return {*taken, *_fairest_first(successes, cells, caps, taken)[: total - failed]}


def band_notice(entries: Sequence[Entry], band: Band) -> str:
    failed = sum(map(_went_wrong, entries))
    share = f"failures and recoveries are {failed / len(entries):.0%} ({failed} of {len(entries)})"
    wanted = f"the band of {band[0] * 100:g}-{band[1] * 100:g}%"
    if failed in _allowed(len(entries), band):
        return f"{share}, within {wanted}"
    if failed > band[1] * len(entries):
        return f"{share}: {wanted} cannot be met; record more successes"
    return (
        f"{share}: {wanted} cannot be met while keeping half of the episodes; record more failures"
    )


def _went_wrong(entry: Entry) -> bool:
    return entry.outcome != "success"


def _allowed(total: int, band: Band) -> range:
    return range(math.ceil(band[0] * total - 1e-9), math.floor(band[1] * total + 1e-9) + 1)


def _sizes(successes: int, failures: int, balanced: int, band: Band) -> tuple[int, int]:
    """The total nearest below `balanced`, or else above, that meets the band, and its failures."""
    everything = successes + failures
    # Surplus failures can always go. Successes cannot, or a few failures would set the size.
    least = max(min(math.ceil(everything * KEPT_FOR_BAND), successes), 1)
    for total in chain(range(balanced, least - 1, -1), range(balanced + 1, everything + 1)):
        allowed = _allowed(total, band)
        low, high = max(allowed.start, total - successes), min(allowed.stop - 1, failures)
        if low <= high:
            return total, min(max(round(total * failures / everything), low), high)
    # Out of reach. What balance drops then at least comes from the side that has too much.
    if failures < band[0] * everything:
        return balanced, min(failures, balanced)
    return balanced, max(balanced - successes, 0)


class _Caps:
    """A task, and a combination of conditions within it, keeps up to twice the usual count."""

    def __init__(self, sizes: Counter[_Cell]) -> None:
        by_task: dict[str, list[int]] = {}
        for (task, _), size in sizes.items():
            by_task.setdefault(task, []).append(size)
        self.cell = {task: _cap(each) for task, each in by_task.items()}
        tasks = [sum(min(n, self.cell[task]) for n in each) for task, each in by_task.items()]
        self.task = _cap(tasks)
        self.total = sum(min(size, self.task) for size in tasks)


def _cap(sizes: Iterable[int]) -> int:
    return max(2 * median_low(sizes), _LEAST_CAP)


def _fairest_first(
    ids: list[str], cells: dict[str, _Cell], caps: _Caps, taken: list[str]
) -> list[str]:
    """In turns among the tasks and, within each, among its conditions, going on from `taken`."""
    in_cell, in_task = Counter(cells[n] for n in taken), Counter(cells[n][0] for n in taken)
    cell_turn, order = {}, {}
    for name in ids:
        cell_turn[name] = in_cell[cells[name]] = in_cell[cells[name]] + 1
    for name in sorted(ids, key=cell_turn.__getitem__):
        task = cells[name][0]
        in_task[task] += 1
        is_surplus = cell_turn[name] > caps.cell[task] or in_task[task] > caps.task
        order[name] = is_surplus, in_task[task]
    return sorted(ids, key=order.__getitem__)

"""Coverage of the conditions, and what to record next to improve it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product, takewhile

from segment_marker.messages import Quota, Suggestion
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.splits import fraction
from teleop_recorder.config.protocol import Protocol
from teleop_recorder.config.quotas import CellTarget

_MOST_CELLS_SHOWN = 400
Conditions = Mapping[str, str]


@dataclass(frozen=True)
class Cell:
    conditions: Conditions
    done: int
    target: int | None

    @property
    def is_hole(self) -> bool:
        return self.done < (self.target or 1)

    def fits(self, chosen: Conditions) -> bool:
        return all(chosen.get(key, value) == value for key, value in self.conditions.items())


@dataclass(frozen=True)
class Table:
    """One target's cells, for one task."""

    over: tuple[str, ...]
    where: Conditions
    cells: list[Cell]

    @property
    def label(self) -> str:
        fixed = [f"{key}={value}" for key, value in self.where.items()]
        return ", ".join(filter(None, [" × ".join(self.over), *fixed]))


@dataclass(frozen=True)
class Guide:
    suggestion: Suggestion | None
    """Its conditions are all that the quotas care about, changed or not."""
    progress: list[Quota]
    failure_share: float | None
    failure_band: tuple[float, float]


def coverage(protocol: Protocol, task: str, usable: Iterable[Entry]) -> list[Table]:
    """A task that has no targets gets tables all the same, whose holes are the empty cells."""
    seen = Counter(tuple(each.conditions.items()) for each in usable)

    def table(over: tuple[str, ...], where: Conditions, target: int | None) -> Table:
        keys, counts = (*over, *where), Counter[tuple[str, ...]]()
        for pairs, count in seen.items():
            counts[_folded(dict(pairs).get(key, "") for key in keys)] += count
        choices = [*(protocol.conditions[key] for key in over), *([v] for v in where.values())]
        cells = [
            Cell(dict(zip(keys, values, strict=True)), counts[_folded(values)], target)
            for values in product(*choices)
        ]
        return Table(over, where, cells)

    if targets := _targets(protocol, task):
        return [table(each.over, each.where, each.episodes) for each in targets]
    if 1 < math.prod(map(len, protocol.conditions.values())) <= _MOST_CELLS_SHOWN:
        return [table(tuple(protocol.conditions), {}, None)]
    return [table((key,), {}, None) for key in protocol.conditions]


def _folded(values: Iterable[str]) -> tuple[str, ...]:
    """`Sponge`, from another robot or an edited protocol, is still the sponge."""
    return tuple(each.casefold() for each in values)


def failure_share(usable: Sequence[Entry]) -> float | None:
    """Of failures and recoveries together."""
    return sum(each.outcome != "success" for each in usable) / len(usable) if usable else None


def progress(
    protocol: Protocol, task: str, usable: Sequence[Entry], tables: Iterable[Table]
) -> list[Quota]:
    found, target = [], protocol.tasks[task].target
    if target and target.episodes:
        found.append(Quota(label=task, done=len(usable), target=target.episodes))
    if target and target.hours:
        hours = sum(each.duration_s for each in usable) / 3600
        found.append(Quota(label=task, done=round(hours, 3), target=target.hours, unit="hours"))
    for table in tables:
        if wanted := sum(cell.target or 0 for cell in table.cells):
            done = sum(min(cell.done, cell.target or 0) for cell in table.cells)
            found.append(Quota(label=table.label, done=done, target=wanted))
    return found


def guide(
    protocol: Protocol, task: str, entries: Iterable[Entry], current_conditions: Conditions
) -> Guide:
    """`entries` are oldest first, of operators who consent. With no `quotas`, it only counts."""
    usable = [each for each in entries if each.task == task and each.usable]
    tables, suggestion = coverage(protocol, task, usable), None
    done = progress(protocol, task, usable, tables)
    if "quotas" in protocol.model_fields_set:
        holes = [cell for table in tables for cell in table.cells if cell.target and cell.is_hole]
        conditions = _next_conditions(protocol, holes, usable, current_conditions, {})
        if any(each.done < each.target for each in done):
            # Or else all that the other targets still need would pile up in one full cell.
            cells = [c for table in tables if not table.where for c in table.cells if c.target]
            conditions = _next_conditions(protocol, cells, usable, current_conditions, conditions)
        staged = _needs_a_failure(protocol, usable)
        cause = _rarest_cause(protocol, usable) if staged else None
        suggestion = Suggestion(conditions=conditions, staged=staged, cause=cause)
    return Guide(suggestion, done, failure_share(usable), protocol.quotas.failure_band)


def _targets(protocol: Protocol, task: str) -> list[CellTarget]:
    return [each for each in protocol.quotas.targets if task in (each.tasks or [task])]


def _next_conditions(
    protocol: Protocol,
    cells: list[Cell],
    usable: Sequence[Entry],
    current: Conditions,
    settled: Conditions,
) -> dict[str, str]:
    """`settled`, and what the emptiest of the `cells` that agree with it add."""
    chosen, slow = dict(settled), protocol.quotas.slow_among(protocol.conditions)

    def fill(cell: Cell) -> float:
        return cell.done / (cell.target or 1)

    def effort(cell: Cell) -> list[int]:
        changed = [key for key, value in cell.conditions.items() if current.get(key) != value]
        return [*(key in changed for key in slow), len(changed)]

    def chance(cell: Cell) -> float:
        # In a fixed order, staged failures would fall on the same cells in every round.
        return fraction(str(cell.done), str(cell.conditions))

    cells = [cell for cell in cells if cell.fits(chosen)]
    cells.sort(key=lambda cell: (fill(cell), effort(cell), chance(cell)))
    for key in (key for key in slow if key not in settled):
        if not (about := [cell for cell in cells if key in cell.conditions and cell.fits(chosen)]):
            continue
        chosen[key], value = about[0].conditions[key], current.get(key)
        run = takewhile(lambda e: e.conditions.get(key) == value, reversed(usable))  # noqa: B023
        if sum(1 for _ in run) < protocol.quotas.stay and any(
            cell.conditions[key] == value for cell in about
        ):
            chosen[key] = str(value)
    for cell in cells:
        if cell.fits(chosen):
            chosen |= cell.conditions
    return chosen


def _needs_a_failure(protocol: Protocol, usable: Sequence[Entry]) -> bool:
    """If one more success would leave the share low, and a failure would not overshoot."""
    low, high = protocol.quotas.failure_band
    if not protocol.quotas.stage_failures or (usable and usable[-1].staged):
        return False
    failed, total = sum(each.outcome != "success" for each in usable), len(usable) + 1
    return failed / total < low and failed / total + 1 / total <= max(high, low + 1 / 20)


def _rarest_cause(protocol: Protocol, usable: Sequence[Entry]) -> str | None:
    counts = Counter(cause for each in usable for cause in each.causes)
    return min(protocol.failure_causes, key=counts.__getitem__, default=None)

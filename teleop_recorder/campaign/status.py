"""How a campaign stands: what `teleop status --json` prints."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from teleop_recorder.campaign import language, quotas
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.campaign.consent import consents, credentials
from teleop_recorder.campaign.entry import Entry, day_of
from teleop_recorder.campaign.routing import needs
from teleop_recorder.config.protocol import Protocol

BREAK_S = 600
"""A longer pause between two episodes is not working time."""
_DAY_NS = 86_400 * 10**9


def campaign_status(campaign: Campaign, catalog: Catalog | None = None) -> dict[str, Any]:
    """A `catalog` that is given is taken as it is."""
    if catalog is None:
        with Catalog(campaign) as own:
            own.refresh(quick=True)
            return campaign_status(campaign, own)
    protocol, agreed, everything = campaign.protocol, consents(campaign), catalog.entries()
    unreadable = [each for each in everything if each.problem]
    entries = [each for each in everything if agreed.get(each.operator)]
    usable = [each for each in entries if each.usable]
    by_task, usable_by_task = _grouped(entries, "task"), _grouped(usable, "task")
    verdicts = Counter(e.verdict or "unchecked" for e in entries if e.outcome != "discarded")
    return {
        "campaign": protocol.name,
        **_counts(entries, usable),
        "recorded": len(everything),
        "without_consent": len(everything) - len(entries) - len(unreadable),
        "unreadable": [{"id": each.id, "problem": each.problem} for each in unreadable],
        "outcomes": dict(Counter(each.outcome or "held" for each in entries)),
        "verdicts": {name: verdicts[name] for name in ("pass", "warn", "fail", "unchecked")},
        "failures": _failures(protocol, usable),
        "tasks": [
            _task(protocol, name, by_task[name], usable_by_task[name])
            for name in dict.fromkeys([*protocol.tasks, *by_task])
        ],
        "operators": _operators(entries, usable, credentials(campaign)),
        "backlog": _backlog(entries),
        "language": language.audit(usable),
    }


def _grouped(entries: Sequence[Entry], field: str) -> defaultdict[str, list[Entry]]:
    groups = defaultdict(list)
    for each in entries:
        groups[getattr(each, field)].append(each)
    return groups


def _counts(entries: Sequence[Entry], usable: Sequence[Entry]) -> dict[str, Any]:
    return {
        "recorded": len(entries),
        "usable": len(usable),
        "reviewed": sum(each.decision is not None for each in entries),
        "usable_hours": round(sum(each.duration_s for each in usable) / 3600, 3),
    }


def _failures(protocol: Protocol, usable: Sequence[Entry]) -> dict[str, Any]:
    share, (low, high) = quotas.failure_share(usable), protocol.quotas.failure_band
    failed = [each for each in usable if each.causes]
    causes = Counter(cause or "not given" for each in failed for cause in each.causes)
    return {
        "share": share,
        "band": [low, high],
        "in_band": None if share is None else low <= share <= high,
        "staged": sum(each.staged for each in failed),
        "causes": dict.fromkeys(protocol.failure_causes, 0) | dict(causes),
    }


def _task(
    protocol: Protocol, name: str, entries: list[Entry], usable: list[Entry]
) -> dict[str, Any]:
    is_current = name in protocol.tasks
    tables = quotas.coverage(protocol, name, usable) if is_current else []
    progress = quotas.progress(protocol, name, usable, tables) if is_current else []
    holes = [cell for table in tables for cell in table.cells if cell.is_hole]
    holes.sort(key=lambda cell: cell.done / (cell.target or 1))
    return {
        "name": name,
        **_counts(entries, usable),
        "failure_share": quotas.failure_share(usable),
        "progress": [each.model_dump() for each in progress],
        "coverage": [
            {"label": t.label, "over": t.over, "where": t.where, "cells": list(map(vars, t.cells))}
            for t in tables
        ],
        "holes": list(map(vars, holes)),
    }


def _operators(
    entries: list[Entry], usable: list[Entry], credentialed: dict[str, set[str]]
) -> list[dict[str, Any]]:
    found, usable_by_operator = [], _grouped(usable, "operator")
    for operator, own in sorted(_grouped(entries, "operator").items()):
        spans = sorted((each.began_ns / 1e9, each.duration_s) for each in own)
        pauses = (later - began - length for (began, length), (later, _) in pairwise(spans))
        seconds = sum(length for _, length in spans) + sum(p for p in pauses if 0 < p < BREAK_S)
        good = usable_by_operator[operator]
        found.append(
            {
                "id": operator,
                **_counts(own, good),
                "hours": round(seconds / 3600, 3),
                "per_hour": round(len(own) * 3600 / seconds, 1) if seconds else None,
                "usable_per_hour": round(len(good) * 3600 / seconds, 1) if seconds else None,
                "credentials": sorted(credentialed.get(operator, ())),
            }
        )
    return found


def _backlog(entries: list[Entry]) -> dict[str, Any]:
    wanted = Counter(map(needs, entries))
    by_expertise: Counter[str] = Counter()
    for skills, count in wanted.items():
        by_expertise.update(dict.fromkeys(skills, count))
    collected = Counter(each.day for each in entries if each.outcome != "discarded")
    decided = Counter(each.decided_ns // _DAY_NS for each in entries if each.decided_ns)
    reviewed = {day_of(number * _DAY_NS): count for number, count in decided.items()}
    return {
        "open": len(entries) - wanted[()],
        "by_expertise": dict(by_expertise),
        "oldest": next((each.day for each in entries if needs(each)), None),
        "days": [
            {"day": day, "collected": collected[day], "reviewed": reviewed.get(day, 0)}
            for day in sorted(collected.keys() | reviewed.keys())
        ],
    }

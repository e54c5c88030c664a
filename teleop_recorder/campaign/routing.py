"""Whose eyes an open review needs."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, get_args

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import consenting, credentials
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.filters import Filter
from teleop_recorder.config.quotas import Expertise

if TYPE_CHECKING:
    from teleop_recorder.campaign.catalog import Catalog


def needs(entry: Entry) -> tuple[Expertise, ...]:
    """Empty once nothing is open."""
    facts = entry.outcome, entry.held, entry.decision, entry.gate, entry.checks, entry.causes
    return needs_by_facts(*facts, entry.explained)


@lru_cache(maxsize=4096)
def needs_by_facts(
    outcome: str | None,
    held: bool,
    decision: str | None,
    gate: str | None,
    checks: tuple[str, ...],
    causes: tuple[str, ...],
    explained: bool,
) -> tuple[Expertise, ...]:
    if held and decision != "reject":
        return ("task_expert",)
    if decision or outcome in (None, "discarded"):
        return ()
    families = {check.partition(".")[0] for check in checks}
    wanted: dict[Expertise, bool] = {
        "engineer": outcome == "interrupted" or (gate == "fail" and families != {"labels"}),
        "task_expert": "motion" in families or (bool(causes) and not (explained and all(causes))),
        "annotator": "labels" in families,
    }
    return tuple(name for name, is_wanted in wanted.items() if is_wanted) or ("annotator",)


def queue(
    catalog: "Catalog", campaign: Campaign, reviewer: str, where: Filter | None = None
) -> list[str]:
    """The ids of the urgent episodes, then of the routine ones; each oldest first."""
    listed = campaign.protocol.reviewers
    # A campaign that names no reviewers has everybody do everything.
    skills = set(listed.get(reviewer, ["annotator"]) if listed else get_args(Expertise))
    own_tasks = credentials(campaign).get(reviewer, set())
    where = replace(where or Filter(), consenting=consenting(catalog.campaign))
    wanted = set(where.needs or get_args(Expertise))
    filters = [replace(where, needs=sorted(skills & wanted))] if skills & wanted else []
    if where.tasks:
        own_tasks &= set(where.tasks)
    if own_tasks and "task_expert" in wanted - skills:
        filters.append(replace(where, needs=["task_expert"], tasks=sorted(own_tasks)))

    def ids(urgent: bool) -> list[str]:
        return sorted({n for each in filters for n in catalog.ids(replace(each, urgent=urgent))})

    return ids(urgent=True) + ids(urgent=False)

"""Whose eyes an open review needs."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, get_args

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import credentials, withdrawn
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
) -> list[Entry]:
    """What only they can settle comes first, then the routine; each oldest first."""
    listed = campaign.protocol.reviewers
    # A campaign that names no reviewers has everybody do everything.
    skills = set(listed.get(reviewer, ["annotator"]) if listed else get_args(Expertise))
    own_tasks = credentials(campaign).get(reviewer, set())
    asked = skills | ({"task_expert"} if own_tasks else set())
    where = where or Filter()
    asked &= set(where.needs or asked)
    where = replace(where, needs=sorted(asked), without_operators=withdrawn(campaign))
    found = catalog.entries(where) if asked else []
    if "task_expert" not in skills:
        found = [each for each in found if each.task in own_tasks or skills & set(needs(each))]
    return sorted(found, key=lambda each: not (each.held or each.gate == "fail" or each.causes))

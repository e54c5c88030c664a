"""Which episodes go into an export, and why each of the others does not."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import consents
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.export.left_out import LeftOut
from teleop_recorder.export.options import Options
from teleop_recorder.export.recipes import RECIPES
from teleop_recorder.export.splits import Splitter


@dataclass(frozen=True)
class Candidate:
    id: str
    operator: str
    outcome: str
    groups: dict[str, str] = field(default_factory=dict)
    """What `eval.by` can name."""


def read_candidate(folder: Path) -> Candidate | LeftOut:
    episode = Episode(folder)
    try:
        header, timeline = episode.header, episode.timeline
    except (TeleopError, OSError) as error:
        return LeftOut(episode.id, str(error))
    if header is None:
        return LeftOut(episode.id, "it has no episode header: add bags with teleop import")
    if timeline.outcome is None:
        reason = "it is held for review" if timeline.held_for_review else "it has no outcome"
        return LeftOut(episode.id, reason)
    began_ns = min(mark.log_ns for mark in episode.marks)
    day = datetime.fromtimestamp(began_ns // 10**9, timezone.utc).date().isoformat()
    groups = header.conditions | {"episode": header.id, "operator": header.operator, "day": day}
    return Candidate(episode.id, header.operator, timeline.outcome, groups)


def select(
    campaign: Campaign, found: Iterable[Candidate | LeftOut], options: Options, splitter: Splitter
) -> tuple[list[Candidate], list[LeftOut]]:
    given, outcomes = consents(campaign), RECIPES[options.recipe].outcomes

    def objection(each: Candidate) -> str | None:
        if each.operator not in given:
            command = shlex.join(["teleop", "consent", "grant", str(campaign.root), each.operator])
            return f"operator {each.operator} has no consent on record; once they agree: {command}"
        if not given[each.operator]:
            return f"operator {each.operator} has withdrawn consent"
        if each.outcome == "discarded":
            return "it was discarded"
        if each.outcome not in outcomes:
            return f"its outcome is {each.outcome}, which the {options.recipe} recipe does not take"
        if (split := splitter.split_of(each.groups)) != options.split:
            hint = "" if campaign.protocol.eval else " (campaign.yaml has no `eval`)"
            return f"it is in the {split} split{hint}"
        return None

    taken, left_out = [], []
    for each in found:
        if isinstance(each, LeftOut):
            left_out.append(each)
        elif reason := objection(each):
            left_out.append(LeftOut(each.id, reason))
        else:
            taken.append(each)
    return taken, left_out

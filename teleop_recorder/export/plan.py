"""A dry run: what an export would take. It needs none of the libraries that write datasets."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.export.left_out import MOST_LISTED, count, left_out_lines
from teleop_recorder.export.options import Options, checked
from teleop_recorder.export.selection import Selection, recipe_notices, select
from teleop_recorder.workers.choose import open_pool
from teleop_recorder.workers.progress import Progress, quietly


@dataclass(frozen=True)
class Plan:
    chosen: Selection
    notices: list[str]
    seconds: float

    def lines(self) -> list[str]:
        options, taken, ranks = self.chosen.options, self.chosen.taken, self.chosen.ranks
        lines = [
            f"Would export {count(len(taken), 'episode')} "
            f"({options.recipe} recipe, {options.split} split)"
        ]
        if len(taken) <= MOST_LISTED:
            for each in taken:
                rank = f", rank {ranks[each.id]}" if ranks else ""
                lines.append(f"  {each.id}: {each.task}, {each.outcome}{rank}")
        else:
            tasks = Counter(each.task for each in taken).most_common(MOST_LISTED)
            lines += [*(f"  {task}: {number}" for task, number in tasks), "  --json lists them all"]
        return lines + [f"  {each}" for each in self.notices] + left_out_lines(self.chosen.left_out)

    def as_json(self) -> dict[str, Any]:
        chosen = self.chosen
        return {
            "recipe": chosen.options.recipe,
            "split": chosen.options.split,
            "episodes": [
                {
                    "id": each.id,
                    "task": each.task,
                    "outcome": each.outcome,
                    "verdict": each.verdict or "unchecked",
                    "rank": chosen.ranks.get(each.id, 0),
                }
                for each in chosen.taken
            ],
            "left_out": [each._asdict() for each in chosen.left_out],
            "notices": self.notices,
            "seconds": self.seconds,
        }


def plan(
    campaign: Campaign,
    options: Options | None = None,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = quietly,
) -> Plan:
    """It checks what has not been checked, and records no split and no release."""
    began, options = time.monotonic(), checked(options or Options(), for_writing=False)
    with open_pool(workers, ray, [campaign.episodes_folder]) as pool:
        chosen = select(campaign, options, pool, progress)
    notices = chosen.notices + recipe_notices(campaign, options, chosen.taken)
    return Plan(chosen, notices, round(time.monotonic() - began, 3))

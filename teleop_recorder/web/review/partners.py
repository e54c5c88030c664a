"""Which episodes are worth setting beside a given one."""

from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.campaign.consent import consenting

_CANDIDATES = 300
_SUGGESTED = 20


def partners(catalog: Catalog, episode_id: str) -> list[str]:
    """Attempts at the same task, the most alike first: then only the driving differs."""
    catalog.refresh(ids=[episode_id])
    if (own := catalog.entry(episode_id)) is None:
        return []
    found: dict[str, Entry] = {}
    same = {key: [value] for key, value in own.conditions.items()}
    for conditions in (same, {}):
        where = Filter(
            tasks=[own.task],
            conditions=conditions,
            outcomes=["success", "recovered", "failure"],
            verdicts=["pass", "warn", "unchecked"],
            consenting=consenting(catalog.campaign),
        )
        found |= {each.id: each for each in catalog.entries(where, _CANDIDATES, newest_first=True)}
        if len(found) > _SUGGESTED:
            break
    found.pop(own.id, None)

    def distance(other: Entry) -> tuple[float, ...]:
        return (
            other.embodiment != own.embodiment,
            (other.outcome == "failure") != (own.outcome == "failure"),
            len(other.conditions.items() ^ own.conditions.items()),
            other.outcome != own.outcome,
            other.operator == own.operator,
            abs(other.began_ns - own.began_ns),
        )

    return [each.id for each in sorted(found.values(), key=distance)[:_SUGGESTED]]

"""`teleop status`."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from segment_marker.errors import printable
from teleop_recorder.cli.options import AsJson, CampaignFolder

_LISTED = 5
_DAYS = 7
Facts = Mapping[str, Any]


def status(campaign: CampaignFolder, as_json: AsJson = False) -> None:
    """Show what is recorded, what is usable, what is missing, and what waits for review."""
    import gc

    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.campaign.catalog import Catalog
    from teleop_recorder.campaign.status import campaign_status
    from teleop_recorder.cli.progress import Progress

    gc.disable()  # it would walk every entry many times over, and free nothing
    with Catalog(found := Campaign(campaign)) as catalog:
        with Progress() as progress:
            catalog.refresh(progress=progress, quick=True)
        facts = campaign_status(found, catalog)
    if as_json:
        print(json.dumps(facts, indent=1))
    else:
        print("\n".join(map(printable, _lines(facts, shlex.quote(str(campaign))))))


def _lines(facts: Facts, campaign: str) -> Iterator[str]:
    yield f"{facts['campaign']}: {_counts(facts)}"
    if not facts["recorded"]:
        yield "  Record with `teleop record`, or add bags with `teleop import`."
    yield from _row("outcomes", _tally(facts["outcomes"]))
    yield from _row("verdicts", _tally(facts["verdicts"]))
    if facts["verdicts"]["unchecked"]:
        yield from _row("", f"only checked episodes count; run: teleop check {campaign}")
    if count := facts["without_consent"]:
        yield from _row("no consent", f"{count}, which count nowhere else")
    for each in facts["unreadable"][:_LISTED]:
        yield from _row("unreadable", f"{each['id']}: {each['problem']}")
    yield from _more(facts["unreadable"])
    yield from _failures(facts["failures"])
    for task in facts["tasks"]:
        yield from _task(task)
    if facts["operators"]:
        yield from ("", "Operators")
    for each in facts["operators"]:
        pace = f"{each['per_hour']} an hour, {each['usable_per_hour']} usable"
        trusted = f"; credentialed for {', '.join(each['credentials'])}" * bool(each["credentials"])
        yield from _row(
            each["id"], f"{each['recorded']} in {_time(each['hours'])}: {pace}{trusted}"
        )
    yield from _backlog(facts["backlog"])
    if facts["usable"]:
        yield from _language(facts["language"], facts["usable"])


def _failures(facts: Facts) -> Iterator[str]:
    if (share := facts["share"]) is None:
        return
    low, high = facts["band"]
    place = "within" if facts["in_band"] else "below" if share < low else "above"
    staged = f"; {facts['staged']} staged" * bool(facts["staged"])
    yield from _row("failures", f"{share:.1%}, {place} the band of {low:.0%} to {high:.0%}{staged}")
    yield from _row("causes", _tally(facts["causes"]))


def _task(task: Facts) -> Iterator[str]:
    yield from ("", f"Task {task['name']}: {_counts(task)}")
    for each in task["progress"]:
        filled = min(int(20 * each["done"] / each["target"]), 20)
        what = f"{each['done']:g} of {each['target']:g} {each['unit']}"
        over = "" if each["label"] == task["name"] else f" over {each['label']}"
        yield from _row("target", f"[{'#' * filled:.<20}] {what}{over}")
    for number, cell in enumerate(task["holes"][:_LISTED]):
        where = ", ".join(f"{key}={value}" for key, value in cell["conditions"].items())
        count = f"{cell['done']} of {cell['target']}" if cell["target"] else "none"
        yield from _row("" if number else "holes", f"{where}: {count}")
    yield from _more(task["holes"])


def _backlog(facts: Facts) -> Iterator[str]:
    if not (days := facts["days"][-_DAYS:]):
        return
    since = f", the oldest from {facts['oldest']}" if facts["open"] else ""
    yield from ("", f"Review: {facts['open']} open{since}")
    yield from _row("needing", _tally(facts["by_expertise"]))
    collected, reviewed = (sum(day[key] for day in days) for key in ("collected", "reviewed"))
    yield from _row("pace", f"{collected} collected and {reviewed} reviewed since {days[0]['day']}")


def _language(facts: Facts, usable: int) -> Iterator[str]:
    yield from ("", "Language")
    yield from _row(
        "distinct",
        f"{facts['instructions']} for episodes, {facts['step_instructions']} for steps, "
        f"from {facts['vocabulary']} words; {facts['words_per_step']} words a step",
    )
    top = facts["commonest"][0]
    yield from _row("commonest", f"{top['episodes'] / usable:.0%}: {top['text']}")
    yield from _row("reasoning", f"on {facts['with_reasoning']} of {usable} episodes")
    gaps = {
        "with no steps": facts["unsegmented"],
        "flagged by the gate": facts["flagged"],
        "with a failure and no reasoning": facts["unexplained_failures"],
    }
    yield from _row("lacking", _tally(gaps))


def _counts(facts: Facts) -> str:
    usable = f"{facts['usable']} usable ({_time(facts['usable_hours'])})"
    return f"{facts['recorded']} recorded, {usable}, {facts['reviewed']} reviewed"


def _time(hours: float) -> str:
    return f"{hours:.1f} h" if hours >= 1 else f"{hours * 60:.1f} min"


def _tally(counts: Mapping[str, int]) -> str:
    ordered = sorted(counts.items(), key=lambda each: -each[1])
    return ", ".join(f"{count} {name}" for name, count in ordered if count)


def _row(label: str, text: str) -> list[str]:
    return [f"  {label:11} {text}"] if text else []


def _more(listed: list[Any]) -> list[str]:
    return _row("", f"and {len(listed) - _LISTED} more") if len(listed) > _LISTED else []

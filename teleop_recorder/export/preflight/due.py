"""Which episode should be tried now, and whether recording must stop."""

import shlex
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from pydantic import ValidationError

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Filter
from teleop_recorder.campaign.consent import consents
from teleop_recorder.campaign.recovery import recent_ids
from teleop_recorder.campaign.trials import TrialNote, note_trial, past_trials
from teleop_recorder.config.rig import Rig
from teleop_recorder.export.preflight.setups import files_of, setup_of

CHANCES = 3
CUT_OFF = ("discarded", "interrupted")
"""Such an episode may end before anything moves, so says little of the rig."""
_MOST_READ = 50
_MOST_SAID = 3


@dataclass(frozen=True)
class Standing:
    due: str | None = None
    """The episode to try now."""
    blocked: list[str] = field(default_factory=list)
    """Why no episode may start. It is empty unless `left` is 0."""
    alerts: list[str] = field(default_factory=list)
    """What the last trial found, while recording may still go on."""
    left: int | None = None
    """How many more episodes may be recorded before a trial passes; None once one has."""


def standing(campaign: Campaign, catalog: Catalog | None, rig: Rig, task: str) -> Standing:
    """With no catalog it sees only the newest few episodes, and those that were tried."""
    protocol = campaign.protocol.model_dump(mode="json", exclude_none=True)
    setup = setup_of(rig, protocol, task, campaign.protocol.require)
    notes = past_trials(campaign)
    tried = {each.episode: each for each in notes if each.setup == setup}
    if any(each.setup == setup and not each.problems for each in notes):
        return Standing()

    ids = {*recent_ids(campaign), *sorted(tried)[-_MOST_READ:]}
    if catalog:
        alike = Filter(rigs=[rig.name], tasks=[task])
        ids |= {each.id for each in catalog.entries(alike, _MOST_READ, newest_first=True)}
    forgiven = notes[: max((n for n, each in enumerate(notes) if each.again), default=0)]
    since = max((each.episode for each in forgiven if each.setup == setup), default="")
    newest = sorted((each for each in ids if each > since), reverse=True)
    counted = list(islice(_recorded_as(campaign, newest, files_of(rig, protocol, task)), CHANCES))

    due = next((each for each in counted if each not in tried), None)
    problems = next((_briefly(tried[each]) for each in counted if each in tried), [])
    if left := CHANCES - len(counted):
        more = f"{left} more episode{'s' * (left > 1)}"
        last = [f"Recording stops after {more}, unless one passes."] if problems else []
        return Standing(due, [], problems + last, left)
    command = f"teleop preflight {shlex.quote(str(campaign.root))}"
    if due:
        return Standing(due, [*problems, f"Waiting for the trial of episode {due}."], [], 0)
    way_on = (
        f"None of {CHANCES} trial episodes passed. Fix the rig file or campaign.yaml and start "
        f"again. If the fix is elsewhere, such as a lens cap, a cable or a camera's driver or "
        f"device, make it and run: {command} --again"
    )
    return Standing(None, [*problems, way_on], [], 0)


def start_again(campaign: Campaign) -> None:
    """Allow new trial episodes: those that have failed so far no longer count."""
    note_trial(campaign, TrialNote(at_ns=time.time_ns(), again=True))


def _recorded_as(campaign: Campaign, ids: Iterable[str], files: str) -> Iterator[str]:
    agreed = consents(campaign)
    for episode in map(campaign.episode, ids):
        try:
            header = episode.header
            if not (header and agreed.get(header.operator)) or episode.timeline.outcome in CUT_OFF:
                continue
            if files_of(Rig.model_validate(header.rig), header.protocol, header.task) == files:
                yield episode.id
        except (TeleopError, OSError, ValidationError):
            continue  # It is being recorded, was erased, or is the gate's to report.


def _briefly(note: TrialNote) -> list[str]:
    lines = [f"Trial episode: {each}" for each in note.problems[:_MOST_SAID]]
    if (others := len(note.problems) - _MOST_SAID) > 0:
        lines.append(f"`teleop preflight` lists {others} more.")
    return lines

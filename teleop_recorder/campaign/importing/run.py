"""Import one bag: all of its new episodes, or none."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.timeline import build_timeline
from teleop_recorder.bags import durable
from teleop_recorder.bags.foreign.bag import ForeignBag, open_bag
from teleop_recorder.bags.foreign.survey import survey
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.describe import stored_rig
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.importing.marked import SAID_TOPICS
from teleop_recorder.campaign.importing.planning import Labels, Planner
from teleop_recorder.campaign.importing.writing import Copier, Plan
from teleop_recorder.campaign.locks import Lock

_SPARE_BYTES = 100_000_000


@dataclass(frozen=True)
class Imported:
    id: str
    result: str
    """`imported`, `present`, or `updated` when the bag had marks that the episode lacked."""
    task: str | None
    operator: str | None
    outcome: str | None


def import_bag(campaign: Campaign, path: Path, labels: Labels) -> tuple[list[Imported], list[str]]:
    """The bag's episodes, and what else the user should know."""
    consent.require(campaign, labels.operator)
    with workshop_of(campaign) as workshop, open_bag(path, workshop) as bag:
        planner = Planner(bag, campaign.protocol, labels)
        plans = planner.plans()
        known = {name for name in planner.strays if campaign.episode(name).folder.is_dir()}
        if not plans and not known:
            raise TeleopError("it holds marks, but no episode that starts and runs within it")
        for operator in sorted({plan.header.operator for plan in plans} - {labels.operator}):
            try:
                consent.require(campaign, operator)
            except TeleopError as error:
                raise TeleopError(f"it was recorded by someone else: {error}") from None
        new = {p.cut.id: p for p in plans if not campaign.episode(p.cut.id).folder.exists()}
        late = {name: planner.strays[name] for name in sorted(known)}
        for plan in plans:
            if plan.cut.id not in new:
                late[plan.cut.id] = _compare(campaign.episode(plan.cut.id), plan, planner, bag)
        _write(campaign, bag, Copier(planner.found, planner.names, list(new.values()), workshop))
        results = dict.fromkeys(new, "imported")
        results |= {name: _add(campaign, name, marks) for name, marks in late.items()}
    episodes = [campaign.episode(name) for name in sorted(results)]
    notes = [*bag.notes, *(note for each in episodes for note in _kept(campaign, each, labels))]
    for name in sorted(planner.strays.keys() - known):
        notes.append(f"the start or the data of episode {name} is missing, so it was left out")
    return [_described(each, results[each.id]) for each in episodes], list(dict.fromkeys(notes))


@contextmanager
def workshop_of(campaign: Campaign) -> Iterator[Path]:
    """Hidden, and on the episodes' filesystem. What a killed import left there is removed."""
    folder = campaign.episodes_folder / ".import"
    with Lock(campaign, ".import", wait=True):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _write(campaign: Campaign, bag: ForeignBag, copier: Copier) -> None:
    needed = sum(draft.size for draft in copier.drafts)
    free = shutil.disk_usage(campaign.episodes_folder).free
    if needed and needed + _SPARE_BYTES > free:
        megabytes = (needed + _SPARE_BYTES) / 1e6
        raise TeleopError(f"it needs {megabytes:.0f} MB of disk, and {free / 1e6:.0f} are free")
    copier.copy(bag)
    for draft in copier.drafts:
        draft.folder.rename(campaign.episodes_folder / draft.folder.name)
    durable.sync(campaign.episodes_folder)


def _compare(stored: Episode, plan: Plan, planner: Planner, bag: ForeignBag) -> list[Mark]:
    """The marks to offer an episode that is there already. Raises if only its id is the same."""
    if not plan.header.marked and not planner.own:
        return []
    marks, recorded = list(plan.cut.marks), build_timeline(stored.marks)
    if planner.own:
        with open_bag(stored.folder) as copy:
            same = survey(copy).digest(SAID_TOPICS) == planner.found.digest(SAID_TOPICS)
        marks += [each.mark for each in Episode(bag.folder).annotations if each.mark]
    else:
        same = recorded.start_ns == plan.cut.start.stamp_ns
    if not same:
        raise TeleopError(
            f"the campaign has an episode {stored.id} with other content; "
            f"to replace it, remove {stored.folder} first"
        )
    if recorded.ended_as == "interrupted" != build_timeline(marks).ended_as:
        bag.notes.append(f"{stored.id} is stored cut short; remove it to import it whole")
    return marks


def _add(campaign: Campaign, episode_id: str, marks: list[Mark]) -> str:
    """The recorder's marks are about one recording, and only the operator's hold for any."""
    episode = campaign.episode(episode_id)
    stored = {mark.key for mark in episode.marks}
    new = [mark for mark in marks if mark.by == "operator" and mark.key not in stored]
    episode.add_marks(new)
    return "updated" if new else "present"


def _kept(campaign: Campaign, episode: Episode, labels: Labels) -> Iterator[str]:
    """Where the episode differs from what the user said."""
    if not (header := episode.header):
        return
    facts = [("task", header.task, labels.task), ("operator", header.operator, labels.operator)]
    facts += [(key, header.conditions.get(key, "unset"), v) for key, v in labels.conditions.items()]
    if labels.outcome or not header.marked:
        facts.append(("outcome", episode.timeline.outcome or "none", labels.outcome or "success"))
    advice = "" if header.marked else f"; to change it, remove {episode.folder} and import again"
    for what, stored, given in facts:
        if stored != given:
            yield f"the recorded {what} {stored!r} is kept in place of {given!r}{advice}"
    if header.rig != stored_rig(labels.rig):
        yield f"the recorded rig {header.rig.get('name')!r} differs from --rig, and is kept{advice}"
    if header.task not in campaign.protocol.tasks:
        yield f"the task {header.task!r} is not in {campaign.file}"


def _described(episode: Episode, result: str) -> Imported:
    header = episode.header
    task, operator = (header.task, header.operator) if header else (None, None)
    return Imported(episode.id, result, task, operator, episode.timeline.outcome)

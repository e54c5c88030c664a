"""An export from start to finish."""

import math
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import split_record
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import withdrawn
from teleop_recorder.campaign.entry import verdict_of
from teleop_recorder.campaign.releases import note_release
from teleop_recorder.export import cache, lineage
from teleop_recorder.export.build import jobs_for, prepare_all, write_dataset
from teleop_recorder.export.grouping import group
from teleop_recorder.export.left_out import LeftOut, left_out_lines
from teleop_recorder.export.options import DEFAULT_CACHE_GB, Options, checked
from teleop_recorder.export.preferences import Pair, read_pairs
from teleop_recorder.export.prepare import Job, Prepared, Work
from teleop_recorder.export.recipes import RECIPES
from teleop_recorder.export.release import add_standing, describe_release, write_release
from teleop_recorder.export.selection import Selection, recipe_notices, select
from teleop_recorder.export.staging import Staging, refuse_existing
from teleop_recorder.export.summary import Exported, Summary, as_text
from teleop_recorder.workers.choose import open_pool
from teleop_recorder.workers.pool import Pool, cores
from teleop_recorder.workers.progress import Progress, quietly


def export(
    campaign: Campaign,
    out: Path,
    options: Options | None = None,
    *,
    parent: str | None = None,
    cache_gb: float = DEFAULT_CACHE_GB,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = quietly,
) -> Summary:
    """Write a new folder `out`. Raises TeleopError, and writes nothing, if no episode qualifies.

    `parent` is a release's id or folder, or `none`; by default the last release of this kind.
    """
    began, out, options = time.monotonic(), out.expanduser(), checked(options or Options())
    refuse_existing(out)
    if campaign.episodes_folder.resolve() in out.resolve().parents:
        raise TeleopError(f"{out} is among the campaign's episodes: name a folder elsewhere")
    if not 0 <= cache_gb < math.inf:
        raise TeleopError(f"the cache cannot be limited to {cache_gb} GB")
    named_parent = None if parent is None else lineage.named_parent(campaign, parent)
    name, available = campaign.protocol.name, workers or cores()
    kept = cache.Cache(campaign.root.absolute() / cache.FOLDER, round(cache_gb * 1e9))
    if not (size := len(campaign.episode_ids())):
        raise TeleopError(f"{campaign.root} has no episodes")
    with (
        Staging(out.absolute(), campaign.root) as staging,
        open_pool(min(available, size), ray, [campaign.episodes_folder, staging.scratch]) as pool,
    ):
        chosen = select(campaign, options, pool, progress)
        options, recipe = chosen.options, RECIPES[options.recipe]
        template = Job(Path(), options, recipe, staging.scratch, kept, withdrawn=chosen.withdrawn)
        threads = available if ray is None else 1
        episodes, work = _prepare(campaign, chosen, template, threads, pool, progress)
        pairs = _pairs(campaign, chosen)
        add_standing(episodes, chosen, pairs)
        groups, written = group(episodes), []
        for number, each in enumerate(groups):
            progress("Writing", number, len(groups))
            written.append(write_dataset(name, each, options, staging, pool, out))
        release = describe_release(name, chosen, groups, pairs)
        release["parent"] = lineage.parent_of(campaign, release["id"], options, named_parent)
        write_release(staging.root, release, pool, progress)
        notices = chosen.notices + recipe_notices(campaign, options, chosen.taken)
        notices += _record(campaign, chosen, pairs, out, release)
        staging.publish()
    exported = [
        Exported(e.id, len(e.parts), sum(p.length for p in e.parts), e.cut_rows, e.timing, e.notes)
        for e in episodes
    ]
    return Summary(
        out=str(out),
        release=release["id"],
        parent=release["parent"],
        format=options.format,
        recipe=options.recipe,
        split=options.split,
        datasets=written,
        episodes=exported,
        left_out=chosen.left_out,
        notices=notices,
        images={"encoded": work.encoded, "copied": work.copied, "reused": work.reused},
        seconds=round(time.monotonic() - began, 3),
    )


def _prepare(
    campaign: Campaign,
    chosen: Selection,
    template: Job,
    threads: int,
    pool: Pool,
    progress: Progress,
) -> tuple[list[Prepared], Work]:
    """Moves those that cannot be exported after all to `chosen.left_out`."""
    _refuse_nothing(chosen)
    folders = [campaign.episode(each.id).folder.absolute() for each in chosen.taken]
    results, work = prepare_all(jobs_for(template, folders, threads), pool, progress)
    objections = {}
    for entry, result in zip(chosen.taken, results, strict=True):
        if isinstance(result, LeftOut):
            objections[entry.id] = result.reason, result.kind
        elif verdict_of(entry.gate, result.annotations["decision"]) == "fail":
            objections[entry.id] = "a reviewer turned it down during the export", "rejected"
    chosen.drop(lambda each: objections.get(each.id))
    chosen.left_out.sort()
    _refuse_nothing(chosen)
    return [e for e in results if isinstance(e, Prepared) and e.id not in objections], work


def _refuse_nothing(chosen: Selection) -> None:
    if not chosen.taken:
        lines = ["no episode can be exported", *chosen.notices, *left_out_lines(chosen.left_out)]
        raise TeleopError(as_text(lines))


def _pairs(campaign: Campaign, chosen: Selection) -> list[Pair]:
    pairs, ids = chosen.pairs, {each.id for each in chosen.taken}
    if pairs is None:
        pairs = read_pairs(campaign, chosen.partners, chosen.withdrawn)
    return [each for each in pairs if each.a in ids or each.b in ids]


def _record(
    campaign: Campaign,
    chosen: Selection,
    pairs: list[Pair],
    out: Path,
    release: dict[str, Any],
) -> list[str]:
    """The last step before the dataset appears: one that failed earlier has fixed no split."""
    operators = {each.id: each.operator for each in chosen.taken}
    named = {*operators, *(each.a for each in pairs), *(each.b for each in pairs)}
    people = {each.operator for each in chosen.partners if each.id in named}
    people |= {each.author for each in pairs} | {
        each["annotations"]["decided_by"] for each in release["episodes"]
    }
    refuse_existing(out)
    _confirm_consent(campaign, people)
    notices, kind = [], lineage.kind_of(chosen.options)
    if spare := split_record.settle(campaign, chosen.consented, named, chosen.options.split):
        notices.append(
            f"the campaign is read-only, so its splits are recorded in {spare}; "
            f"append that to its {split_record.FILE_NAME} before exporting anywhere else"
        )
    try:
        note_release(campaign, release["id"], out, release["parent"], operators, kind, people)
    except OSError as error:
        if error.errno not in split_record.READ_ONLY:
            raise
        notices.append("the campaign is read-only, so a withdrawal will not list this release")
    # A withdrawal from now on finds the note.
    _confirm_consent(campaign, people)
    return notices


def _confirm_consent(campaign: Campaign, operators: Collection[str]) -> None:
    for operator in (each for each in withdrawn(campaign) if each in operators):
        raise TeleopError(f"operator {operator} withdrew consent during the export: run it again")

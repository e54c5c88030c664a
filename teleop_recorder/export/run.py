"""An export from start to finish."""

import errno
import math
import time
from collections.abc import Iterator
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import consents
from teleop_recorder.export.build import Progress, jobs_for, prepare_all, write_dataset
from teleop_recorder.export.cache import Cache
from teleop_recorder.export.formats.base import write_json
from teleop_recorder.export.grouping import group
from teleop_recorder.export.options import DEFAULT_CACHE_GB, Options, checked
from teleop_recorder.export.prepare import Job, Prepared
from teleop_recorder.export.recipes import RECIPES
from teleop_recorder.export.release import describe_release
from teleop_recorder.export.selection import LeftOut, read_candidate, select
from teleop_recorder.export.splits import Splitter
from teleop_recorder.export.staging import Staging, refuse_existing
from teleop_recorder.export.summary import Exported, Summary, as_text, left_out_lines
from teleop_recorder.workers.local import LocalPool
from teleop_recorder.workers.pool import cores

CACHE_FOLDER = ".cache/export"


def export(
    campaign: Campaign,
    out: Path,
    options: Options | None = None,
    *,
    cache_gb: float = DEFAULT_CACHE_GB,
    workers: int | None = None,
    progress: Progress = lambda *_: None,
) -> Summary:
    """Write a new folder `out`. Raises TeleopError, and writes nothing, if no episode qualifies."""
    began, out = time.monotonic(), out.expanduser()
    options = checked(options or Options())
    refuse_existing(out)
    if campaign.episodes_folder.resolve() in out.resolve().parents:
        raise TeleopError(f"{out} is among the campaign's episodes: name a folder elsewhere")
    if not 0 <= cache_gb < math.inf:
        raise TeleopError(f"the cache cannot be limited to {cache_gb} GB")
    name, splitter = campaign.protocol.name, Splitter(campaign.root, campaign.protocol.eval)
    cache = Cache(campaign.root / CACHE_FOLDER, round(cache_gb * 1e9))
    folders = [episode.folder for episode in campaign.episodes()]
    if not folders:
        raise TeleopError(f"{campaign.root} has no episodes")
    available = workers or cores()
    with LocalPool(min(available, len(folders))) as pool:
        progress("Selecting", 0, len(folders))
        taken, left_out = select(campaign, pool.map(read_candidate, folders), options, splitter)
        if not taken:
            raise _nothing(left_out)
        with Staging(out.absolute()) as staging:
            template = Job(Path(), options, RECIPES[options.recipe], staging.scratch, cache)
            jobs = jobs_for(
                template, [campaign.episode(each.id).folder for each in taken], available
            )
            results, work = prepare_all(jobs, pool, progress)
            left_out += [each for each in results if isinstance(each, LeftOut)]
            left_out.sort(key=lambda each: each.id)
            if not (episodes := [each for each in results if isinstance(each, Prepared)]):
                raise _nothing(left_out)
            groups, written = group(episodes), []
            for number, each in enumerate(groups):
                progress("Writing", number, len(groups))
                written.append(write_dataset(name, each, options, staging, pool, out))
            release = describe_release(name, options, groups)
            write_json(staging.root / "release.json", release)
            pool.run(_sync, _batches(staging.contents()))
            _confirm_consent(campaign, episodes)
            _save(splitter)
            staging.publish()
    exported = [
        Exported(e.id, len(e.parts), sum(p.length for p in e.parts), e.cut_rows, e.timing, e.notes)
        for e in episodes
    ]
    return Summary(
        out=str(out),
        release=release["id"],
        format=options.format,
        split=options.split,
        datasets=written,
        episodes=exported,
        left_out=left_out,
        images={"encoded": work.encoded, "copied": work.copied, "reused": work.reused},
        seconds=round(time.monotonic() - began, 3),
    )


def _nothing(left_out: list[LeftOut]) -> TeleopError:
    return TeleopError(as_text(["no episode can be exported", *left_out_lines(left_out)]))


def _batches(paths: list[Path]) -> Iterator[list[Path]]:
    return (paths[start : start + 8] for start in range(0, len(paths), 8))


def _sync(paths: list[Path]) -> None:
    for path in paths:
        durable.sync(path)


def _confirm_consent(campaign: Campaign, episodes: list[Prepared]) -> None:
    given = consents(campaign)
    for operator in {each.operator for each in episodes if not given.get(each.operator)}:
        raise TeleopError(f"operator {operator} withdrew consent during the export: run it again")


def _save(splitter: Splitter) -> None:
    """A campaign that is mounted read-only can still be exported, by its rule alone."""
    try:
        splitter.save()
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES):
            raise

"""An export from start to finish."""

import errno
import math
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import consents
from teleop_recorder.config.protocol import choose
from teleop_recorder.export import formats, statistics
from teleop_recorder.export.cache import Cache
from teleop_recorder.export.dataset import Dataset, lay_out
from teleop_recorder.export.formats.base import write_json
from teleop_recorder.export.grouping import Group, group
from teleop_recorder.export.options import DEFAULT_CACHE_GB, Options
from teleop_recorder.export.prepare import Job, Prepared, Work, prepare
from teleop_recorder.export.recipes import RECIPES
from teleop_recorder.export.release import describe_release
from teleop_recorder.export.selection import LeftOut, read_candidate, select
from teleop_recorder.export.splits import Splitter
from teleop_recorder.export.staging import Staging, refuse_existing
from teleop_recorder.export.summary import Exported, Summary, Written, as_text, left_out_lines
from teleop_recorder.workers.local import LocalPool
from teleop_recorder.workers.pool import Pool, cores

Progress = Callable[[str, int, int], None]
"""Is told the stage, and how much of how much is done."""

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
    options = _checked(options or Options())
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
            template = Job(Path(), options, staging.scratch, cache)
            jobs = _jobs(template, [campaign.episode(each.id).folder for each in taken], available)
            results, work = _prepare_all(jobs, pool, progress)
            left_out += [each for each in results if isinstance(each, LeftOut)]
            left_out.sort(key=lambda each: each.id)
            if not (episodes := [each for each in results if isinstance(each, Prepared)]):
                raise _nothing(left_out)
            groups, written = group(episodes), []
            for number, each in enumerate(groups):
                progress("Writing", number, len(groups))
                written.append(_write(name, each, options, staging, pool, out))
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


def _checked(options: Options) -> Options:
    """With each choice in its own spelling, and the format's default filled in."""
    name = choose("format", options.format, formats.NAMES)
    colour = formats.format_named(name).colour
    if options.depth_images and name != "lerobot":
        raise TeleopError(f"--depth-images is for the lerobot format, not {name}")
    return replace(
        options,
        format=name,
        video=choose(f"{name} video", options.video or next(iter(colour)), colour),
        recipe=choose("recipe", options.recipe, RECIPES),
        split=choose("split", options.split, ("train", "eval")),
    )


def _nothing(left_out: list[LeftOut]) -> TeleopError:
    return TeleopError(as_text(["no episode can be exported", *left_out_lines(left_out)]))


def _jobs(template: Job, folders: list[Path], available: int) -> list[Job]:
    """The last episodes use threads, so that no core idles while they finish."""
    share = available // len(folders)
    return [
        replace(template, folder=folder, cores=share, threads=available if left <= available else 1)
        for left, folder in zip(range(len(folders), 0, -1), folders, strict=True)
    ]


def _prepare_all(
    jobs: list[Job], pool: Pool, progress: Progress
) -> tuple[list[Prepared | LeftOut], Work]:
    # File times come from a coarse clock, which can be a little behind.
    cache, began_ns = jobs[0].cache, time.time_ns() - 10**7
    results: list[Prepared | LeftOut] = []
    work, trimmed_at = Work(), 0
    progress("Encoding", 0, len(jobs))
    for result in pool.map(prepare, jobs):
        results.append(result)
        if isinstance(result, Prepared):
            work.add(result.work)
        else:
            shutil.rmtree(jobs[0].scratch / result.id, ignore_errors=True)
        if work.cached_bytes - trimmed_at > cache.limit_bytes // 10:
            cache.trim(began_ns)
            trimmed_at = work.cached_bytes
        progress("Encoding", len(results), len(jobs))
    cache.trim(began_ns)
    return results, work


def _write(
    name: str, members: Group, options: Options, staging: Staging, pool: Pool, out: Path
) -> Written:
    # The newest episode is the likeliest to describe the robot as it stands.
    newest, root = members.episodes[-1], staging.root / members.folder
    parts = [part for episode in members.episodes for part in episode.parts]
    layout = lay_out(root, newest.embodiment, newest.fps, parts)
    dataset = Dataset(name, options.split, layout, parts, newest.arms)
    columns = (layout.read(part, missing=np.nan) for part in parts)
    dataset.stats = statistics.of_dataset(columns, dataset.rows, staging.scratch / ".spool")
    write_json(root / "deployment.json", newest.deployment)
    formats.format_named(options.format).write(dataset, options, pool)
    path = str(out / members.folder)
    return Written(
        path, layout.embodiment, len(parts), dataset.rows, layout.fps, members.difference
    )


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

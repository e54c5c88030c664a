"""Turn the chosen episodes into datasets, inside a staging folder."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from teleop_recorder.export import formats, statistics
from teleop_recorder.export.dataset import Dataset, lay_out
from teleop_recorder.export.formats.base import write_json
from teleop_recorder.export.grouping import Group
from teleop_recorder.export.left_out import LeftOut
from teleop_recorder.export.options import Options
from teleop_recorder.export.prepare import Job, Prepared, Work, prepare
from teleop_recorder.export.staging import Staging
from teleop_recorder.export.summary import Written
from teleop_recorder.export.verdicts import Progress
from teleop_recorder.workers.pool import Pool


def jobs_for(template: Job, folders: list[Path], available: int) -> list[Job]:
    """The last episodes use threads, so that no core idles while they finish."""
    return [
        replace(template, folder=folder, threads=available if left <= available else 1)
        for left, folder in zip(range(len(folders), 0, -1), folders, strict=True)
    ]


def prepare_all(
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


def write_dataset(
    name: str, members: Group, options: Options, staging: Staging, pool: Pool, out: Path
) -> Written:
    # The newest episode is the likeliest to describe the robot as it stands.
    newest, root = members.episodes[-1], staging.root / members.folder
    parts = [part for episode in members.episodes for part in episode.parts]
    layout, tasks = lay_out(root, newest.embodiment, newest.fps, parts)
    dataset = Dataset(name, options.split, layout, parts, tasks, newest.arms)
    columns = (layout.read(part, missing=np.nan) for part in parts)
    dataset.stats = statistics.of_dataset(columns, dataset.rows, staging.scratch / ".spool")
    write_json(root / "deployment.json", newest.deployment)
    formats.format_named(options.format).write(dataset, options, pool)
    path = str(out / members.folder)
    return Written(
        path, layout.embodiment, len(parts), dataset.rows, layout.fps, members.difference
    )

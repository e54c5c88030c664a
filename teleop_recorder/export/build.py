"""Turn the chosen episodes into datasets, inside a staging folder."""

import hashlib
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from teleop_recorder.workers.pool import Pool
from teleop_recorder.workers.progress import Progress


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
    seen: dict[bytes, Any] = {}
    work, trimmed_at = Work(), 0
    progress("Encoding", 0, len(jobs))
    for result in pool.map(prepare, jobs):
        results.append(_sharing(result, seen) if isinstance(result, Prepared) else result)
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


def _sharing(episode: Prepared, seen: dict[bytes, Any]) -> Prepared:
    """What episodes have in common arrives as copies, and would be most of the memory."""

    def shared(value: Any) -> Any:
        return seen.setdefault(
            hashlib.blake2b(repr(value).encode(), digest_size=16).digest(), value
        )

    for part in episode.parts:
        part.columns, part.texts = shared(part.columns), _interned(part.texts)
        part.facts = _interned(part.facts)
    common = {name: shared(getattr(episode, name)) for name in ("shape", "arms", "deployment")}
    own = {name: _interned(getattr(episode, name)) for name in ("annotations", "timing")}
    return replace(episode, **common, **own)


def _interned(value: Any) -> Any:
    if isinstance(value, dict):
        return {sys.intern(key): _interned(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_interned, value))
    return sys.intern(value) if type(value) is str else value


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

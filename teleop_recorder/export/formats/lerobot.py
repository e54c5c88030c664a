"""LeRobot v3.0: many episodes to a file, found through meta/episodes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from teleop_recorder.export import statistics
from teleop_recorder.export.dataset import Column, Dataset, Layout, Part, pack
from teleop_recorder.export.formats import lerobot_common as common
from teleop_recorder.export.formats.base import Format, in_folder, write_json
from teleop_recorder.export.formats.lerobot_common import CHUNK, image_key
from teleop_recorder.export.media import video
from teleop_recorder.export.media.clips import DEPTH_STEP_MM, total_histogram
from teleop_recorder.export.options import Options
from teleop_recorder.export.reruns import run_spending
from teleop_recorder.export.statistics import Stats
from teleop_recorder.workers.pool import Pool

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
DATA_PATH = f"data/{_FILE}.parquet"
EPISODES_PATH = f"meta/episodes/{_FILE}.parquet"
VIDEO_PATH = f"videos/{{video_key}}/{_FILE}.mp4"
VIDEO_BYTES = 16 * 10**6
"""A video is closed once it holds this much, so large clips are moved and never rewritten."""
DATA_BYTES = 50 * 10**6
GROUP_ROWS = 4096

_SAID = [("role", pa.string()), ("content", pa.string()), ("style", pa.string())]
_REST = [("camera", pa.string()), ("tool_calls", pa.list_(pa.string()))]
_PERSISTENT = pa.list_(pa.struct([*_SAID, ("timestamp", pa.float32()), *_REST]))
_EVENTS = pa.list_(pa.struct([*_SAID, *_REST]))


@dataclass(frozen=True)
class _DataFile:
    layout: Layout
    number: int
    parts: list[Part]
    videos: list[dict[str, float]]
    """Where each part's videos are."""
    depth_images: bool
    most_subtasks: int


_Job = _DataFile | tuple[list[Path], Path]
"""A data file to write, or clips to join into a video."""


def write(dataset: Dataset, options: Options, pool: Pool) -> None:
    layout, parts = dataset.layout, dataset.parts
    places: list[dict[str, float]] = [{} for _ in parts]
    joins = [job for name in parts[0].cameras for job in _videos(dataset, name, places)]
    # An episode costs about as much as 200 rows, and the depth files are written with the data.
    sizes = [
        1000 * (part.length + 200) + sum(c.size for c in part.depth.values()) for part in parts
    ]
    shared = options.depth_images, max(len(part.texts["subtask"]) for part in parts)
    files = [
        _DataFile(layout, number, group, [places[part.index] for part in group], *shared)
        for number, group in enumerate(pack(parts, sizes, DATA_BYTES))
    ]
    jobs: list[_Job] = [*files, *joins]
    run_spending(pool, _write_file, jobs, _spent)

    features = common.features_of(dataset, options)
    for name in ("language_persistent", "language_events"):
        features[name] = common.feature(Column("language"))
    stats = dataset.stats | common.image_stats(parts)
    if options.depth_images:
        stats |= _depth_stats(parts)
        for camera, clip in parts[0].depth.items():
            info = {"is_depth_map": True, "depth_unit": "m" if clip.dtype == "float32" else "mm"}
            features[_depth_key(camera)] = common.image_feature("image", clip, 1, info)
    _write_tasks(dataset)
    write_json(layout.root / "meta/stats.json", stats)
    write_json(
        layout.root / "meta/info.json",
        {
            "codebase_version": "v3.0",
            **common.totals(dataset, len(dataset.tasks)),
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH if parts[0].cameras else None,
            "features": features,
        },
    )


def _place(number: int) -> dict[str, int]:
    return {"chunk_index": number // CHUNK, "file_index": number % CHUNK}


def _videos(
    dataset: Dataset, camera: str, places: list[dict[str, float]]
) -> Iterator[tuple[list[Path], Path]]:
    """Each video file with its clips, while noting in `places` where each part lies."""
    key, fps = image_key(camera), dataset.layout.fps
    groups: list[list[Part]] = []
    frames = size = 0
    for part in dataset.parts:
        clip = part.cameras[camera]
        if (
            not groups
            or max(size, clip.size) >= VIDEO_BYTES
            or frames + part.length > common.MAX_SECONDS * fps
            or clip.layout != groups[-1][0].cameras[camera].layout
        ):
            groups.append([])
            frames = size = 0
        groups[-1].append(part)
        times = {"from_timestamp": frames / fps, "to_timestamp": (frames + part.length) / fps}
        for name, value in (_place(len(groups) - 1) | times).items():
            places[part.index][f"videos/{key}/{name}"] = value
        frames, size = frames + part.length, size + clip.size
    for number, group in enumerate(groups):
        target = dataset.layout.root / VIDEO_PATH.format(video_key=key, **_place(number))
        yield [part.cameras[camera].path for part in group], in_folder(target)


def _spent(job: _Job) -> list[Path]:
    if isinstance(job, tuple):
        return job[0]
    return [clip.path for part in job.parts for clip in part.depth.values()]


def _write_file(job: _Job) -> None:
    if isinstance(job, tuple):
        video.join(*job)
        return
    root, place = job.layout.root, _place(job.number)
    tables = (table for part in job.parts for table in _tables(job, part))
    first = next(tables)
    with pq.ParquetWriter(in_folder(root / DATA_PATH.format(**place)), first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    rows = [_episode(job, *each) for each in zip(job.parts, job.videos, strict=True)]
    pq.write_table(pa.Table.from_pylist(rows), in_folder(root / EPISODES_PATH.format(**place)))


def _tables(job: _DataFile, part: Part) -> Iterator[pa.Table]:
    """An episode's row groups. They are small, since every row repeats all the subtasks."""
    table = common.table_of(job.layout, part).append_column("language_events", _events(part))
    subtasks = _subtasks(part, job.layout.fps, job.most_subtasks)
    depth = part.depth if job.depth_images else {}
    images = {_depth_key(camera): common.image_batches(clip) for camera, clip in depth.items()}
    step = common.IMAGE_ROWS if images else GROUP_ROWS
    for start in range(0, part.length, step):
        rows = table.slice(start, step)
        rows = rows.append_column("language_persistent", pa.repeat(subtasks, len(rows)))
        for key, batches in images.items():
            rows = rows.append_column(key, next(batches))
        yield rows
    if not job.depth_images:
        common.write_depth(job.layout.root, part)


def _subtasks(part: Part, fps: float, length: int) -> pa.Scalar:
    """Each starts at exactly its first row's timestamp."""
    said = [
        {"role": "assistant", "content": text, "style": "subtask", "timestamp": row / fps}
        for row, text in part.texts["subtask"]
    ]
    # lerobot-doctor fails lists of unequal length. The task, as a wording of itself, adds nothing.
    filler = {"role": "user", "content": part.task, "style": "task_aug", "timestamp": 0.0}
    return pa.scalar(said + [filler] * (length - len(said)), _PERSISTENT)


def _events(part: Part) -> pa.Array:
    events: list[list[dict[str, str]]] = [[] for _ in range(part.length)]
    for row, text in part.interjections:
        events[row].append({"role": "user", "content": text, "style": "interjection"})
    return pa.array(events, _EVENTS)


def _episode(job: _DataFile, part: Part, videos: dict[str, float]) -> dict[str, Any]:
    stats = common.episode_stats(job.layout, part)
    if job.depth_images:
        stats |= _depth_stats([part])
    place = _place(job.number).items()
    return {
        "episode_index": part.index,
        "tasks": [part.task],
        "length": part.length,
        "dataset_from_index": part.start,
        "dataset_to_index": part.start + part.length,
        **{f"{kind}/{key}": value for kind in ("data", "meta/episodes") for key, value in place},
        **videos,
        **part.facts,
        **{f"stats/{name}/{key}": value for name in stats for key, value in stats[name].items()},
    }


def _depth_key(camera: str) -> str:
    return image_key(f"{camera}.depth")


def _depth_stats(parts: list[Part]) -> dict[str, Stats]:
    return {
        _depth_key(camera): statistics.of_histogram(
            total_histogram(part.depth[camera] for part in parts),
            sum(part.length for part in parts),
            DEPTH_STEP_MM / (1000 if clip.dtype == "float32" else 1),
        )
        for camera, clip in parts[0].depth.items()
    }


def _write_tasks(dataset: Dataset) -> None:
    """LeRobot reads it with pandas, and takes the text from the frame's index."""
    kinds = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
    columns = [
        {"name": name, "field_name": name, "pandas_type": a, "numpy_type": b, "metadata": None}
        for name, (a, b) in kinds.items()
    ]
    pandas = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    table = pa.table(
        {"task_index": list(dataset.tasks.values()), "task": list(dataset.tasks)},
        metadata={"pandas": json.dumps(pandas)},
    )
    pq.write_table(table, in_folder(dataset.layout.root / "meta/tasks.parquet"))


FORMAT = Format(common.COLOUR, common.DEPTH, write)

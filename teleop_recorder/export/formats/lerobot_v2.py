"""LeRobot v2.1, as openpi and GR00T read it: one file for each episode and camera."""

import json
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from teleop_recorder.export.dataset import ACTION, STATE, Column, Dataset, Layout, Part
from teleop_recorder.export.formats import lerobot_common as common
from teleop_recorder.export.formats.base import Format, in_folder, write_json, write_lines
from teleop_recorder.export.formats.lerobot_common import CHUNK, image_key
from teleop_recorder.export.options import Options
from teleop_recorder.export.reruns import map_spending, move
from teleop_recorder.workers.pool import Pool

DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEO_PATH = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
SUBTASK = "annotation.human.subtask"
"""GR00T's place for more language: a column of indices into tasks.jsonl."""


def write(dataset: Dataset, options: Options, pool: Pool) -> None:
    layout, parts, meta = dataset.layout, dataset.parts, dataset.layout.root / "meta"
    tasks = dict(dataset.tasks)
    jobs = [
        (
            layout,
            part,
            {text: tasks.setdefault(text, len(tasks)) for _, text in part.texts["subtask"]},
        )
        for part in parts
    ]
    with in_folder(meta / "episodes_stats.jsonl").open("w") as file:
        file.writelines(map_spending(pool, _write_episode, jobs, lambda job: job[1].clip_paths))
    write_lines(
        meta / "tasks.jsonl", ({"task_index": n, "task": text} for text, n in tasks.items())
    )
    write_lines(
        meta / "episodes.jsonl",
        (
            {"episode_index": p.index, "tasks": [p.task], "length": p.length, **p.facts}
            for p in parts
        ),
    )
    # GR00T indexes every statistic by joint, and fails on `count`.
    stats = {
        name: {key: value for key, value in each.items() if key != "count"}
        for name, each in (dataset.stats | common.image_stats(parts)).items()
    }
    write_json(meta / "stats.json", stats)
    write_json(meta / "modality.json", _modality(dataset))
    features = common.features_of(dataset, options) | {SUBTASK: common.feature(Column("int64"))}
    write_json(
        meta / "info.json",
        {
            "codebase_version": "v2.1",
            **common.totals(dataset, len(tasks)),
            "total_videos": len(parts) * len(parts[0].cameras),
            "total_chunks": (len(parts) - 1) // CHUNK + 1,
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH if parts[0].cameras else None,
            "features": features,
        },
    )


def _write_episode(job: tuple[Layout, Part, dict[str, int]]) -> str:
    """Gives its line of episodes_stats.jsonl."""
    layout, part, subtasks = job
    place = {"episode_chunk": part.index // CHUNK, "episode_index": part.index}
    indices = pa.array([subtasks[text] for text in part.text_column("subtask")], pa.int64())
    table = common.table_of(layout, part).append_column(SUBTASK, indices)
    pq.write_table(table, in_folder(layout.root / DATA_PATH.format(**place)))
    for camera, clip in part.cameras.items():
        name = VIDEO_PATH.format(video_key=image_key(camera), **place)
        move(clip.path, in_folder(layout.root / name))
    common.write_depth(layout.root, part)
    # LeRobot insists that anything with "image" in its name has an image's statistics.
    stats = {
        name: each
        for name, each in common.episode_stats(layout, part).items()
        if "image" not in name or name not in layout.columns
    }
    return json.dumps({"episode_index": part.index, "stats": stats}) + "\n"


def _modality(dataset: Dataset) -> dict[str, Any]:
    return {
        "state": _groups(dataset, STATE),
        "action": _groups(dataset, ACTION),
        "video": {name: {"original_key": image_key(name)} for name in dataset.parts[0].cameras},
        "annotation": {
            "human.task_description": {"original_key": "task_index"},
            "human.subtask": {"original_key": SUBTASK},
        },
    }


def _groups(dataset: Dataset, column: str) -> dict[str, dict[str, Any]]:
    """Each arm's slice of a column, with a gripper at its end apart, as in GR00T's rigs."""
    groups, start = {}, 0
    for arm, joints in dataset.arms.get(column, {}).items():
        runs = [
            (key, len(list(run))) for key, run in groupby("gripper" in j.lower() for j in joints)
        ]
        slices = {arm: len(joints)}
        if [is_gripper for is_gripper, _ in runs] == [False, True]:
            slices = {arm: runs[0][1], f"{arm}_gripper": runs[1][1]}
        for name, width in slices.items():
            groups[name] = {"start": start, "end": start + width, "dtype": "float32"}
            start += width
    return groups


FORMAT = Format(common.COLOUR, common.DEPTH, write, max_seconds=common.MAX_SECONDS)

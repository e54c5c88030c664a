"""RLDS: one record for each episode, which tensorflow-datasets' builder_from_directory reads."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from teleop_recorder.export.dataset import STATE, Dataset, Layout, Part, pack
from teleop_recorder.export.formats import tfrecord
from teleop_recorder.export.formats.base import Format, write_json
from teleop_recorder.export.formats.tfrecord import Encoded
from teleop_recorder.export.media import pictures
from teleop_recorder.export.media.clips import Clip, read_stills, still_sizes, stills
from teleop_recorder.export.options import Options
from teleop_recorder.export.reruns import run_spending
from teleop_recorder.workers.pool import Pool

SHARD_BYTES = 100 * 10**6
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_RENAMED = {
    STATE: "observation/state",
    "next.reward": "reward",
    "next.done": "is_last",
    "next.success": "is_success",
}

Spec = dict[str, Any]
"""One feature, as features.json describes it."""


def write(dataset: Dataset, options: Options, pool: Pool) -> None:
    layout, parts = dataset.layout, dataset.parts
    name = re.sub(r"[^a-z0-9]+", "_", dataset.name.lower()).strip("_")
    name = name if name[:1].isalpha() else f"teleop_{name}".strip("_")
    sizes = [1000 * p.length + sum(clip.size for _, clip, _ in _images(p)) for p in parts]
    shards = list(pack(parts, sizes, SHARD_BYTES))
    paths = [
        layout.root / f"{name}-{dataset.split}.tfrecord-{number:05d}-of-{len(shards):05d}"
        for number in range(len(shards))
    ]
    specs = {key: spec for key, spec, _ in _features(layout, parts[0])}
    jobs = [(layout, *each) for each in zip(shards, paths, strict=True)]
    run_spending(pool, _write_shard, jobs, lambda job: (c for p in job[1] for c in p.clip_paths))
    write_json(layout.root / "features.json", _nest(specs))
    write_json(layout.root / "stats.json", {_key(k): each for k, each in dataset.stats.items()})
    split = {
        "name": dataset.split,
        "shardLengths": [str(len(shard)) for shard in shards],
        "numBytes": str(sum(path.stat().st_size for path in paths)),
        "filepathTemplate": _TEMPLATE,
    }
    info = {"name": name, "version": "1.0.0", "fileFormat": "tfrecord", "splits": [split]}
    write_json(layout.root / "dataset_info.json", info)


def _write_shard(job: tuple[Layout, list[Part], Path]) -> None:
    layout, parts, path = job
    with path.open("wb") as file:
        for part in parts:
            tfrecord.write_example(file, {key: data for key, _, data in _features(layout, part)})


def _key(column: str) -> str:
    if column.startswith(("pose.", "sensor.", "state.")):
        return "observation/" + column.replace(".", "_", 1)
    return _RENAMED.get(column, column.replace(".", "_", 1))


def _images(part: Part) -> Iterator[tuple[str, Clip, int]]:
    yield from ((f"image_{name}", clip, 3) for name, clip in part.cameras.items())
    yield from ((f"depth_{name}", clip, 1) for name, clip in part.depth.items())


def _features(layout: Layout, part: Part) -> Iterator[tuple[str, Spec, Encoded]]:
    numbers = {_key(name): values for name, values in layout.read(part).items()}
    numbers["is_first"] = np.arange(part.length) == 0
    # An episode that was cut or interrupted did not reach a final state.
    numbers["is_terminal"] = numbers["is_last"] & bool(part.facts["reaches_end"])
    numbers["discount"] = np.ones(part.length, np.float32)
    for key, values in numbers.items():
        yield (
            f"steps/{key}",
            _tensor(values.dtype.name, values.shape[1:]),
            tfrecord.number_list(values),
        )
    texts = {name: part.text_column(name) for name in part.texts}
    for key, column in (texts | {"language_instruction": [part.task] * part.length}).items():
        yield f"steps/{key}", _TEXT, tfrecord.text_list(column)
    for key, clip, channels in _images(part):
        image = {
            "shape": _shape((clip.height, clip.width, channels)),
            "dtype": clip.dtype,
            "encodingFormat": "jpeg" if channels == 3 else "png",
        }
        data = tfrecord.byte_list(read_stills(clip.path), still_sizes(clip.path))
        yield f"steps/observation/{key}", _spec("image_feature.Image", image=image), data
    for key, value in part.facts.items():
        if isinstance(value, str):
            yield f"episode_metadata/{key}", _TEXT, tfrecord.text_list([value])
        else:
            array = np.array([value])
            yield f"episode_metadata/{key}", _tensor(array.dtype.name), tfrecord.number_list(array)


def _spec(kind: str, **content: Any) -> Spec:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{kind}", **content}


def _shape(shape: tuple[int, ...]) -> dict[str, list[str]]:
    return {"dimensions": [str(size) for size in shape]}


def _tensor(dtype: str, shape: tuple[int, ...] = ()) -> Spec:
    tensor = {"shape": _shape(shape), "dtype": dtype, "encoding": "none"}
    return _spec("tensor_feature.Tensor", tensor=tensor)


def _nest(specs: dict[str, Spec], *, top: bool = True) -> Spec:
    features, groups = {}, dict[str, dict[str, Spec]]()
    for key, spec in specs.items():
        first, slash, rest = key.partition("/")
        if slash:
            groups.setdefault(first, {})[rest] = spec
        else:
            features[key] = spec
    features |= {name: _nest(group, top=False) for name, group in groups.items()}
    if top:
        steps = {"feature": features["steps"], "length": "-1"}
        features["steps"] = _spec("dataset_feature.Dataset", sequence=steps)
    return _spec("features_dict.FeaturesDict", featuresDict={"features": features})


_TEXT = _spec("text_feature.Text", text={})
FORMAT = Format(
    {"copy": stills(pictures.jpeg, copies_jpeg=True)},
    stills(pictures.png),
    write,
    max_bytes=tfrecord.MAX_BYTES * 9 // 10,
)

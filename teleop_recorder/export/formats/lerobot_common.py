"""What LeRobot's v2.1 and v3.0 share: columns, features, statistics and depth files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from teleop_recorder.export import statistics
from teleop_recorder.export.dataset import Column, Dataset, Layout, Part
from teleop_recorder.export.formats.base import in_folder
from teleop_recorder.export.media import pictures
from teleop_recorder.export.media.clips import Clip, read_stills, stills, total_histogram
from teleop_recorder.export.media.video import CODECS, GOP, video
from teleop_recorder.export.options import Options
from teleop_recorder.export.statistics import Stats

COLOUR = {choice: video(choice) for choice in CODECS}
DEPTH = stills(pictures.depth_file)
CHUNK = 1000
"""Files in one folder."""
MAX_SECONDS = 1000
"""LeRobot compares float32 times to 0.1 ms, which rounding alone exceeds after 1,024 s."""
DEPTH_PATH = "depth/{camera}/chunk-{chunk:03d}/episode_{episode:06d}.parquet"
IMAGE_ROWS = 16
"""Images in one Parquet row group, which is the least that can be read."""


def image_key(camera: str) -> str:
    return f"observation.images.{camera}"


def table_of(layout: Layout, part: Part) -> pa.Table:
    columns = {name: _arrow(values) for name, values in layout.read(part).items()}
    return pa.table(columns | {name: pa.array(part.text_column(name)) for name in part.texts})


def _arrow(values: NDArray[Any]) -> pa.Array:
    # LeRobot takes a feature of shape [1] for a column of single values.
    flat = pa.array(values.ravel())
    width = values.size // len(values)
    return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)


def features_of(dataset: Dataset, options: Options) -> dict[str, dict[str, Any]]:
    first, fps = dataset.parts[0], number(dataset.layout.fps)
    columns = dataset.layout.columns | dict.fromkeys(first.texts, Column("string"))
    features = {name: feature(column) for name, column in columns.items()}
    codec = CODECS[str(options.video)]
    for camera, clip in first.cameras.items():
        details = {
            "height": clip.height,
            "width": clip.width,
            "codec": codec.name,
            "pix_fmt": clip.layout,
            "is_depth_map": False,
            "fps": fps,
            "channels": 3,
        }
        if codec.crf:
            details |= {"g": GOP, "crf": codec.crf, "preset": codec.preset}
        info = {f"video.{key}": value for key, value in details.items()} | {"has_audio": False}
        features[image_key(camera)] = image_feature("video", clip, 3, info)
    return features


def feature(column: Column) -> dict[str, Any]:
    return {"dtype": column.dtype, "shape": [len(column.names or "1")], "names": column.names}


def image_feature(dtype: str, clip: Clip, channels: int, info: dict[str, Any]) -> dict[str, Any]:
    shape, names = [clip.height, clip.width, channels], ["height", "width", "channels"]
    return {"dtype": dtype, "shape": shape, "names": names, "info": info}


def totals(dataset: Dataset, tasks: int) -> dict[str, Any]:
    return {
        "robot_type": dataset.layout.embodiment,
        "total_episodes": len(dataset.parts),
        "total_frames": dataset.rows,
        "total_tasks": tasks,
        "chunks_size": CHUNK,
        "fps": number(dataset.layout.fps),
        # LeRobot knows no other split; release.json says which one this dataset is.
        "splits": {"train": f"0:{len(dataset.parts)}"},
    }


def number(value: float) -> float:
    return int(value) if value == int(value) else value


def image_stats(parts: list[Part]) -> dict[str, Stats]:
    frames = sum(part.length for part in parts)
    return {
        image_key(camera): statistics.of_histogram(
            total_histogram(part.cameras[camera] for part in parts), frames
        )
        for camera in parts[0].cameras
    }


def episode_stats(layout: Layout, part: Part) -> dict[str, Stats]:
    return statistics.of_columns(layout.read(part, missing=np.nan)) | image_stats([part])


def image_batches(clip: Clip) -> Iterator[pa.Array]:
    """As Hugging Face's `datasets` stores images."""
    images = read_stills(clip.path)
    while batch := list(islice(images, IMAGE_ROWS)):
        fields = [pa.array(batch, pa.binary()), pa.nulls(len(batch), pa.string())]
        yield pa.StructArray.from_arrays(fields, ["bytes", "path"])


def write_depth(root: Path, part: Part) -> None:
    """Beside the data, since LeRobot feeds every image feature to the policy as if it were RGB."""
    for camera, clip in part.depth.items():
        name = DEPTH_PATH.format(camera=camera, chunk=part.index // CHUNK, episode=part.index)
        schema = pa.schema([("image", pa.binary())])
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(in_folder(root / name), schema, **plain) as writer:
            for batch in image_batches(clip):
                writer.write_table(pa.table([batch.field("bytes")], schema=schema))

"""A LeRobot dataset of one episode, read back from its files as a training run would find it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

SAMPLES = 60
"""How many of a camera's pictures are looked at. All are decoded."""
_THUMB_WIDTH = 96


class Written:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.info = json.loads((root / "meta/info.json").read_bytes())
        self.stats: dict[str, dict[str, Any]] = json.loads((root / "meta/stats.json").read_bytes())
        self.features: dict[str, dict[str, Any]] = self.info["features"]
        self.table = pq.read_table(root / "data")
        self.rows: int = len(self.table)
        self._facts = pq.read_table(root / "meta/episodes").slice(0, 1).to_pylist()[0]

    def numbers(self, key: str) -> NDArray[np.float64] | None:
        """Shape (rows, width), with NaN where its mask says that a value is missing."""
        if key not in self.features or key not in self.table.column_names:
            return None
        values = np.array(self.table[key].to_pylist(), float).reshape(self.rows, -1)
        valid = self.numbers(f"valid.{key}")
        return values if valid is None else np.where(valid, values, np.nan)

    def tasks(self) -> list[str]:
        """The texts that the rows' `task_index` leads to; empty where it leads nowhere."""
        listed = pq.read_table(self._root / "meta/tasks.parquet").to_pylist()
        texts = {each["task_index"]: each["task"] for each in listed}
        return [texts.get(index, "") for index in self.table["task_index"].unique().to_pylist()]

    def subtasks(self) -> list[str]:
        return list(self.table["subtask"].unique().to_pylist())

    def by_camera(self, fact: str) -> dict[str, Any]:
        return dict(json.loads(self._facts[fact]))

    def video(self, key: str) -> tuple[int, NDArray[np.float32]]:
        """How many frames decode, and small RGB copies of some, from first to last."""
        height, width, _ = self.features[key]["shape"]
        shrink = max(1, width // _THUMB_WIDTH)
        size = {"width": max(1, width // shrink), "height": max(1, height // shrink)}
        count, thumbs = 0, []
        for frame in self._frames(key):
            if count % -(-self.rows // SAMPLES) == 0:
                thumbs.append(frame.to_ndarray(format="rgb24", interpolation="AREA", **size))
            count += 1
        return count, np.array(thumbs, np.float32)

    def depths(self, camera: str) -> list[NDArray[Any]]:
        """Some of its depth images, thinned out."""
        found = []
        for path in sorted((self._root / "depth" / camera).rglob("*.parquet")):
            with pq.ParquetFile(path) as file:
                for group in range(0, file.num_row_groups, -(-file.num_row_groups // SAMPLES)):
                    data = np.frombuffer(file.read_row_group(group)["image"][0].as_py(), np.uint8)
                    if (image := cv2.imdecode(data, cv2.IMREAD_UNCHANGED)) is not None:
                        found.append(image[::4, ::4].copy())
        return found

    def _frames(self, key: str) -> Iterator[av.VideoFrame]:
        try:
            for path in sorted((self._root / "videos" / key).rglob("*.mp4")):
                with av.open(str(path)) as file:
                    yield from file.decode(video=0)
        except av.FFmpegError:
            return  # The count then falls short, which is what is reported.

"""A dataset between preparing and writing: what every format is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.export.media.clips import Clip
from teleop_recorder.export.statistics import Stats

STATE, ACTION = "observation.state", "action"
Runs = list[tuple[int, str]]
"""Texts, each with the first row that it is on."""


@dataclass(frozen=True)
class Column:
    dtype: str
    names: Sequence[str] | None = None
    """One for each element; None for a column of single values."""


@dataclass
class Part:
    """One episode of the dataset: a recorded episode, or a span of one."""

    length: int
    facts: dict[str, str | int]
    """Where it came from. Every part has the same keys, and nested values are JSON."""
    task: str
    columns: dict[str, Column]
    texts: dict[str, Runs]
    interjections: Runs
    incomplete: list[str]
    """The columns that have a NaN."""
    table: Path = Path()
    """A .npy file with one field for each column."""
    cameras: dict[str, Clip] = field(default_factory=dict)
    depth: dict[str, Clip] = field(default_factory=dict)
    index: int = 0
    start: int = 0
    """The place of its first row in the whole dataset."""
    task_index: int = 0

    @property
    def clip_paths(self) -> list[Path]:
        return [clip.path for clip in (*self.cameras.values(), *self.depth.values())]

    def text_column(self, name: str) -> list[str]:
        runs = self.texts[name]
        ends = [row for row, _ in runs[1:]] + [self.length]
        return [text for (row, text), end in zip(runs, ends, strict=True) for _ in range(row, end)]


@dataclass
class Layout:
    """What all parts of a dataset share. It goes with each job, so must not grow with them."""

    root: Path
    embodiment: str
    fps: float
    measured: dict[str, Column]
    """Every column that any part has."""
    incomplete: list[str]
    """Those with missing values. These are stored as 0, beside a `valid.NAME` mask."""

    @property
    def columns(self) -> dict[str, Column]:
        masks = {
            f"valid.{name}": Column("bool", self.measured[name].names) for name in self.incomplete
        }
        indices = ("frame_index", "episode_index", "index", "task_index")
        counters = {"timestamp": Column("float32")} | dict.fromkeys(indices, Column("int64"))
        return self.measured | masks | counters

    def read(self, part: Part, missing: float = 0) -> dict[str, NDArray[Any]]:
        """A part's values for `columns`."""
        table, masks = np.load(part.table, max_header_size=1 << 24), {}
        found = {}
        counters: dict[str, NDArray[Any]] = {
            "timestamp": (np.arange(part.length) / self.fps).astype(np.float32),
            "frame_index": np.arange(part.length),
            "episode_index": np.full(part.length, part.index),
            "index": np.arange(part.length) + part.start,
            "task_index": np.full(part.length, part.task_index),
        }
        for name, column in self.measured.items():
            own = part.columns.get(name)
            if own == column:
                values = np.ascontiguousarray(table[name])
            else:
                shape = (part.length, len(column.names)) if column.names else part.length
                values = np.full(shape, np.nan if name in self.incomplete else 0, column.dtype)
                if own and own.names and column.names:
                    values[:, [column.names.index(each) for each in own.names]] = table[name]
            if name in self.incomplete:
                masks[f"valid.{name}"] = valid = np.isfinite(values)
                values = np.where(valid, values, missing).astype(column.dtype)
            found[name] = values
        return found | masks | counters


@dataclass
class Dataset:
    name: str
    split: str
    layout: Layout
    parts: list[Part]
    tasks: dict[str, int]
    arms: dict[str, dict[str, list[str]]]
    """For STATE and ACTION, the elements that belong to each arm."""
    stats: dict[str, Stats] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.parts[-1].start + self.parts[-1].length


def lay_out(
    root: Path, embodiment: str, fps: float, parts: list[Part]
) -> tuple[Layout, dict[str, int]]:
    """Number the parts and their tasks, and find the columns that hold them all."""
    columns: dict[str, Column] = {}
    tasks: dict[str, int] = {}
    start = 0
    for index, part in enumerate(parts):
        part.index, part.start = index, start
        part.task_index = tasks.setdefault(part.task, len(tasks))
        start += part.length
        for name, column in part.columns.items():
            if (known := columns.setdefault(name, column)) != column:
                names = dict.fromkeys([*(known.names or ()), *(column.names or ())])
                columns[name] = Column(known.dtype, list(names))
    incomplete = [
        name
        for name, column in columns.items()
        if column.dtype == "float32"
        and any(name in part.incomplete or part.columns.get(name) != column for part in parts)
    ]
    return Layout(root, embodiment, fps, columns, incomplete), tasks


def pack(parts: Sequence[Part], sizes: Sequence[float], enough: float) -> Iterator[list[Part]]:
    """Consecutive groups, each closed as soon as it holds `enough`."""
    group, total = [], 0.0
    for part, size in zip(parts, sizes, strict=True):
        group.append(part)
        if (total := total + size) >= enough:
            yield group
            group, total = [], 0.0
    if group:
        yield group

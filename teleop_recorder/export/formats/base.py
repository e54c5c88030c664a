"""What a format has to say about itself."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from teleop_recorder.export.dataset import Dataset
from teleop_recorder.export.media.clips import Storage
from teleop_recorder.export.options import Options
from teleop_recorder.workers.pool import Pool


@dataclass(frozen=True)
class Format:
    colour: Mapping[str, Storage]
    """By `--video`. The first is the default."""
    depth: Storage
    write: Callable[[Dataset, Options, Pool], None]
    max_seconds: float | None = None
    """A longer episode is cut into several."""
    max_bytes: int | None = None
    """An episode whose images take more is left out."""


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    in_folder(path).write_text(text + "\n", encoding="utf-8")


def write_lines(path: Path, values: Iterable[Any]) -> None:
    with in_folder(path).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(value) + "\n" for value in values)


def in_folder(path: Path) -> Path:
    """`path`, once its folder exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path

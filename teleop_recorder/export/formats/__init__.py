"""One module for each format. Each has a FORMAT, and is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teleop_recorder.export.formats.base import Format

NAMES = ("lerobot", "lerobot-v2", "rlds", "hdf5")


def format_named(name: str) -> "Format":
    return import_module(f"{__name__}.{name.replace('-', '_')}").FORMAT

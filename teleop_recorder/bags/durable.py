"""Getting files onto the disk, whole."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    """Wait until a file's data, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(source: Path, target: Path) -> None:
    """After a power cut, `target` is either all old or all new."""
    sync(source)
    source.replace(target)
    sync(target.parent)


def write_text(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)

"""Getting files onto the disk, whole."""

import os
from pathlib import Path


def sync(path: Path, *, uncache: bool = False) -> None:
    """Wait until a file's data, or a folder's list of names, is on the disk.

    With `uncache` its pages are then given back. The next write reuses them, which is cheaper
    than filling all memory with a recording that nobody is reading.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if uncache:
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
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

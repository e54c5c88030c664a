"""The files of a folder, and their hashes."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def sha256_of(paths: Iterable[Path]) -> str:
    """Of the files end to end."""
    digest, block = hashlib.sha256(), memoryview(bytearray(1 << 18))
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while count := file.readinto(block):
                digest.update(block[:count])
    return digest.hexdigest()


def walk(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below `root`, by its relative name with `/`. No link is followed."""
    folders = [""]
    while folders:
        with os.scandir(root / (prefix := folders.pop())) as found:
            for each in found:
                yield prefix + each.name, each
                if each.is_dir(follow_symlinks=False):
                    folders.append(f"{prefix}{each.name}/")

"""What `Subject.remember` keeps: one file an episode, which its worker reads and writes."""

import io
import json
import os
import threading
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(".cache", "quality")

Memory = dict[str, dict[str, Any]]


def recall(path: Path, key: str) -> Memory:
    """Empty if the file is absent or damaged, or was made under another key."""
    memory: Memory = {}
    with suppress(OSError, zlib.error):
        stored, _, content = zlib.decompress(path.read_bytes()).partition(b"\n")
        if stored == key.encode():
            for label, array in np.load(io.BytesIO(content)).items():
                name, part = json.loads(label)
                memory.setdefault(name, {})[part] = array
    return memory


def keep(path: Path, key: str, memory: Memory) -> None:
    """If there is room and permission."""
    arrays = {json.dumps([name, p]): a for name, each in memory.items() for p, a in each.items()}
    content = io.BytesIO()
    np.savez(content, **arrays)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(zlib.compress(f"{key}\n".encode() + content.getvalue(), 1))
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def forget(campaign_root: Path, ids: Iterable[str]) -> None:
    """With the drafts that killed workers left."""
    wanted = set(ids)
    for path in (campaign_root / FOLDER).glob("*"):
        if path.name in wanted or path.name[1:].rpartition(".")[0] in wanted:
            path.unlink(missing_ok=True)

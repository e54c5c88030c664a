"""Tell from file sizes and times alone whether an episode has changed.

No program can set a file's ctime back, so any write shows.
"""

import os
from collections.abc import Iterable
from pathlib import Path

ANNOTATIONS = "annotations.jsonl"


class Signer:
    """Works on plain strings and an open folder, since it runs 40,000 times a command."""

    def __init__(self, episodes_folder: Path) -> None:
        self._folder = os.open(episodes_folder, os.O_RDONLY | os.O_DIRECTORY)

    def __enter__(self) -> "Signer":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._folder)

    def bag_files(self, episode_id: str) -> str:
        """Joined by `/`, which no name holds."""
        try:
            folder = os.open(episode_id, os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._folder)
        except OSError:
            return "metadata.yaml"
        try:
            names = [name for name in os.listdir(folder) if name.endswith(".mcap")]  # noqa: PTH208
        finally:
            os.close(folder)
        return "/".join(["metadata.yaml", *sorted(names)])

    def sign(self, episode_id: str, bag_files: str) -> str:
        """The bag's signature, a `+`, and the annotations'."""
        bag = self._stats(episode_id, bag_files.split("/"))
        return f"{bag}+{self._stats(episode_id, (ANNOTATIONS,))}"

    def _stats(self, episode_id: str, names: Iterable[str]) -> str:
        text = ""
        for name in names:
            try:
                found = os.stat(f"{episode_id}/{name}", dir_fd=self._folder)
                text += f"{found.st_size}:{found.st_ctime_ns},"
            except OSError:
                text += "-,"
        return text

"""Tell from file sizes and times alone whether an episode has changed.

No program can set a file's ctime back, so any write shows.
"""

import os
from pathlib import Path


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
        text = ""
        for name in bag_files.split("/"):
            text += self._stat(f"{episode_id}/{name}")
        return text + self.sign_annotations(episode_id)

    def sign_annotations(self, episode_id: str) -> str:
        return "+" + self._stat(f"{episode_id}/annotations.jsonl")

    def _stat(self, path: str) -> str:
        try:
            found = os.stat(path, dir_fd=self._folder)
        except OSError:
            return "-,"
        return f"{found.st_size}:{found.st_ctime_ns},"

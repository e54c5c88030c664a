"""Tell from file sizes and times alone whether an episode has changed.

No program can set a file's ctime back, so any write shows.
"""

import os
from collections.abc import Iterable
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


def unchanged(
    episodes_folder: Path, quick: bool, stored: Iterable[tuple[str, str, str, bool]]
) -> list[str]:
    """Each is an id, its signature, its bag's files, and whether it could be read."""
    found = []
    with Signer(episodes_folder) as signer:
        for name, signature, files, is_readable in stored:
            if not is_readable:  # a folder that is being filled may have gained a file
                is_same = signature == signer.sign(name, signer.bag_files(name))
            elif quick:
                is_same = signature.endswith(signer.sign_annotations(name))
            else:
                is_same = signature == signer.sign(name, files)
            if is_same:
                found.append(name)
    return found

"""A campaign's folder."""

import os
import shlex
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from segment_marker.errors import TeleopError
from teleop_recorder.config.files import load
from teleop_recorder.config.protocol import Protocol

if TYPE_CHECKING:
    from teleop_recorder.campaign.episode import Episode


class Campaign:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser()
        self.file = self.root / "campaign.yaml"
        self.episodes_folder = self.root / "episodes"
        if not self.file.is_file():
            raise TeleopError(
                f"{self.root} is not a campaign, as it has no campaign.yaml; "
                f"make one with: teleop init {shlex.quote(str(self.root))}"
            )

    @cached_property
    def protocol(self) -> Protocol:
        return load(self.file, Protocol)

    def episode(self, episode_id: str) -> "Episode":
        from teleop_recorder.campaign.episode import Episode  # `status` never needs it

        return Episode(self.episodes_folder / episode_id)

    def episodes(self) -> list["Episode"]:
        """Oldest first, including any that are being recorded or need recovery."""
        return [self.episode(name) for name in sorted(self.episode_ids())]

    def episode_ids(self, among: Iterable[str] | None = None) -> list[str]:
        """In no order."""
        if among is not None:
            names = (name for name in among if name and name[0] != "." and "/" not in name)
            return [name for name in names if os.path.isdir(self.episodes_folder / name)]  # noqa: PTH112
        if not self.episodes_folder.is_dir():
            return []
        with os.scandir(self.episodes_folder) as entries:
            return [each.name for each in entries if each.is_dir() and each.name[0] != "."]

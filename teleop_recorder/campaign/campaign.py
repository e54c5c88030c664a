"""A campaign's folder."""

import os
import shlex
from functools import cached_property
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.config.files import load
from teleop_recorder.config.protocol import Protocol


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

    def episode(self, episode_id: str) -> Episode:
        return Episode(self.episodes_folder / episode_id)

    def episodes(self) -> list[Episode]:
        """Oldest first, including any that are being recorded or need recovery."""
        if not self.episodes_folder.is_dir():
            return []
        with os.scandir(self.episodes_folder) as entries:
            names = [each.name for each in entries if each.is_dir() and each.name[0] != "."]
        return [self.episode(name) for name in sorted(names)]

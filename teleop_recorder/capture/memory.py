"""What one launch's nodes must agree on, however often they restart.

That is campaign.yaml as it was at the launch, and what the operator has chosen since.
"""

import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any

from segment_marker.choices import Choice
from segment_marker.errors import TeleopError
from segment_marker.messages import Request
from segment_marker.script import Script
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.config.protocol import choose

_CHOICE_FILE = "choice.json"


def new_memory(campaign: Campaign, choice: Choice) -> Path:
    """A folder that lasts as long as this process."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="teleop-launch-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        shutil.copyfile(campaign.file, folder / campaign.file.name)
        _write(folder, choice)
    except OSError as error:
        raise TeleopError(f"cannot write a temporary file: {error}; set TMPDIR") from None
    return folder


def _write(folder: Path, choice: Choice) -> None:
    draft = folder / f"{_CHOICE_FILE}.new"
    draft.write_text(choice.model_dump_json(), encoding="utf-8")
    draft.replace(folder / _CHOICE_FILE)


class Launched(Campaign):
    """The campaign, under the protocol in `memory`. A node on its own has none, and reads it."""

    def __init__(self, root: Path | str, memory: str = "") -> None:
        self._memory = Path(memory) if memory else None
        if self._memory and not (self._memory / _CHOICE_FILE).is_file():
            raise TeleopError(f"the launch's own files in {memory} are gone; launch again")
        super().__init__(memory or root)
        self.root = Path(root).expanduser()
        self.episodes_folder = self.root / self.episodes_folder.name

    def recall(self) -> Choice | None:
        if not self._memory:
            return None
        return Choice.model_validate_json((self._memory / _CHOICE_FILE).read_bytes())

    def remember(self, choice: Choice) -> None:
        try:
            if self._memory:
                _write(self._memory, choice)
        except OSError as error:
            raise TeleopError(
                f"cannot save the change in {self._memory}: {error.strerror}"
            ) from None

    def script(self, choice: Choice) -> Script:
        return self.protocol.draft(choice.task, choice.conditions)

    def spelled(self, request: Request) -> dict[str, Any]:
        protocol, found = self.protocol, dict[str, Any]()
        if request.task is not None:
            found["task"] = choose("task", request.task, protocol.tasks)
        if request.operator is not None:
            try:
                found["operator"] = consent.require(self, request.operator[:100])
            except OSError as error:
                raise TeleopError(f"cannot read who consents: {error.strerror}") from None
        if (given := request.conditions) is not None:
            unset = [choose("condition", k, protocol.conditions) for k in given if not given[k]]
            stated = protocol.read_conditions(f"{k}={value}" for k, value in given.items() if value)
            found["conditions"] = dict.fromkeys(unset, "") | stated
        return found

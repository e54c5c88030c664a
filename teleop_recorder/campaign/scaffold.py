"""A new campaign's two commented files."""

import json
import re
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.config.protocol import choose
from teleop_recorder.config.shipped import shipped

CAMPAIGN_FILE, RIG_FILE = "campaign.yaml", "rig.yaml"
# The simulated rig is for `teleop demo`: it drives, within limits that suit no real arm.
_NOT_PRESETS = ("sim",)


def presets() -> list[str]:
    return sorted(p.stem for p in shipped("rigs").glob("*.yaml") if p.stem not in _NOT_PRESETS)


def preset_text(name: str) -> str:
    name = choose("preset", name.replace("-", "_").replace("_101", "101"), presets())
    return shipped(f"rigs/{name}.yaml").read_text(encoding="utf-8")


def check_free(root: Path, rig_chosen: bool) -> None:
    """Refuse when there is nothing to write, or when a chosen rig could not be."""
    if root.exists() and not root.is_dir():
        raise TeleopError(f"{root} is a file, not a folder")
    if (root / RIG_FILE).exists() and (rig_chosen or (root / CAMPAIGN_FILE).exists()):
        raise TeleopError(
            f"{root / RIG_FILE} already exists, and nothing is overwritten; "
            "move it away to start from a new one"
        )


def write_files(root: Path, rig_text: str) -> list[Path]:
    """Write whichever of the two files is missing."""
    name = "".join(filter(str.isprintable, root.resolve().name)).strip() or "campaign"
    line = f"name: {json.dumps(name, ensure_ascii=False)}"
    template = shipped(CAMPAIGN_FILE).read_text(encoding="utf-8")
    campaign_text = re.sub(r"(?m)^name: .*", lambda _: line, template, count=1)
    root.mkdir(parents=True, exist_ok=True)
    written = []
    for path, text in ((root / CAMPAIGN_FILE, campaign_text), (root / RIG_FILE, rig_text)):
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            continue
        written.append(path)
    return written

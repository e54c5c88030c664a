"""Write both layouts for one episode."""

import json
import os
import shlex
from pathlib import Path

import yaml

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.capture.layouts.foxglove import foxglove_layout
from teleop_recorder.capture.layouts.rviz import rviz_config
from teleop_recorder.capture.layouts.scene import PREFIX, scene_of


def write_layouts(episode: Path, folder: Path) -> str:
    """Gives the lines that say how to open them."""
    scene, folder = scene_of(Episode.at(episode)), folder.expanduser()
    rviz, foxglove = folder / "replay.rviz", folder / "replay.foxglove.json"
    texts = {
        rviz: yaml.safe_dump(rviz_config(scene), sort_keys=False, allow_unicode=True),
        foxglove: json.dumps(foxglove_layout(scene), indent=2, ensure_ascii=False) + "\n",
    }
    if taken := [str(path) for path in texts if os.path.lexists(path)]:
        raise TeleopError(f"will not overwrite {' and '.join(taken)}; name another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise TeleopError(f"cannot write in {folder}: {error.strerror}") from None
    frames = " ".join(f"-r {topic}:={PREFIX}{topic}" for topic in ("/tf", "/tf_static"))
    return (
        f"RViz: rviz2 -d {shlex.quote(str(rviz))} --ros-args {frames}\n"
        f"Foxglove or Lichtblick: import the layout {foxglove}"
    )

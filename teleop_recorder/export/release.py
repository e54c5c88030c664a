"""release.json: what went into an export, and how."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from teleop_recorder.campaign.describe import software_versions
from teleop_recorder.export.grouping import Group
from teleop_recorder.export.options import Options

VERSION = 1


def describe_release(campaign: str, options: Options, groups: list[Group]) -> dict[str, Any]:
    """It is shared with the dataset, so it says nothing of the episodes that were left out."""
    episodes: list[dict[str, Any]] = [
        {
            "id": episode.id,
            "operator": episode.operator,
            "sha256": episode.sha256,
            "annotations_sha256": episode.annotations_sha256,
            "dataset": group.folder,
            "spans": [
                {"episode_index": p.index, "first_row": p.facts["first_row"], "length": p.length}
                for p in episode.parts
            ],
            "timing": episode.timing,
            "notes": episode.notes,
        }
        for group in groups
        for episode in group.episodes
    ]
    episodes.sort(key=lambda each: each["id"])
    software = {"teleop_recorder": software_versions().get("teleop_recorder", "unknown")}
    hashes = [(each["id"], each["sha256"], each["annotations_sha256"]) for each in episodes]
    inputs = json.dumps([asdict(options), software, hashes])
    return {
        "version": VERSION,
        "id": hashlib.sha256(inputs.encode()).hexdigest()[:16],
        "campaign": campaign,
        "software": software,
        "options": asdict(options),
        "datasets": [{"path": g.folder, "embodiment": g.episodes[0].embodiment} for g in groups],
        "episodes": episodes,
    }

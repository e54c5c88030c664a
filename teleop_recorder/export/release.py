"""What went into an export, and how: the content of release.json."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from teleop_recorder.bags import durable
from teleop_recorder.campaign.describe import software_versions
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.export import card, manifest
from teleop_recorder.export.dataset import ACTION, STATE
from teleop_recorder.export.grouping import Group
from teleop_recorder.export.hashing import sha256_of, walk
from teleop_recorder.export.preferences import Pair, by_episode
from teleop_recorder.export.prepare import Prepared
from teleop_recorder.export.selection import Selection
from teleop_recorder.workers.pool import Pool
from teleop_recorder.workers.progress import Progress

_LIBRARIES = ("av", "h5py", "numpy", "pyarrow")
_BATCH = 8


def add_standing(episodes: Sequence[Prepared], chosen: Selection, pairs: Sequence[Pair]) -> None:
    """Give each part the facts that rest on other episodes."""
    entries, preferences = {each.id: each for each in chosen.taken}, by_episode(pairs)
    for episode in episodes:
        facts = _standing(entries[episode.id], chosen)
        facts["checks"] = json.dumps(facts["checks"])
        facts["preferences"] = json.dumps(preferences.get(episode.id, []))
        for part in episode.parts:
            part.facts |= facts


def describe_release(
    campaign: str, chosen: Selection, groups: list[Group], pairs: Sequence[Pair]
) -> dict[str, Any]:
    """It is shared with the dataset, so it says nothing of the episodes that were left out."""
    entries = {each.id: each for each in chosen.taken}
    episodes: list[dict[str, Any]] = [
        {
            "id": episode.id,
            "operator": episode.operator,
            "sha256": episode.sha256,
            "annotations_sha256": episode.annotations_sha256,
            **{key: getattr(entries[episode.id], key) for key in ("task", "rig", "source", "day")},
            "instruction": episode.parts[0].task,
            "conditions": dict(entries[episode.id].conditions),
            "annotations": episode.annotations,
            **_standing(entries[episode.id], chosen),
            "latencies_ns": episode.latencies_ns,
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
    release = {
        "version": manifest.VERSION,
        "id": "",
        "parent": None,
        "campaign": campaign,
        "software": _software(),
        "options": asdict(chosen.options),
        "datasets": [_dataset(group) for group in groups],
        "episodes": sorted(episodes, key=lambda each: each["id"]),
        "preferences": [pair._asdict() for pair in pairs],
    }
    return release | {"id": manifest.release_id(release)}


def write_release(root: Path, release: Mapping[str, Any], pool: Pool, progress: Progress) -> None:
    """Add the card and release.json to the finished datasets, and get all of it onto the disk."""
    (root / card.NAME).write_text(card.card(release), "utf-8", newline="\n")
    names = sorted(name for name, _ in walk(root))
    files: dict[str, dict[str, Any]] = {}
    batches = ((root, names[start : start + _BATCH]) for start in range(0, len(names), _BATCH))
    for number, hashed in enumerate(pool.map(_sync_and_hash, batches)):
        progress("Hashing", number * _BATCH, len(names))
        files |= hashed
    manifest.write(root / manifest.NAME, {**release, "files": files})
    durable.sync(root / manifest.NAME)
    durable.sync(root)


def _sync_and_hash(job: tuple[Path, list[str]]) -> dict[str, dict[str, Any]]:
    root, names = job
    found = {}
    for name in names:
        durable.sync(path := root / name)
        if not path.is_dir():
            found[name] = {"sha256": sha256_of([path]), "bytes": path.stat().st_size}
    return found


def _standing(entry: Entry, chosen: Selection) -> dict[str, Any]:
    rank = chosen.ranks.get(entry.id, 0)
    return {"verdict": entry.verdict or "unchecked", "checks": entry.checks, "rank": rank}


def _dataset(group: Group) -> dict[str, Any]:
    first, parts = group.episodes[0], [part for each in group.episodes for part in each.parts]
    columns = parts[0].columns
    return {
        "path": group.folder,
        "embodiment": first.embodiment,
        "episodes": len(parts),
        "frames": sum(part.length for part in parts),
        "fps": first.fps,
        "cameras": list(parts[0].cameras),
        "state": columns[STATE].names if STATE in columns else [],
        "action": columns[ACTION].names if ACTION in columns else [],
    }


def _software() -> dict[str, str]:
    found = {
        name: each.version for name in _LIBRARIES for each in metadata.distributions(name=name)
    }
    return {"teleop_recorder": software_versions().get("teleop_recorder", "unknown"), **found}

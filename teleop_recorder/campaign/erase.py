"""Delete an operator's episodes for good."""

import re
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable
from teleop_recorder.campaign import catalog, consent, recovery
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.importing.run import workshop_of
from teleop_recorder.campaign.locks import Lock

_DOOMED = ".erasing-"
_EPISODE_ID = re.compile(r"\d{8}-\d{6}-")


@dataclass(frozen=True)
class Holdings:
    ids: list[str]
    unknown: list[str]
    """Folders that do not say whose they are."""


def holdings(campaign: Campaign, operator: str) -> Holdings:
    # A bag that was cut short names its operator only once it is recovered.
    for _ in recovery.recover(campaign):
        pass
    with catalog.Catalog(campaign) as index:
        index.refresh()
        owners = {each.id: each.operator for each in index.entries()}
    for episode_id in [name for name, owner in owners.items() if not owner]:
        with suppress(TeleopError, OSError):  # its annotations may be all that is unreadable
            header = campaign.episode(episode_id).recorded_header
            owners[episode_id] = header.operator if header else ""
    ids, unknown = ([name for name in owners if owners[name] == each] for each in (operator, ""))
    return Holdings(ids, unknown)


def erase(campaign: Campaign, operator: str, caches: Iterable[Path | str]) -> Holdings:
    """Gives what they held. It is safe to run again after a crash.

    `caches` are under the campaign: databases whose tables have an `id`, and folders whose entries
    are named after episodes. They keep nothing of an episode that is gone, even if it went by hand.
    """
    consent.record(campaign, operator, "erase")
    with workshop_of(campaign):  # waits for a running import, and clears what a killed one left
        held = holdings(campaign, operator)
        _delete(campaign, held.ids)
        present = set(campaign.episode_ids())
    for cache in (campaign.root / each for each in (catalog.FILE, *caches)):
        if cache.is_dir():
            _sweep_folder(cache, present, set(held.ids))
        elif cache.exists():
            _sweep_database(cache, present)
    return held


def _delete(campaign: Campaign, ids: list[str]) -> None:
    """Each folder leaves the campaign whole, and then the disk."""
    folder = campaign.episodes_folder
    for episode_id in ids:
        try:
            with Lock(campaign, episode_id):
                (folder / episode_id).rename(folder / f"{_DOOMED}{episode_id}")
        except BlockingIOError:
            raise TeleopError(f"{episode_id} is being written: erase once it is done") from None
    for path in folder.glob(f"{_DOOMED}*"):
        if path.is_symlink():
            shutil.rmtree(path.resolve(), ignore_errors=not path.exists())
            path.unlink()
        else:
            shutil.rmtree(path)
    durable.sync(folder)


def _sweep_folder(folder: Path, present: set[str], erased: set[str]) -> None:
    for path in folder.iterdir():
        # The folder may be a link to a disk that holds other things. Drafts are `.ID.SUFFIX`.
        name = path.stem[1:] if path.name[0] == "." else path.name
        if name in erased or (name not in present and _EPISODE_ID.match(name)):
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def _sweep_database(path: Path, present: set[str]) -> None:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            database.create_function("is_present", 1, present.__contains__)
            for (table,) in tables.fetchall():
                database.execute(f'DELETE FROM "{table}" WHERE NOT is_present(id)')
            database.commit()
            database.execute("VACUUM")
    except sqlite3.Error:
        for each in (Path(f"{path}-journal"), path):
            each.unlink(missing_ok=True)

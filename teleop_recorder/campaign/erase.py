"""Delete an operator's episodes for good."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable
from teleop_recorder.campaign import consent, recovery
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.campaign.locks import Lock

_DOOMED = ".erasing-"
Forget = Callable[[Campaign, list[str]], object]
"""Clears one cache of these episodes."""


@dataclass(frozen=True)
class Holdings:
    ids: list[str]
    unknown: list[str]
    """Folders that do not say whose they are."""


def holdings(campaign: Campaign, operator: str) -> Holdings:
    # A bag that was cut short names its operator only once it is recovered.
    for _ in recovery.recover(campaign):
        pass
    with Catalog(campaign) as catalog:
        catalog.refresh()
        owners = {each.id: each.operator for each in catalog.entries()}
    for episode_id in [name for name, owner in owners.items() if not owner]:
        with suppress(TeleopError, OSError):  # its annotations may be all that is unreadable
            header = campaign.episode(episode_id).recorded_header
            owners[episode_id] = header.operator if header else ""
    ids, unknown = ([name for name in owners if owners[name] == each] for each in (operator, ""))
    return Holdings(ids, unknown)


def erase(campaign: Campaign, operator: str, ids: list[str], caches: Iterable[Forget]) -> None:
    """Safe to run again after a crash: each folder leaves the campaign whole, and then the disk."""
    folder = campaign.episodes_folder
    consent.record(campaign, operator, "erase")
    for forget in caches:
        forget(campaign, ids)
    for episode_id in ids:
        with ExitStack() as held:
            try:
                held.enter_context(Lock(campaign, episode_id))
            except BlockingIOError:
                raise TeleopError(f"{episode_id} is being written: erase once it is done") from None
            (folder / episode_id).rename(folder / f"{_DOOMED}{episode_id}")
    for path in folder.glob(f"{_DOOMED}*"):
        if path.is_symlink():
            shutil.rmtree(path.resolve(), ignore_errors=not path.exists())
            path.unlink()
        else:
            shutil.rmtree(path)
    if ids:
        durable.sync(folder)
    with Catalog(campaign) as catalog:
        catalog.refresh()

"""Which episodes `teleop latency` measures."""

from collections.abc import Sequence
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.campaign.consent import consenting
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.filters import Filter
from teleop_recorder.config.protocol import choose


def episodes_of(
    paths: Sequence[Path], rig: str | None, last: int, since: str | None = None
) -> list[Episode]:
    """Those that are named, or a campaign's newest; oldest first, and none before `since`."""
    if not any((each.expanduser() / "campaign.yaml").is_file() for each in paths):
        if rig:
            raise TeleopError("--rig chooses among a campaign's episodes: give the campaign")
        named = {(episode := Episode.at(each)).id: episode for each in paths}
        episodes = [named[each] for each in sorted(named)]
        if since:
            _require_episode(campaign_of(episodes), since)
            if since > episodes[0].id:
                text = f"--since {since} is after {episodes[0].id}, which would be measured"
                raise TeleopError(text)
        return episodes
    if len(paths) > 1:
        raise TeleopError("give either one campaign or some episodes")
    campaign = Campaign(paths[0].expanduser().absolute())
    if since:
        _require_episode(campaign, since)
    with Catalog(campaign) as catalog:
        catalog.refresh()
        where = Filter(consenting=consenting(catalog.campaign))
        entries = list(filter(_telling, catalog.entries(where)))
        first = catalog.entry(since) if since else None
    if rig and entries:
        rig = choose("rig", rig, sorted({each.rig for each in entries}))
    elif entries:
        rig = first.rig if first and first.rig else entries[-1].rig
    if not (ids := [each.id for each in entries if each.rig == rig and each.id >= (since or "")]):
        when = f" from {since} on" if since else ""
        raise TeleopError(f"{campaign.root} has no usable episode to measure{when}")
    return [campaign.episode(each) for each in ids[-last:]]


def _require_episode(campaign: Campaign, since: str) -> None:
    if since not in campaign.episode_ids():
        raise TeleopError(f"--since: {campaign.root} has no episode {since!r}")


def _telling(entry: Entry) -> bool:
    """One that fails for its latency is just what a new calibration needs."""
    sound = entry.verdict != "fail" or any(each.startswith("latency.") for each in entry.checks)
    return (
        sound and not entry.problem and entry.decision != "reject" and entry.outcome != "discarded"
    )


def campaign_of(episodes: Sequence[Episode]) -> Campaign:
    if len(roots := {each.folder.parent.parent.resolve() for each in episodes}) > 1:
        raise TeleopError(
            "a calibration is saved in one campaign, but these episodes are in several"
        )
    return Campaign(roots.pop())

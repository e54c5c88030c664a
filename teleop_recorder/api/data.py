"""A campaign's episodes and segments as aligned arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError, suggest
from teleop_recorder.align.recording import rig_of
from teleop_recorder.align.rows import Rows, Signal, align_episode
from teleop_recorder.bags.frames import Frames
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Filter
from teleop_recorder.campaign.consent import consents, require
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.routing import queue
from teleop_recorder.campaign.split_record import read_splits
from teleop_recorder.campaign.status import campaign_status
from teleop_recorder.config.protocol import choose


@dataclass(frozen=True)
class Clip:
    """The rows `span` of an episode's `rows`: all of them, or one segment's."""

    name: str
    instruction: str
    rows: Rows
    span: slice

    def __len__(self) -> int:
        return len(self.times_ns)

    @property
    def times_ns(self) -> NDArray[np.int64]:
        return self.rows.true_ns[self.span]

    @property
    def state(self) -> NDArray[np.float32]:
        return self._all("state", self.rows.state)[self.span]

    @property
    def action(self) -> NDArray[np.float32]:
        return self._all("action", self.rows.action)[self.span]

    def frames(self, camera: str) -> Frames:
        """Nothing is read until it is iterated: `for pixels in clip.frames("wrist").rgb()`."""
        if camera not in self.rows.cameras:
            raise TeleopError(
                f"no camera is called {camera!r}; {suggest(camera, self.rows.cameras)}"
            )
        return self.rows.cameras[camera][self.span]

    def action_chunks(self, horizon: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Each row's next actions as (rows, horizon, joints), and which of them are padding.

        A chunk runs on into the next segment. Past the episode's end the last action repeats.
        """
        if horizon < 1:
            raise TeleopError(f"the horizon should be at least 1, not {horizon}")
        action = self._all("action", self.rows.action)
        ahead = np.arange(len(action))[self.span, None] + np.arange(horizon)
        return action[np.minimum(ahead, len(action) - 1)], ahead >= len(action)

    def segments(self) -> list["Clip"]:
        """Those that have a row."""
        found, numbers = [], self.rows.labels.segment
        for number in np.unique(numbers[self.span]).tolist():
            segment = self.rows.timeline.segments[number]
            span = slice(*numbers.searchsorted([number, number + 1]).tolist())
            found.append(Clip(segment.name, segment.instruction, self.rows, span))
        return found

    def _all(self, what: str, signal: Signal | None) -> NDArray[np.float32]:
        if signal is None:
            raise TeleopError(f"episode {self.rows.id} has no {what}: its rig records none")
        return signal.values.astype(np.float32)


class EpisodeData:
    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self.id, self.timeline, self.review = episode.id, episode.timeline, episode.review
        self.header, self.rig = rig_of(episode)
        self.task, self.outcome = self.header.task, self.timeline.outcome

    def align(self, *, causal: bool = False, trim_idle: bool = False) -> Clip:
        """Reads the bag. Raises AlignmentError if its rows would be wrong."""
        rows = align_episode(self._episode, causal, trim_idle)
        return Clip(self.task, self.header.instruction, rows, slice(0, len(rows)))

    def segments(self) -> list[Clip]:
        return self._aligned.segments()

    def annotator(self, author: str) -> Annotator:
        """Ask the campaign for the episode again to see what it adds."""
        return Annotator(self._episode, author)

    @cached_property
    def _aligned(self) -> Clip:
        return self.align()


class CampaignData:
    def __init__(self, root: Path | str) -> None:
        self._campaign = Campaign(root)
        self.protocol = self._campaign.protocol

    def __iter__(self) -> Iterator[EpisodeData]:
        return self.episodes()

    def episodes(
        self, *, task: str | None = None, split: str = "train", discarded: bool = False
    ) -> Iterator[EpisodeData]:
        """Oldest first. Unfinished episodes, and those without consent, are never given.

        `split` is `train`, `eval` or `any`. Unlike an export, reading records no split.
        """
        split, agreed = choose("split", split, ("train", "eval", "any")), consents(self._campaign)
        with Catalog(self._campaign) as catalog:
            catalog.refresh()
            where = Filter.parse(self.protocol, tasks=task and [task], known=catalog.known())
            consented = [each for each in catalog.entries() if agreed.get(each.operator)]
            wanted = catalog.ids(where)
        entries = [each for each in consented if each.id in wanted]
        splits = read_splits(self._campaign, consented).of if entries else {}
        for each in entries:
            if split in ("any", splits.get(each.id)) and (discarded or each.outcome != "discarded"):
                yield EpisodeData(self._campaign.episode(each.id))

    def open_reviews(self, reviewer: str) -> list[str]:
        """The ids of the episodes that need this reviewer's expertise, the most urgent first."""
        with Catalog(self._campaign) as catalog:
            catalog.refresh()
            return queue(catalog, self._campaign, reviewer)

    def episode(self, episode_id: str) -> EpisodeData:
        if not self._campaign.episode_ids([episode_id]):
            raise TeleopError(f"{self._campaign.root} has no episode {episode_id!r}")
        found = EpisodeData(self._campaign.episode(episode_id))
        require(self._campaign, found.header.operator)
        return found

    def status(self) -> dict[str, Any]:
        """What `teleop status --json` prints."""
        return campaign_status(self._campaign)


def open_campaign(root: Path | str) -> CampaignData:
    return CampaignData(root)

"""Finish the episodes whose recorder died."""

import heapq
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder.bags.cdr import decode_string, encode_string, stamps_ns
from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.repair import being_written, mcap_files, needs_repair, repair
from teleop_recorder.bags.salvage import Salvage
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.episode import MARKS, Episode
from teleop_recorder.campaign.locks import Lock

_RECENT_EPISODES = 20
_OWED_EPISODES = 5
_REMEMBERED_NS = 3600 * 10**9
"""After this long, a cause would be a guess."""


@dataclass(frozen=True)
class Recovery:
    id: str
    result: str
    """`recovered`, `recording` or `failed`."""
    detail: str


def recent_ids(campaign: Campaign) -> list[str]:
    """Newest first. It opens no episode."""
    return heapq.nlargest(_RECENT_EPISODES, campaign.episode_ids())


def suspects(campaign: Campaign) -> set[str]:
    """Where a dead recorder can have left a bag, found without looking at every episode.

    Its lock file stays behind, unless the power was cut or the disk was full.
    """
    return {*(path.name for path in campaign.root.glob(".locks/*")), *recent_ids(campaign)}


def unfinished(campaign: Campaign, among: Iterable[str] | None = None) -> list[Episode]:
    episodes = map(campaign.episode, sorted(campaign.episode_ids(among)))
    return [episode for episode in episodes if needs_repair(episode.folder)]


def recover(campaign: Campaign, among: Iterable[str] | None = None) -> Iterator[Recovery]:
    with Lock(campaign, ".recovery", wait=True):
        for episode in unfinished(campaign, among):
            try:
                with Lock(campaign, episode.id):
                    if any(map(being_written, mcap_files(episode.folder))):
                        raise BlockingIOError
                    if needs_repair(episode.folder):
                        yield _recover(episode)
            except BlockingIOError:
                yield Recovery(episode.id, "recording", "left alone")
            except (TeleopError, OSError) as error:
                yield Recovery(episode.id, "failed", str(error))


def owed_marks(campaign: Campaign, rig_name: str, operator: str) -> list[Mark]:
    """The marks of an episode that this operator has just left without naming a failure's cause."""
    for episode in map(campaign.episode, recent_ids(campaign)[:_OWED_EPISODES]):
        with suppress(TeleopError, OSError):
            if (header := episode.header) and header.rig.get("name") == rig_name:
                fresh = (
                    time.time_ns() - max((m.log_ns for m in episode.marks), default=0)
                    < _REMEMBERED_NS
                )
                owed = fresh and header.operator == operator and episode.timeline.unexplained
                return [mark for mark in episode.marks if mark.kind != "fault"] if owed else []
    return []


def _recover(episode: Episode) -> Recovery:
    done = repair(episode.folder, _Cutter())
    episode.annotations_file.touch()
    kept = "".join(f"; damage was skipped, and the original is {path.name}" for path in done.kept)
    detail = f"{done.messages} messages, outcome {episode.timeline.outcome}{kept}"
    return Recovery(episode.id, "recovered", detail)


class _Cutter:
    """Passes a bag's messages on, and marks where they were damaged and where they end."""

    def __init__(self) -> None:
        self._marks: list[Mark] = []
        self._last_ns = self._simulation_ns = 0
        self._damage: dict[str, int] | None = None

    def __call__(self, salvage: Salvage, is_last: bool) -> Iterator[Burst]:
        for burst in salvage.messages():
            self._note_damage(salvage)
            self._last_ns = max(self._last_ns, *burst.received_ns)
            if burst.channel.topic == MARKS.topic:
                with suppress(TeleopError):
                    self._marks.append(Mark.from_json(decode_string(burst.payloads[0])))
            elif burst.channel.topic == "/clock":
                self._simulation_ns = stamps_ns(burst.payloads)[0]
            yield burst
        self._note_damage(salvage)
        if is_last and self._damage:
            text = "part of the bag was damaged"
            yield self._add(kind="fault", fault="damaged", text=text, **self._damage)
        if is_last and not any(mark.kind == "cut" for mark in self._marks):
            yield self._add(kind="cut", text="the recorder died", **self._now())

    def _note_damage(self, salvage: Salvage) -> None:
        if salvage.damaged and not self._damage:
            self._damage = self._now()

    def _now(self) -> dict[str, int]:
        """The time fields of a mark at the last message so far."""
        if all(mark.wall_ns is None for mark in self._marks):
            return {"stamp_ns": self._last_ns}
        stamp_ns = max(self._simulation_ns, *(mark.stamp_ns for mark in self._marks))
        return {"stamp_ns": stamp_ns, "wall_ns": self._last_ns}

    def _add(self, **fields: Any) -> Burst:
        episode = self._marks[0].episode if self._marks else "unknown"
        seq = max((mark.seq + 1 for mark in self._marks if mark.by == "recorder"), default=0)
        self._marks.append(Mark(episode=episode, by="recorder", seq=seq, **fields))
        return Burst.of(MARKS, encode_string(self._marks[-1].to_json()), self._last_ns)


if __name__ == "__main__":
    # The recorder runs this beside a live recording, which must come first.
    os.nice(19)
    for each in recover(Campaign(sys.argv[1]), sys.argv[2:] or None):
        if each.result != "recording":
            print(f"episode {each.id} {each.result}: {each.detail}", flush=True)

"""Finish the episodes whose recorder died."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder.bags.cdr import decode_string, encode_string, stamps_ns
from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.repair import needs_repair, repair
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.episode import MARKS, Episode
from teleop_recorder.campaign.locks import Lock


@dataclass(frozen=True)
class Recovery:
    id: str
    result: str
    """`recovered`, `recording` or `failed`."""
    detail: str


def unfinished(campaign: Campaign) -> list[Episode]:
    return [episode for episode in campaign.episodes() if needs_repair(episode.folder)]


def recover(campaign: Campaign) -> Iterator[Recovery]:
    with Lock(campaign, ".recovery", wait=True):
        for episode in unfinished(campaign):
            try:
                with Lock(campaign, episode.id):
                    if needs_repair(episode.folder):
                        yield _recover(episode)
            except BlockingIOError:
                yield Recovery(episode.id, "recording", "left alone")
            except (TeleopError, OSError) as error:
                yield Recovery(episode.id, "failed", str(error))


def _recover(episode: Episode) -> Recovery:
    done = repair(episode.folder, _Cutter())
    episode.annotations_file.touch()
    kept = "".join(f"; damage was skipped, and the original is {path.name}" for path in done.kept)
    detail = f"{done.messages} messages, outcome {episode.timeline.outcome}{kept}"
    return Recovery(episode.id, "recovered", detail)


class _Cutter:
    """Passes a bag's messages on, and adds a `cut` mark where they end."""

    def __init__(self) -> None:
        self._marks: list[Mark] = []
        self._last_ns = self._simulation_ns = 0

    def __call__(self, bursts: Iterable[Burst], is_last: bool) -> Iterator[Burst]:
        for burst in bursts:
            self._last_ns = max(self._last_ns, *burst.received_ns)
            if burst.channel.topic == MARKS.topic:
                with suppress(TeleopError):
                    self._marks.append(Mark.from_json(decode_string(burst.payloads[0])))
            elif burst.channel.topic == "/clock":
                self._simulation_ns = stamps_ns(burst.payloads)[0]
            yield burst
        if is_last and not any(mark.kind == "cut" for mark in self._marks):
            yield Burst.of(MARKS, encode_string(self._cut().to_json()), self._last_ns)

    def _cut(self) -> Mark:
        stamp_ns, wall_ns = self._last_ns, None
        if any(mark.wall_ns is not None for mark in self._marks):
            stamp_ns = max(self._simulation_ns, *(mark.stamp_ns for mark in self._marks))
            wall_ns = self._last_ns
        return Mark(
            episode=self._marks[0].episode if self._marks else "unknown",
            by="recorder",
            seq=max((mark.seq + 1 for mark in self._marks if mark.by == "recorder"), default=0),
            kind="cut",
            stamp_ns=stamp_ns,
            wall_ns=wall_ns,
            text="the recorder died",
        )


if __name__ == "__main__":
    # The recorder runs this beside a live recording, which must come first.
    os.nice(19)
    for each in recover(Campaign(sys.argv[1])):
        if each.result != "recording":
            print(f"episode {each.id} {each.result}: {each.detail}", flush=True)

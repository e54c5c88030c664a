"""Write a bag's episodes into a campaign: each whole, or not at all."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable
from teleop_recorder.bags.cdr import encode_string
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.foreign import Bag
from teleop_recorder.bags.mcap_writer import McapWriter
from teleop_recorder.bags.types import with_definition
from teleop_recorder.campaign import consent, journal
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.episode import HEADER, MARKS, Annotation
from teleop_recorder.campaign.locks import Lock
from teleop_recorder.config.rig import Rig
from teleop_recorder.importing.cuts import Cut, Request, find_cuts
from teleop_recorder.importing.survey import Survey

_DRAFTS = ".importing"


@dataclass(frozen=True)
class Imported:
    id: str | None
    result: str
    """`imported`, `present` or `skipped`."""
    notes: list[str]


def import_bag(campaign: Campaign, path: Path, rig: Rig, request: Request) -> Iterator[Imported]:
    request = replace(request, operator=consent.require(campaign, request.operator))
    survey = Survey(Bag(path), rig)
    found = list(find_cuts(survey, request))
    cuts = [each for each in found if isinstance(each, Cut)]
    if not cuts:
        raise TeleopError(f"{path} holds no episode: {found[0]}")
    drafts = campaign.episodes_folder / _DRAFTS
    with Lock(campaign, _DRAFTS, wait=True):
        new = {c.header.id: c for c in cuts if not campaign.episode(c.header.id).folder.exists()}
        # Under the lock, whatever is there was left by an import that was killed.
        shutil.rmtree(drafts, ignore_errors=True)
        try:
            _write([_Draft(cut, survey, drafts / name) for name, cut in new.items()], survey)
            for name in new:
                durable.replace(drafts / name, campaign.episode(name).folder)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
    for each in found:
        if isinstance(each, str):
            yield Imported(None, "skipped", [each])
        elif each.header.id in new:
            yield Imported(each.header.id, "imported", each.notes)
        else:
            yield Imported(each.header.id, "present", [])


class _Draft:
    """Its file is open only from its first message to its last, as a bag may hold hundreds."""

    def __init__(self, cut: Cut, survey: Survey, folder: Path) -> None:
        members = cut.members(survey)
        self.numbers = {topic: np.flatnonzero(chosen) for topic, chosen in members.items()}
        self.left = sum(map(len, self.numbers.values()))
        if not self.left:
            raise TeleopError(f"{survey.bag.path} holds marks for {cut.header.id} but no data")
        first_ns = min(int(survey.log_ns[t][n].min()) for t, n in self.numbers.items() if len(n))
        self._first_ns = max(first_ns, cut.window[0]) if cut.window else first_ns
        self._cut, self._folder = cut, folder
        self._early: list[Burst] = []
        self.writer: McapWriter | None = None

    def add(self, channel: Channel, log_ns: int, sent_ns: int, payload: bytes) -> None:
        # At its own time, an old message in force would put hours of nothing before the episode.
        self._early.append(Burst(channel, [payload], [max(log_ns, self._first_ns)], [sent_ns]))
        self.left -= 1
        if log_ns < self._first_ns and self.left:
            return
        writer = self.writer = self.writer or self._open()
        for burst in self._early:
            writer.write(burst)
        self._early.clear()
        if not self.left:
            writer.close()
            journal.append(self._folder / Annotation.TOPIC, self._cut.annotations)
            durable.sync(writer.path)
            self.writer = None

    def _open(self) -> McapWriter:
        writer = McapWriter(self._folder)
        writer.write(Burst.of(HEADER, encode_string(self._cut.header.to_json()), self._first_ns))
        for mark, log_ns in self._cut.marks:
            writer.write(
                Burst.of(MARKS, encode_string(mark.to_json()), max(log_ns, self._first_ns))
            )
        return writer


def _write(drafts: list[_Draft], survey: Survey) -> None:
    if not drafts:
        return
    # For each topic, the drafts that want it, by the number of the next message that they want.
    waiting: dict[tuple[str, int], list[tuple[_Draft, int]]] = {}
    for draft in drafts:
        for topic, numbers in draft.numbers.items():
            if len(numbers):
                waiting.setdefault((topic, int(numbers[0])), []).append((draft, 0))
    seen, channels = Counter[str](), dict[str, Channel]()
    try:
        for channel, log_ns, sent_ns, payload in survey.bag.messages():
            topic = channel.topic
            if topic not in channels:
                channels[topic] = replace(channel, definition=with_definition(channel))
            elif channels[topic].type != channel.type:
                raise TeleopError(f"{topic} is both {channels[topic].type} and {channel.type}")
            for draft, place in waiting.pop((topic, seen[topic]), ()):
                draft.add(channels[topic], log_ns, sent_ns, payload)
                if place + 1 < len(numbers := draft.numbers[topic]):
                    waiting.setdefault((topic, int(numbers[place + 1])), []).append(
                        (draft, place + 1)
                    )
            seen[topic] += 1
    finally:
        for draft in drafts:
            with suppress(OSError):
                if draft.writer:
                    draft.writer.close()
    if waiting:
        raise TeleopError(f"{survey.bag.path} changed while it was read")

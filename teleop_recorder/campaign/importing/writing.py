"""Copy a bag's messages into episode folders, in one pass however many there are."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable
from teleop_recorder.bags.cdr import encode_string
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.foreign.bag import ForeignBag
from teleop_recorder.bags.foreign.survey import Survey
from teleop_recorder.bags.mcap_writer import McapWriter
from teleop_recorder.bags.types import with_definition
from teleop_recorder.campaign.episode import HEADER, MARKS, Episode
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.campaign.importing.cuts import Cut

_BUFFER_BYTES = 1 << 20
_RECORD_BYTES = 47
"""What MCAP adds to a message, with its index entry."""
_MOST_OPEN = 128
_STATIC = "/tf_static"


@dataclass
class Plan:
    cut: Cut
    header: EpisodeHeader
    standing: Collection[str] = ()
    """Topics whose message from before the cut is carried in."""
    beside: dict[str, bytes] = field(default_factory=dict)
    """The other files of an episode of ours, by name."""


@dataclass
class Draft:
    """An episode that is being written. It opens at its first message and closes at its last."""

    plan: Plan
    folder: Path
    owed: int = 0
    size: int = 0
    carried: dict[tuple[str, bytes], Burst] = field(default_factory=dict)
    bursts: dict[str, Burst] = field(default_factory=dict)
    buffered: int = 0
    writer: McapWriter | None = None

    def flush(self) -> None:
        cut = self.plan.cut
        if not self.writer:
            self.writer = McapWriter(self.folder)
            text = self.plan.header.to_json()
            self.writer.write(Burst.of(HEADER, encode_string(text), cut.span[0]))
            for mark in cut.marks:
                # A cause given minutes later would put minutes of nothing into a replay.
                log_ns = min(max(mark.log_ns, cut.span[0]), cut.span[1])
                self.writer.write(Burst.of(MARKS, encode_string(mark.to_json()), log_ns))
        for burst in (*self.carried.values(), *self.bursts.values()):
            self.writer.write(burst)
        self.carried, self.bursts, self.buffered = {}, {}, 0
        if not self.owed:
            self.writer.close()
            files = {Episode(self.folder).annotations_file.name: b""} | self.plan.beside
            for name, content in files.items():
                (self.folder / name).write_bytes(content)
            for path in (self.writer.path, *(self.folder / name for name in files), self.folder):
                durable.sync(path, uncache=True)
            self.writer = None


class Copier:
    """`names` gives each topic to copy its name in the episodes."""

    def __init__(
        self, found: Survey, names: Mapping[str, str], plans: Sequence[Plan], into: Path
    ) -> None:
        self._channels: dict[str, Channel] = {}
        for topic, name in names.items():
            channel = found.topics[topic].channel
            self._channels[topic] = replace(
                channel, topic=name, definition=with_definition(channel)
            )
        self.drafts = [Draft(plan, into / plan.cut.id) for plan in plans]
        self._carries: dict[str, dict[int, list[Draft]]] = {topic: {} for topic in names}
        for draft in self.drafts:
            for topic in names:
                self._reckon(draft, topic, found)

    def _reckon(self, draft: Draft, topic: str, found: Survey) -> None:
        each, cut = found.topics[topic], draft.plan.cut
        first, last = each.log_ns.searchsorted(cut.span).tolist()
        draft.owed += last - first
        draft.size += int(each.sizes[first:last].sum()) + (last - first) * _RECORD_BYTES
        if not first or topic not in draft.plan.standing:
            return
        if topic == _STATIC:  # each broadcaster's message stands beside the others'
            latest = dict(zip(each.checksums[:first].tolist(), range(first), strict=True))
            times = set(each.log_ns[list(latest.values())].tolist())
        elif first < last and each.log_ns[first] <= cut.start.log_ns:
            return
        else:
            times = {int(each.log_ns[first - 1])}
        for log_ns in times:
            self._carries[topic].setdefault(log_ns, []).append(draft)
            since, until = each.log_ns.searchsorted([log_ns, log_ns + 1]).tolist()
            draft.owed += until - since

    def copy(self, bag: ForeignBag) -> None:
        # In a bag that is stored topic by topic, no episode closes before the last topic.
        for first in range(0, len(self.drafts), _MOST_OPEN):
            self._pass(bag, self.drafts[first : first + _MOST_OPEN])

    def _pass(self, bag: ForeignBag, drafts: list[Draft]) -> None:
        edges = sorted({edge for draft in drafts for edge in draft.plan.cut.span})
        during: list[list[Draft]] = [[]] + [
            [d for d in drafts if d.plan.cut.span[0] <= edge < d.plan.cut.span[1]] for edge in edges
        ]
        mine = set(map(id, drafts))
        for draft in drafts:
            if not draft.owed:
                draft.flush()
        for topic, log_ns, sent_ns, payload in bag.messages():
            if (channel := self._channels.get(topic)) is None:
                continue
            for draft in during[bisect_right(edges, log_ns)]:
                if (burst := draft.bursts.get(topic)) is None:
                    burst = draft.bursts[topic] = Burst(channel, [], [], [])
                burst.payloads.append(payload)
                burst.received_ns.append(log_ns)
                burst.sent_ns.append(sent_ns)
                draft.buffered += len(payload) + _RECORD_BYTES
                draft.owed -= 1
                if draft.buffered >= _BUFFER_BYTES or not draft.owed:
                    draft.flush()
            for draft in self._carries[topic].get(log_ns, ()):
                if id(draft) in mine:
                    at_ns = draft.plan.cut.span[0]
                    draft.carried[topic, payload] = Burst(channel, [payload], [at_ns], [sent_ns])
                    draft.owed -= 1
                    if not draft.owed:
                        draft.flush()
        if any(draft.owed for draft in drafts):
            raise TeleopError("it changed while it was being read; is it still being recorded?")

"""Decide which episodes a bag gives, and what their headers say."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from segment_marker.errors import TeleopError
from segment_marker.machine import Script
from segment_marker.marks import Mark, Outcome
from teleop_recorder.bags.foreign.bag import ForeignBag
from teleop_recorder.bags.foreign.survey import survey
from teleop_recorder.campaign.describe import describe_episode
from teleop_recorder.campaign.episode import HEADER, Episode
from teleop_recorder.campaign.header import EpisodeHeader, StreamRecord
from teleop_recorder.campaign.importing.cuts import Cut, marked_cuts, whole_cut
from teleop_recorder.campaign.importing.marked import SAID_TOPICS, read_said
from teleop_recorder.campaign.importing.streams import (
    simulation_span,
    standing_topics,
    stream_records,
)
from teleop_recorder.campaign.importing.writing import Plan
from teleop_recorder.campaign.split_record import tag_files
from teleop_recorder.config.protocol import Protocol
from teleop_recorder.config.rig import Rig


@dataclass(frozen=True)
class Labels:
    """What the user says of the bags. What a bag says of itself comes first."""

    rig: Rig
    task: str
    operator: str
    outcome: Outcome | None = None
    conditions: Mapping[str, str] = field(default_factory=dict)


class Planner:
    def __init__(self, bag: ForeignBag, protocol: Protocol, labels: Labels) -> None:
        self._bag, self._protocol, self._labels = bag, protocol, labels
        self.found = survey(bag, SAID_TOPICS)
        self.said = read_said(self.found)
        self.strays: dict[str, list[Mark]] = {}
        """The marks of episodes that the bag does not hold."""
        self.names = self._topic_names()
        if not self.names:
            raise TeleopError("it holds no messages to import")
        times = [each.log_ns for each in self.found.topics.values()]
        streams = [self.found.topics[topic].log_ns for topic in self.names]
        self._first_data_ns = min(int(each[0]) for each in streams)
        self._extent = min(int(t[0]) for t in times), max(int(t[-1]) for t in times) + 1

    @cached_property
    def own(self) -> EpisodeHeader | None:
        """Its header, if the bag is one episode of ours."""
        if self.said.namespace or len(self.said.headers) != 1 or not self.said.marks:
            return None
        (header,) = self.said.headers.values()
        first = self.found.topics[HEADER.topic].log_ns[0] <= self._first_data_ns
        return header if first and self.said.marks.keys() <= {header.id, "unknown"} else None

    def plans(self) -> list[Plan]:
        if self.own:
            return [self._own_plan(self.own)]
        return self._marked_plans() if self.said.marks else [self._unmarked_plan()]

    def _topic_names(self) -> dict[str, str]:
        names, renamed = {}, self.said.renamed
        for topic in self.found.topics:
            if other := self._bag.topics.other_types.get(topic):
                first = self.found.topics[topic].channel.type
                raise TeleopError(f"its topic {topic} has two types, {first} and {other}")
            if (encoding := self._bag.topics.encodings[topic]) != "cdr":
                self._bag.notes.append(f"{topic} is encoded as {encoding!r}, and was left out")
            elif renamed.get(topic, topic) not in SAID_TOPICS:
                names[topic] = renamed.get(topic, topic)
        return names

    @cached_property
    def _records(self) -> dict[str, StreamRecord]:
        rig, bag = self._labels.rig, self._bag
        return stream_records(rig, self.found, bag.topics, self.said.namespace, bag.notes)

    def _own_plan(self, header: EpisodeHeader) -> Plan:
        marks = [mark for each in self.said.marks.values() for mark in each]
        plan = Plan(Cut(header.id, self._extent, marks), header)
        if (file := Episode(self._bag.folder).annotations_file).is_file():
            notes = Episode(self._bag.folder).annotations
            if any(each.mark and each.mark.episode != header.id for each in notes):
                raise TeleopError(f"{file} is about another episode")
            plan.beside[file.name] = file.read_bytes()
        plan.beside |= {tag.name: tag.read_bytes() for tag in tag_files(self._bag.folder)}
        return plan

    def _unmarked_plan(self) -> Plan:
        labels, rig = self._labels, self._labels.rig
        script = self._protocol.script(labels.task, labels.conditions)
        simulated = simulation_span(rig, self._records, self.found)
        if simulated and not rig.use_sim_time:
            self._bag.notes.append("its stamps are simulation time, and it is timed by them")
        outcome = labels.outcome or "success"
        cut = whole_cut(self.found.digest(), self._extent, script, outcome, simulated)
        # Its marks were stripped, but it still says whose it is.
        operators = {header.operator for header in self.said.headers.values()}
        if len(operators) > 1:
            raise TeleopError("it has no marks, and holds the episodes of several operators")
        facts = {"marked": False, "operator": next(iter(operators), labels.operator)}
        return Plan(cut, self._header(cut, script).model_copy(update=facts))

    def _marked_plans(self) -> list[Plan]:
        said, plans = self.said, []
        if said.shift_ns:
            self._bag.notes.append(
                f"its marks are {abs(said.shift_ns) / 1e9:.3f} s "
                f"{'behind' if said.shift_ns > 0 else 'ahead of'} its clock, and were moved onto it"
            )
        episodes = {name: list(map(said.on_bag_clock, each)) for name, each in said.marks.items()}
        cuts = marked_cuts(episodes, self._extent, self.found.digest())
        self.strays = {name: marks for name, marks in episodes.items() if name not in cuts}
        for name, cut in cuts.items():
            start = cut.start
            if recorded := said.headers.get(name):
                header = recorded.model_copy(update={"id": cut.id, "clock": _clock_of(start)})
                rig = _rig_of(header)
            else:
                conditions = {**self._labels.conditions, **(start.conditions or {})}
                try:
                    script = self._protocol.script(start.task or self._labels.task, conditions)
                except TeleopError as error:
                    raise TeleopError(f"the start mark of episode {name}: {error}") from None
                header, rig = self._header(cut, script), self._labels.rig
            standing = standing_topics(rig, header.streams, self.found, said.namespace)
            plans.append(Plan(cut, header, standing))
        return plans

    def _header(self, cut: Cut, script: Script) -> EpisodeHeader:
        labels, seams = self._labels, {"writer": "import"}
        header = describe_episode(
            cut.id, labels.rig, self._protocol, script, labels.operator, self._records, seams
        )
        return header.model_copy(update={"clock": _clock_of(cut.start)})


def _rig_of(header: EpisodeHeader) -> Rig:
    with suppress(ValueError):
        rig = Rig.model_validate(header.rig)
        if all(stream.name in header.streams for stream in rig.streams()):
            return rig
    raise TeleopError(f"the rig in the header of episode {header.id} cannot be read")


def _clock_of(start: Mark) -> str:
    return "system" if start.wall_ns is None else "simulation"

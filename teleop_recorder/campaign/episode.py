"""One episode on disk: its bag, and what was said about it afterwards."""

import shlex
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.timeline import Timeline, build_timeline
from segment_marker.wire import Message
from teleop_recorder.bags.cdr import decode_string, json_channel
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.bags.repair import mcap_files, needs_repair
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.header import EpisodeHeader

MARKS = json_channel(Mark, latched=True)
HEADER = json_channel(EpisodeHeader, latched=True)


class Annotation(Message):
    """One line of annotations.jsonl."""

    TOPIC = "annotations.jsonl"

    author: str
    at_ns: int
    mark: Mark


class Episode:
    """Reads lazily and once: make a new one to see later changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.annotations_file = folder / "annotations.jsonl"

    @classmethod
    def at(cls, path: Path) -> "Episode":
        """The episode that a user's path names: its folder, or a file in it."""
        path = path.expanduser().absolute()
        folder = path.parent if path.is_file() else path
        if not folder.is_dir() or not mcap_files(folder):
            raise TeleopError(f"{path} is not an episode: give a folder like CAMPAIGN/episodes/ID")
        return cls(folder.resolve())

    @property
    def header(self) -> EpisodeHeader | None:
        """None for a bag that was cut before its first message, or recorded by something else."""
        texts = self._texts[HEADER.topic]
        return EpisodeHeader.from_json(texts[0]) if texts else None

    @cached_property
    def marks(self) -> list[Mark]:
        marks = [Mark.from_json(text) for text in self._texts[MARKS.topic]]
        return marks + [each.mark for each in journal.read(self.annotations_file, Annotation)]

    @cached_property
    def timeline(self) -> Timeline:
        return build_timeline(self.marks)

    def add_marks(self, marks: Iterable[Mark]) -> None:
        """Keep marks that came after the bag closed, unless they are stored already."""
        stored = {mark.key for mark in self.marks}
        author = self.header.operator if self.header else ""
        if new := {mark.key: mark for mark in marks if mark.key not in stored}:
            notes = [Annotation(author=author, at_ns=time.time_ns(), mark=m) for m in new.values()]
            journal.append(self.annotations_file, notes)

    def summary(self) -> dict[str, Any]:
        """What `teleop show --json` prints."""
        header, timeline = self.header, asdict(self.timeline)
        facts = ("task", "instruction", "operator", "conditions", "source", "embodiment", "actions")
        for failure in timeline["failures"]:
            del failure["seq"]
        del timeline["ended_as"], timeline["discarded"]
        return {
            "id": self.id,
            **{name: getattr(header, name, None) for name in facts},
            "outcome": self.timeline.outcome,
            **timeline,
        }

    @cached_property
    def _texts(self) -> dict[str, list[bytes]]:
        if needs_repair(self.folder):
            campaign = shlex.quote(str(self.folder.parent.parent))
            raise TeleopError(
                f"episode {self.id} is still being recorded, or its recorder died; "
                f"if it died, run: teleop recover {campaign}"
            )
        texts: dict[str, list[bytes]] = {HEADER.topic: [], MARKS.topic: []}
        for topic, _, payload in read_topics(self.folder, list(texts)):
            texts[topic].append(decode_string(payload))
        return texts

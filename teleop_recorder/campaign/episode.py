"""One episode on disk: its bag, and what was said about it afterwards."""

import os
import shlex
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.timeline import Timeline
from teleop_recorder.bags.cdr import decode_string, json_channel
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.bags.repair import mcap_files, needs_repair
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.edits import Annotation, standing_edits
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.campaign.review import Corrected, Review, correct

MARKS = json_channel(Mark, latched=True)
HEADER = json_channel(EpisodeHeader, latched=True)


class Episode:
    """Reads lazily and once: make a new one to see later changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.annotations_file = folder / "annotations.jsonl"

    @classmethod
    def at(cls, path: Path) -> "Episode":
        """The episode that a user's path names: its folder, or a file in it."""
        path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 - links stay
        folder = path.parent if path.is_file() else path
        if not folder.is_dir() or not mcap_files(folder):
            raise TeleopError(f"{path} is not an episode: give a folder like CAMPAIGN/episodes/ID")
        # One that is linked into a campaign belongs to that campaign.
        return cls(folder if folder.parent.name == "episodes" else folder.resolve())

    def again(self) -> "Episode":
        """With the annotations as they are now; the bag is not read again."""
        episode = Episode(self.folder)
        episode._recorded = self._recorded
        return episode

    @property
    def recorded_header(self) -> EpisodeHeader | None:
        """None for a bag that was cut before its first message, or recorded by something else."""
        return self._recorded[0]

    @cached_property
    def header(self) -> EpisodeHeader | None:
        """With its instruction as corrected."""
        header, instruction = self.recorded_header, self.review.instruction
        if header and instruction:
            return header.model_copy(update={"instruction": instruction})
        return header

    @cached_property
    def annotations(self) -> list[Annotation]:
        return journal.read(self.annotations_file, Annotation)

    @property
    def standing_edits(self) -> list[Annotation]:
        return standing_edits(self.annotations)

    @property
    def revision(self) -> int:
        return len(self.annotations)

    @cached_property
    def marks(self) -> list[Mark]:
        return self._recorded[1] + [each.mark for each in self.annotations if each.mark]

    @property
    def timeline(self) -> Timeline:
        """With every correction, and trimmed."""
        return self._corrected.timeline

    @property
    def untrimmed(self) -> Timeline:
        return self._corrected.untrimmed

    @property
    def finishes(self) -> bool:
        """False if a trim has taken the ending: the last segment, a failure or its recovery."""
        kept, whole = self.timeline, self.untrimmed
        if kept.end_ns is None or kept.end_ns == whole.end_ns:
            return True
        # A recovery that was not marked lasts to the end, and a trim may take its idle tail.
        marked = [e.recovered_ns or 0 for e in whole.failures if e.recovered_ns != whole.end_ns]
        last_ns = max([*marked, *(each.at_ns for each in whole.failures)], default=0)
        return kept.segments[-1].key == whole.segments[-1].key and last_ns < kept.end_ns

    @property
    def review(self) -> Review:
        return self._corrected.review

    def corrected_by(self, *more: Annotation) -> Corrected:
        header, marks = self._recorded
        return correct(marks, [*self.annotations, *more], header.instruction if header else "")

    def add_marks(self, marks: Iterable[Mark]) -> None:
        """Keep marks that came after the bag closed, unless they are stored already."""
        stored = {mark.key for mark in self.marks}
        author = self.header.operator if self.header else ""
        if new := {mark.key: mark for mark in marks if mark.key not in stored}:
            notes = [Annotation(author=author, at_ns=time.time_ns(), mark=m) for m in new.values()]
            journal.append(self.annotations_file, notes)

    def summary(self) -> dict[str, Any]:
        """What `teleop show --json` prints."""
        header, timeline, review = self.header, asdict(self.timeline), asdict(self.review)
        facts = ("task", "instruction", "operator", "conditions", "source", "embodiment", "actions")
        rationales, grasps = review.pop("rationales"), review.pop("grasps")
        for segment in timeline["segments"]:
            key = segment["key"]
            segment |= {"rationale": rationales.get(key, ""), "grasp": grasps.get(key, "")}
        for failure in timeline["failures"]:
            del failure["seq"]
        del timeline["ended_as"], timeline["discarded"], review["instruction"]
        return {
            "id": self.id,
            **{name: getattr(header, name, None) for name in facts},
            "outcome": self.timeline.outcome,
            **timeline,
            **review,
            "grasp": grasps.get("", ""),
            "revision": self.revision,
        }

    @cached_property
    def _corrected(self) -> Corrected:
        return self.corrected_by()

    @cached_property
    def _recorded(self) -> tuple[EpisodeHeader | None, list[Mark]]:
        if needs_repair(self.folder):
            campaign = shlex.quote(str(self.folder.parent.parent))
            raise TeleopError(
                f"episode {self.id} is still being recorded, or its recorder died; "
                f"if it died, run: teleop recover {campaign}"
            )
        texts: dict[str, list[bytes]] = {HEADER.topic: [], MARKS.topic: []}
        for topic, _, payload in read_topics(self.folder, list(texts)):
            texts[topic].append(decode_string(payload))
        headers, marks = texts.values()
        header = EpisodeHeader.from_json(headers[0]) if headers else None
        return header, [Mark.from_json(text) for text in marks]

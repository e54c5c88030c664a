"""The releases that were made from a campaign, so that a withdrawal can name them."""

import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.campaign import Campaign

FILE_NAME = "releases.jsonl"


class ReleaseNote(Message):
    """One line of releases.jsonl."""

    TOPIC = FILE_NAME

    id: str
    at_ns: int
    path: str = Field(description="Where it was written; it may have moved since.")
    parent: str | None = None
    operators: dict[str, int] = Field(description="How many of its episodes are each one's.")
    kind: dict[str, str] = Field(default={}, description="Its recipe, split and format.")


def note_release(
    campaign: Campaign,
    release_id: str,
    out_path: Path | str,
    parent: str | None,
    operators: Mapping[str, str],
    kind: Mapping[str, str] | None = None,
) -> None:
    """`operators` is by episode id."""
    note = ReleaseNote(
        id=release_id,
        at_ns=time.time_ns(),
        path=str(Path(out_path).absolute()),
        parent=parent,
        operators=dict(sorted(Counter(operators.values()).items())),
        kind=dict(kind or {}),
    )
    journal.append(campaign.root / FILE_NAME, [note])


def past_releases(campaign: Campaign) -> list[ReleaseNote]:
    """Oldest first."""
    return journal.read(campaign.root / FILE_NAME, ReleaseNote)

"""The releases that were made from a campaign, so that a withdrawal can name them."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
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
    operators: dict[str, int] = Field(
        description="How many of its episodes are each one's: 0 for one whom only its reviews name."
    )
    kind: dict[str, str] = Field(default={}, description="Its recipe, split and format.")


def note_release(
    campaign: Campaign,
    release_id: str,
    out_path: Path | str,
    parent: str | None,
    operators: Mapping[str, str],
    kind: Mapping[str, str] | None = None,
    others: Iterable[str] = (),
) -> None:
    """`operators` is by episode id. `others` are in it through decisions and preferences."""
    counts = dict.fromkeys(filter(None, others), 0) | Counter(operators.values())
    note = ReleaseNote(
        id=release_id,
        at_ns=time.time_ns(),
        path=str(Path(out_path).absolute()),
        parent=parent,
        operators=dict(sorted(counts.items())),
        kind=dict(kind or {}),
    )
    journal.append(campaign.root / FILE_NAME, [note])


def past_releases(campaign: Campaign) -> list[ReleaseNote]:
    """Oldest first."""
    return journal.read(campaign.root / FILE_NAME, ReleaseNote)

"""What is remembered of trial episodes."""

from pydantic import Field

from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.campaign import Campaign

FILE_NAME = "preflight.jsonl"


class TrialNote(Message):
    """One line of preflight.jsonl."""

    TOPIC = FILE_NAME

    at_ns: int
    again: bool = Field(default=False, description="Not a trial: failures so far count no more.")
    episode: str = ""
    setup: str = Field(default="", description="A digest of what decides the exported fields.")
    problems: list[str] = Field(default=[], description="It passed if there are none.")


def note_trial(campaign: Campaign, note: TrialNote) -> None:
    journal.append(campaign.root / FILE_NAME, [note])


def past_trials(campaign: Campaign) -> list[TrialNote]:
    """Oldest first."""
    return journal.read(campaign.root / FILE_NAME, TrialNote)

"""What the steward knows of the session, from the operator node's status."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from segment_marker.actions import IN_EPISODE
from segment_marker.messages import Status

_WATCHED = 20


@dataclass(frozen=True)
class Desk:
    task: str
    conditions: Mapping[str, str] = field(default_factory=dict)
    episodes: tuple[str, ...] = ()
    """The session's latest, oldest first, with any that is running."""
    recording: bool = False

    def after(self, status: Status) -> "Desk":
        if not status.task:
            return self
        episodes = self.episodes
        if status.episode and status.episode not in episodes:
            episodes = (*episodes, status.episode)[-_WATCHED:]
        return Desk(status.task, status.conditions, episodes, status.state in IN_EPISODE)

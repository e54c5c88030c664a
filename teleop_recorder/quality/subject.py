"""One episode, read once, as every family of checks sees it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from segment_marker.timeline import Timeline
from teleop_recorder.align.recording import ROW_ROLES, Recording, load_recording
from teleop_recorder.align.result import AlignmentError, Flags, Rows
from teleop_recorder.align.rows import align
from teleop_recorder.align.track import Track
from teleop_recorder.align.unmarked import covered
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.config.quality import Quality
from teleop_recorder.config.rig import Rig

Arrays = dict[str, NDArray[Any]]


@dataclass
class Subject:
    episode: Episode
    recording: Recording
    """With leaders and policies too, the pre-roll and post-roll, and all faults left in."""
    timeline: Timeline
    """With the corrections of annotations."""
    rows: Rows | None
    refusal: AlignmentError | None
    """Why there are no rows. The gate reports it, unless a failing finding says the same."""
    span: tuple[int, int]
    """The time that is judged: that of the rows, or with none, between the marks."""
    limits: Quality
    measures: dict[str, Any] = field(default_factory=dict)
    """By family: a few kilobytes of JSON values at most, for its `compare`."""
    memory: dict[str, Arrays] = field(default_factory=dict)
    threads: int = 1
    """How many cores its checks may use."""

    @classmethod
    def of(cls, episode: Episode, limits: Quality | None = None) -> "Subject":
        """Raises TeleopError if the bag is damaged or has no header."""
        recording = load_recording(episode, (*ROW_ROLES, "leader", "policy"))
        timeline, tracks = episode.timeline, recording.tracks
        streams = {n: each for n, each in recording.streams.items() if each.role in ROW_ROLES}
        exported = replace(
            recording, streams=streams, tracks={n: tracks[n] for n in streams if n in tracks}
        )
        rows = refusal = None
        try:
            rows = align(episode.id, exported, timeline)
        except AlignmentError as error:
            refusal = error
        span = _span(exported, timeline, rows)
        return cls(episode, recording, timeline, rows, refusal, span, limits or Quality())

    @property
    def rig(self) -> Rig:
        return self.recording.rig

    def tracks(self, *roles: str) -> Iterator[Track]:
        """Those with messages, in the rig's order; with no roles, all."""
        tracks = self.recording.tracks.values()
        return (each for each in tracks if not roles or each.stream.role in roles)

    def stereo_pairs(self) -> list[tuple[str, str]]:
        """Each camera that names a mate, and that mate; once, if they name each other."""
        mates = {name: each.stereo_with for name, each in self.rig.cameras.items()}
        return list({frozenset((n, m)): (n, m) for n, m in mates.items() if m}.values())

    def within(self, track: Track) -> Flags:
        """Which of its messages are in the time that is judged."""
        return (track.times_ns >= self.span[0]) & (track.times_ns < self.span[1])

    def remember(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """Keep the result of costly work, such as decoding, for as long as the bag is unchanged.

        It may depend on the bag alone: not on `span`, the timeline, the rows, `times_ns` (which
        saved latencies move) or `limits`. So index it by message number. Keep it small.
        """
        if name not in self.memory:
            self.memory[name] = compute()
        return self.memory[name]


def _span(recording: Recording, timeline: Timeline, rows: Rows | None) -> tuple[int, int]:
    if rows:
        start_ns, end_ns = rows.timeline.start_ns, rows.timeline.end_ns
        assert start_ns is not None and end_ns is not None
        dropped = rows.grid_ns[0] - start_ns > 0.5e9 / rows.fps
        return int(rows.grid_ns[0]) if dropped else start_ns, end_ns
    if not recording.header.marked:
        with suppress(AlignmentError):
            timeline, _ = covered(timeline, recording, [])
    arrivals = [each.received_ns for each in recording.tracks.values()]
    start_ns, end_ns = timeline.start_ns, timeline.end_ns
    if start_ns is None:
        start_ns = min((int(each.min()) for each in arrivals), default=0)
    if end_ns is None:
        end_ns = max((int(each.max()) for each in arrivals), default=0)
    return start_ns, max(end_ns, start_ns + 1)

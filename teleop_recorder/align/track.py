"""One stream of an episode as arrays. Alignment and the quality checks both start from these."""

from dataclasses import dataclass, field

from teleop_recorder.align.result import Times
from teleop_recorder.bags.frames import Frames
from teleop_recorder.bags.number_reader import Numbers
from teleop_recorder.config.streams import Stream


@dataclass
class Track:
    """Every array has one entry a message, in order of arrival, faults and all."""

    stream: Stream
    type: str
    stamps_ns: Times
    """As published; 0 where there is none."""
    received_ns: Times
    """On the episode's clock."""
    numbers: Numbers | None = None
    frames: Frames | None = None
    frame_id: str = ""
    problems: dict[int, str] = field(default_factory=dict)
    """Why a message cannot be read, by its number."""
    times_ns: Times = field(init=False)
    """When each message was true: on the episode's clock, without drift or latency."""
    clock: str = "receive"
    """`stamp`, `receive`, or `mapped` for stamps that were moved onto the episode's clock."""
    clock_note: str = ""
    """Why its stamps are not taken as they stand."""
    drift_ppm: float = 0
    stamps_run: bool = False
    """Its stamps follow some clock, whether or not they are used."""
    stated_latency_ns: int = 0
    """The header's. `stream.latency_ns` is what is taken off, which may be a saved one."""

    def __post_init__(self) -> None:
        self.times_ns = self.received_ns

    @property
    def is_command(self) -> bool:
        return self.stream.role in ("action", "policy")

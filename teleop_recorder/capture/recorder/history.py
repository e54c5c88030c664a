"""The last few seconds of every stream, from which an episode's pre-roll is taken."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.capture.recorder.sync import Matched

TICK_NS = 50_000_000
PRE_ROLL_NS = POST_ROLL_NS = SECOND_NS
KEPT_NS = PRE_ROLL_NS + 3 * SECOND_NS // 2
"""A tap is known only at its release, up to a second after the press that it marks."""

_MAX_STATIC = 1000


@dataclass(slots=True)
class Batch:
    """What one turn of the loop drained."""

    at_ns: int
    """Steady time, so that a step of the system clock cannot cut a pre-roll short."""
    bursts: list[Burst]
    lag_ns: int = 0
    """How far the slowest needed stream is behind, so that a post-roll can wait for it."""
    sets: list[tuple[Matched, Burst]] = field(default_factory=list)
    size: int = 0

    def __post_init__(self) -> None:
        self.size = sum([sum(map(len, burst.payloads)) for burst in self.bursts])


class History:
    def __init__(self, holds: Callable[[Channel], bool]) -> None:
        """`holds` says whether a topic's last message stays in force until the next."""
        self._holds = holds
        self._batches: deque[Batch] = deque()
        self._held: dict[object, Burst] = {}

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)
        # Counted and not timed, so that a stall does not push out what a press before it needs.
        while len(self._batches) > KEPT_NS // TICK_NS:
            self._hold(self._batches.popleft(), self._held)

    def reaches(self, at_ns: int) -> bool:
        return bool(self._batches) and self._batches[0].at_ns <= at_ns

    def since(self, from_ns: int, press_ns: int) -> tuple[list[Burst], list[Batch]]:
        """The older messages that are still in force at the press, and the batches to keep."""
        held = dict(self._held)
        batches = [batch for batch in self._batches if batch.at_ns >= from_ns]
        for batch in self._batches:
            if batch.at_ns < from_ns:
                self._hold(batch, held)
            elif batch.at_ns <= press_ns:
                for burst in batch.bursts:
                    held.pop(burst.channel.topic, None)
        return list(held.values()), batches

    def bytes_per_second(self) -> float:
        sizes = self._recent_sizes()
        return sum(sizes) * 1e9 / TICK_NS / max(len(sizes), 1)

    def chunk_bytes(self) -> int:
        """A chunk size that nearly every turn fills, so that little waits in memory."""
        pairs = sorted(map(sum, pairwise(self._recent_sizes()))) or [0]
        return min(max(pairs[len(pairs) // 4] // 2, 256), 1 << 20)

    def _recent_sizes(self) -> list[int]:
        """Only the last pre-roll: before it, the streams may not have begun."""
        return [batch.size for batch in self._batches][-(PRE_ROLL_NS // TICK_NS) :]

    def _hold(self, batch: Batch, held: dict[object, Burst]) -> None:
        for burst in batch.bursts:
            channel = burst.channel
            if channel.topic == "/tf_static":
                # Each broadcaster's message stands beside the others'.
                for payload, sent_ns in zip(burst.payloads, burst.sent_ns, strict=True):
                    held.pop(payload, None)
                    held[payload] = Burst.of(channel, payload, sent_ns)
                while len(held) > _MAX_STATIC:
                    del held[next(key for key in held if isinstance(key, bytes))]
            elif self._holds(channel):
                held[channel.topic] = Burst.of(channel, burst.payloads[-1], burst.sent_ns[-1])

"""What joint and pose targets share: who is in control, and the time that a step may spend."""

import math
from abc import ABC, abstractmethod

from teleop_recorder.bags.joints import Values
from teleop_recorder.capture.arms.feeds import Feed, PolicyFeed

MAX_STEP_NS = 50_000_000
"""However long the node or its input stalled, one command moves no further than this allows."""

TICK_NS = 8_000_000
"""The least time between commands that no message prompted."""

_STUCK_NS = 5_000_000_000


class Mover(ABC):
    """Turns inputs into bounded commands.

    `now_ns` is steady time and judges inputs. `stamp_ns` is ROS time and measures motion, so
    speeds hold between the commands' own stamps, in simulation too.
    """

    def __init__(self, name: str, feeds: list[Feed], policy: PolicyFeed | None) -> None:
        self.name = name
        self.feeds = feeds
        self.policy = policy
        self.by_policy = False
        self.approaching: str | None = None
        """Why it does not track yet."""
        self._sent: tuple[int, int] | None = None
        self._far: dict[str, tuple[int, list[float]]] = {}

    def refusal(self, now_ns: int) -> str | None:
        """Why it cannot be engaged now."""
        self.by_policy = False
        self._sent = None
        for feed in self.feeds:
            feed.forgive()
        return self.problem(now_ns) or self._unfit()

    def problem(self, now_ns: int) -> str | None:
        """Why it must hold."""
        for feed in self.feeds:
            if found := feed.problem(now_ns):
                return found
        return self.policy.problem(now_ns) if self.policy and self.by_policy else None

    def engage(self, intervening: bool) -> None:
        self._far.clear()
        self._start()
        self._give_control(intervening)

    def intervene(self, intervening: bool) -> None:
        if self.policy and self.by_policy == intervening:
            self._give_control(intervening)

    def step(self, now_ns: int, stamp_ns: int) -> Values | None:
        """The command to send now, if one is due. The first is where the arm already is."""
        if self._sent and not self._due(now_ns, now_ns - self._sent[0]):
            return None
        spent_ns = min(max(stamp_ns - self._sent[1], 0), MAX_STEP_NS) if self._sent else 0
        self._sent = (now_ns, stamp_ns)
        for feed in (*self.feeds, self.policy):
            if feed:
                feed.fresh = False
        return self._advance(now_ns, spent_ns / 1e9)

    def _give_control(self, intervening: bool) -> None:
        self.by_policy = self.policy is not None and not intervening
        if self.policy:
            self.policy.forget()
        self._hand_over()

    def _is_stuck(self, key: str, far: bool, at: list[float], noise: float, now_ns: int) -> bool:
        """Standing far from its command: blocked or switched off, it would leap when freed."""
        since_ns, where = self._far.setdefault(key, (now_ns, at))
        if not far or math.dist(at, where) > noise:
            del self._far[key]
            return False
        return now_ns - since_ns > _STUCK_NS

    @abstractmethod
    def _unfit(self) -> str | None:
        """Why the measured position is no place to start from."""

    @abstractmethod
    def _start(self) -> None:
        """Put the command at the measured position."""

    @abstractmethod
    def _hand_over(self) -> None: ...

    @abstractmethod
    def _due(self, now_ns: int, idle_ns: int) -> bool: ...

    @abstractmethod
    def _advance(self, now_ns: int, seconds: float) -> Values: ...

"""When the arms may move: one engagement for all of them, and one hold."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from segment_marker.messages import Drive
from teleop_recorder.bags.joints import Values
from teleop_recorder.capture.arms.mover import Mover

DRIVE_TIMEOUT_NS = 1_000_000_000
MAX_PRESS_AGE_NS = 3_000_000_000
"""Nobody expects motion from a press that is older than this."""

_OPERATOR_SILENT = "the operator node went silent"


class Report(NamedTuple):
    state: Literal["idle", "approaching", "tracking", "holding"]
    control: Literal["nobody", "operator", "policy"]
    engagement: str | None
    reason: str | None


class Supervisor:
    def __init__(self, movers: Sequence[Mover], started_ns: int) -> None:
        self.movers = movers
        self.engaged = False
        self.obstacle: str | None = None
        """What is wrong with the action topics, as the node sees them."""
        self._started_ns = started_ns
        self._heard_ns = started_ns
        self._used: set[str] = set()
        self._engagement: str | None = None
        self._rest: Literal["idle", "holding"] = "idle"
        self._reason: str | None = None

    def is_new(self, drive: Drive) -> bool:
        return drive.engagement is not None and drive.engagement not in self._used

    def obey(self, drive: Drive, received_ns: int, now_ns: int) -> None:
        if self.engaged and received_ns - self._heard_ns > DRIVE_TIMEOUT_NS:
            self.hold(_OPERATOR_SILENT)
        if drive.engagement is None:
            if self.engaged:
                self.engaged, self._rest, self._reason = False, "idle", "stopped"
            return
        if self.is_new(drive):
            self._used.add(drive.engagement)
            self._engagement = drive.engagement
            # A second press while following changes nothing, or a gripper would lose its grip.
            if not self.engaged:
                self._engage(drive, received_ns - drive.engagement_age_ns, now_ns)
        if self.engaged and drive.engagement == self._engagement:
            self._heard_ns = received_ns
            # Nothing is computed from an input that is about to cause a hold.
            if self._is_safe(now_ns):
                for mover in self.movers:
                    mover.intervene(drive.intervening)

    def hold(self, reason: str) -> None:
        self.engaged, self._rest, self._reason = False, "holding", reason

    def step(self, now_ns: int, stamp_ns: int) -> list[tuple[Mover, Values]]:
        """The commands to send now. Every arm is judged before any moves."""
        if not self.engaged or not self._is_safe(now_ns):
            return []
        steps = ((mover, mover.step(now_ns, stamp_ns)) for mover in self.movers)
        return [(mover, command) for mover, command in steps if command]

    def report(self) -> Report:
        if not self.engaged:
            return Report(self._rest, "nobody", self._engagement, self._reason)
        reason = next((mover.approaching for mover in self.movers if mover.approaching), None)
        return Report(
            "approaching" if reason else "tracking",
            "policy" if any(mover.by_policy for mover in self.movers) else "operator",
            self._engagement,
            reason,
        )

    def _engage(self, drive: Drive, pressed_ns: int, now_ns: int) -> None:
        if pressed_ns < self._started_ns:
            refusal: str | None = "engage was pressed before the arms node started"
        elif now_ns - pressed_ns > MAX_PRESS_AGE_NS:
            refusal = "engage took too long to arrive"
        else:
            refusals = (mover.refusal(now_ns) for mover in self.movers)
            refusal = next(filter(None, refusals), self.obstacle)
        if refusal:
            self.hold(refusal)
            return
        self.engaged = True
        for mover in self.movers:
            mover.engage(drive.intervening)

    def _is_safe(self, now_ns: int) -> bool:
        silent = now_ns - self._heard_ns > DRIVE_TIMEOUT_NS
        problems = (mover.problem(now_ns) for mover in self.movers)
        if reason := _OPERATOR_SILENT if silent else next(filter(None, problems), self.obstacle):
            self.hold(reason)
        return self.engaged

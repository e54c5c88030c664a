"""What is known of one input, and whether it can be trusted. Times are steady receive times."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence

from teleop_recorder.bags.joints import Values

Points = Sequence[tuple[int, Values]]
JumpCheck = Callable[[Values, Values, float], str | None]
"""From the old values, the new ones and the seconds between them: what jumped, if anything."""


class Feed:
    """The latest value of each name. Names may come in separate messages."""

    def __init__(
        self, label: str, names: Sequence[str], timeout_s: float, jumped: JumpCheck | None = None
    ) -> None:
        self.label = label
        self.names = tuple(names)
        self.values: Values = {}
        self.received_ns: dict[str, int] = {}
        self.fresh = False
        """The first name has a value that no command has used."""
        self.jump: str | None = None
        self._timeout_ns = round(timeout_s * 1e9)
        self._jumped = jumped
        self.fault: str | None = None
        self._unreadable: str | None = None

    def take(self, points: Points, received_ns: int) -> None:
        values = {n: v for n, v in points[-1][1].items() if n in self.names} if points else {}
        if not values:
            return
        self._unreadable = None
        gap_ns = received_ns - min(self.received_ns.get(name, received_ns) for name in values)
        if gap_ns > self._timeout_ns:
            self.fault = self.fault or f"{self.label} was silent for {gap_ns / 1e9:.1f} s"
        if bad := self._not_finite(values):
            self.fault = self.fault or bad
        elif self._jumped and (what := self._jumped(self.values, values, max(gap_ns, 0) / 1e9)):
            self.jump = self.jump or f"{self.label} jumped: {what}"
        self.fresh = self.fresh or self.names[0] in values
        self.values.update(values)
        self.received_ns.update(dict.fromkeys(values, received_ns))

    def reject(self, why: str) -> None:
        """A message came that could not be read."""
        self.fault = self._unreadable = f"{self.label}: {why}"

    def forgive(self) -> None:
        """Forget past faults. What is still wrong is still reported."""
        self.fault = self.jump = None

    def problem(self, now_ns: int) -> str | None:
        if found := self.fault or self._unreadable or self.jump:
            return found
        if not self.values:
            return f"no data from {self.label}"
        if len(self.values) < len(self.names):
            missing = (name for name in self.names if name not in self.values)
            return f"{self.label} does not give {', '.join(missing)}"
        if (age_ns := now_ns - min(self.received_ns.values())) > self._timeout_ns:
            return f"{self.label} is stale: silent for {age_ns / 1e9:.1f} s"
        return self._not_finite(self.values)

    def _not_finite(self, values: Values) -> str | None:
        for name, value in values.items():
            if not math.isfinite(value):
                return f"{self.label} sent {'NaN' if math.isnan(value) else value} for {name}"
        return None


class PolicyFeed(Feed):
    """A policy may start late, and may send a trajectory, which is played from its receipt."""

    def __init__(self, label: str, names: Sequence[str], timeout_s: float) -> None:
        super().__init__(label, names, timeout_s)
        self._plans: dict[str, tuple[list[int], list[float]]] = {}

    def take(self, points: Points, received_ns: int) -> None:
        points = [(at, {n: v for n, v in each.items() if n in self.names}) for at, each in points]
        times = [received_ns + at_ns for at_ns, _ in points]
        if times != sorted(times):
            self.reject("its trajectory's times go backwards")
        elif points:
            for _, values in points:
                self.fault = self.fault or self._not_finite(values)
            super().take(points, received_ns)
            for name in points[-1][1]:
                plan = times, [values[name] for _, values in points]
                if name in self._plans and times[0] > received_ns:
                    # As a trajectory controller does: take the whole time to the first point.
                    start = _sample(*self._plans[name], received_ns)
                    plan = [received_ns, *times], [start, *plan[1]]
                self._plans[name] = plan
                # It is not silent while its trajectory runs.
                self.received_ns[name] = max(times[-1], received_ns)

    def forget(self) -> None:
        """What it asked for before it had control must never be carried out."""
        self.forgive()
        self._unreadable = None
        for each in (self.values, self.received_ns, self._plans):
            each.clear()

    def problem(self, now_ns: int) -> str | None:
        return super().problem(now_ns) if len(self.values) == len(self.names) else self.fault

    def target(self, now_ns: int) -> Values | None:
        if len(self._plans) < len(self.names):
            return None
        return {name: _sample(*plan, now_ns) for name, plan in self._plans.items()}


def _sample(times: list[int], values: list[float], at_ns: int) -> float:
    after = bisect_right(times, at_ns)
    if after in (0, len(times)):
        return values[min(after, len(times) - 1)]
    share = (at_ns - times[after - 1]) / (times[after] - times[after - 1])
    return values[after - 1] * (1 - share) + values[after] * share

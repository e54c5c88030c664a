"""Faults to put into a stream, as a pure function of the seed and the time."""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass

from segment_marker.errors import TeleopError
from teleop_recorder.config.protocol import choose
from teleop_recorder.sim.optics import sim_rig

SYNTAX = "STREAM:KIND[=VALUE][@FROM-TO]"
MAX_WINDOW_S = 30
_RANGES = {
    "drop": (0, 1, "the share of messages lost"),
    "latency": (-2000, 2000, "milliseconds"),
    "drift": (-10_000, 10_000, "parts per million"),
    "freeze": None,
}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_FAULT = re.compile(rf"([\w.]+):(\w+)(?:=([-+]?{_NUMBER}))?(?:@({_NUMBER})-({_NUMBER}))?")


@dataclass(frozen=True)
class Fault:
    stream: str
    kind: str
    value: float = 0
    window_ns: tuple[int, int] | None = None
    """Half-open, from the start of each episode. None is all the time."""


@dataclass(frozen=True)
class Sample:
    shown_ns: int
    """The instant that the message shows."""
    stamp_ns: int


def faulty_streams() -> list[str]:
    roles = ("camera", "depth", "state", "leader", "sensor")
    return [stream.name for stream in sim_rig().streams() if stream.role in roles]


def parse_faults(text: str) -> list[Fault]:
    """Faults separated by commas, such as `wrist:latency=80,head:freeze@2-3`."""
    return [_parse(each.strip()) for each in text.split(",") if each.strip()]


def _parse(text: str) -> Fault:
    if not (match := _FAULT.fullmatch(text)):
        raise TeleopError(f"fault {text[:80]!r} should look like {SYNTAX}, as in wrist:latency=80")
    stream, kind = choose("stream", match[1], faulty_streams()), choose("fault", match[2], _RANGES)
    value, start, end = (None if each is None else float(each) for each in match.groups()[2:])
    if limits := _RANGES[kind]:
        low, high, unit = limits
        if value is None or not low <= value <= high:
            raise TeleopError(f"fault {text!r} needs a value from {low} to {high}: {unit}")
    elif value is not None or start is None:
        raise TeleopError(f"fault {text!r} takes a window and no value, as in {stream}:freeze@2-3")
    if start is None or end is None:
        return Fault(stream, kind, value or 0)
    if not start < end <= MAX_WINDOW_S:
        raise TeleopError(f"fault {text!r}: the window must run forwards, within {MAX_WINDOW_S} s")
    return Fault(stream, kind, value or 0, (round(start * 1e9), round(end * 1e9)))


@dataclass(frozen=True)
class Injector:
    faults: Iterable[Fault]
    seed: int
    epoch_ns: int

    def sample(self, stream: str, at_ns: int, episode_ns: int | None) -> Sample | None:
        """What `stream` sends at `at_ns`, or None if that message is lost."""
        shown_ns, latency_ns, drift_ns = at_ns, 0, 0
        for fault in self.faults:
            if (
                fault.stream != stream
                or (since_ns := self._since(fault, at_ns, episode_ns)) is None
            ):
                continue
            if fault.kind == "drop":
                luck = random.Random(f"{self.seed} {stream} {at_ns - self.epoch_ns}").random()
                if luck < fault.value:
                    return None
            elif fault.kind == "freeze":
                shown_ns = since_ns
            elif fault.kind == "latency":
                latency_ns += round(fault.value * 1e6)
            else:
                drift_ns += round((at_ns - since_ns) * fault.value / 1e6)
        # The future cannot be shown, so a stream that is stamped early has its stamps set back.
        return Sample(shown_ns - max(latency_ns, 0), at_ns + min(latency_ns, 0) + drift_ns)

    def _since(self, fault: Fault, at_ns: int, episode_ns: int | None) -> int | None:
        """When the fault set in, if it is in force."""
        if fault.window_ns is None:
            return self.epoch_ns
        if episode_ns is None:
            return None
        start_ns, end_ns = (episode_ns + each for each in fault.window_ns)
        return start_ns if start_ns <= at_ns < end_ns else None

"""A live policy's observations, made by the rules that made its training rows."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError, suggest
from teleop_recorder.align.clocks import SECOND_NS, other_clock
from teleop_recorder.align.deployment import Deployment
from teleop_recorder.align.features import arm_columns, join_arms
from teleop_recorder.align.recording import parts_of
from teleop_recorder.align.sampling import MAX_GAP_NS, Ticks, blend, follow_causally, without_flips
from teleop_recorder.bags.images import Picture
from teleop_recorder.bags.joints import read_part, read_pose
from teleop_recorder.config.rig import Rig

Kept = deque[tuple[int, int, Any]]
"""Time, time of receipt, and the value or the image message."""


class NotReady(TeleopError):
    """A stream is missing or stale, so the policy must not act."""


@dataclass(frozen=True)
class Observation:
    time_ns: int
    """The true time, as of a training row."""
    features: dict[str, NDArray[Any]]
    """`observation.state` as float32, and each `observation.images.CAMERA` as RGB uint8."""


class Observer:
    """Give it each message of `topics`, and ask for an observation at the dataset's `fps`."""

    def __init__(self, deployment: Deployment | Path | str) -> None:
        loaded = deployment if isinstance(deployment, Deployment) else Deployment.load(deployment)
        self.deployment, self._rig = loaded, Rig.model_validate(loaded.rig)
        state = {name for names, _ in arm_columns(self._rig, "state").values() for name in names}
        self._feeds = {n: f for n, f in loaded.streams.items() if f.role == "camera" or n in state}
        self._parts = {
            each.name: parts_of(self._rig, each)
            for each in self._rig.streams()
            if each.role == "state"
        }
        self.topics = {feed.topic: feed.type for feed in self._feeds.values()}
        """What to subscribe to, with each topic's type."""
        self._keep_ns = SECOND_NS + 2 * max(
            (abs(f.latency_ns) for f in self._feeds.values()), default=0
        )
        self._kept: dict[str, dict[tuple[str, ...], Kept]] = {
            n: defaultdict(deque) for n in self._feeds
        }
        self._delays: deque[int] = deque(maxlen=2000)
        self._last_ns: tuple[int, int] | None = None
        self._lock = threading.Lock()

    def add(self, topic: str, message: Any, received_ns: int) -> None:
        """`received_ns` is on the clock of `observe`. It may be called from any thread."""
        if topic not in self.topics:
            raise TeleopError(f"{topic} is not observed; {suggest(topic, self.topics)}")
        for name, feed in self._feeds.items():
            if feed.topic != topic:
                continue
            names: tuple[str, ...] = ()
            value = message
            if feed.role != "camera":
                found = self._numbers(name, message)
                if not found:
                    continue
                names = tuple(sorted(found))
                value = [found[each] for each in names]
            with self._lock:
                at_ns = self._time(name, message, received_ns) - feed.latency_ns
                kept = self._kept[name][names]
                if kept and received_ns < kept[-1][1] - MAX_GAP_NS:
                    kept.clear()
                if names and kept:
                    value = without_flips(np.array([kept[-1][2], value]), names)[1]
                kept.append((at_ns, received_ns, value))
                while received_ns - kept[0][1] > self._keep_ns:
                    kept.popleft()

    def _numbers(self, name: str, message: Any) -> dict[str, float]:
        if name not in self._parts:
            return read_pose(message) or {}
        return {k: v for each in self._parts[name] for k, v in read_part(message, *each).items()}

    def _time(self, name: str, message: Any, received_ns: int) -> int:
        clock = self._feeds[name].clock
        stamp = message.header.stamp if hasattr(message, "header") else None
        if clock == "receive" or not stamp or not (stamp_ns := stamp.sec * 10**9 + stamp.nanosec):
            return received_ns
        if clock == "mapped":
            # As in training, streams on one other clock all move as the quickest of them does.
            self._delays.append(delay_ns := received_ns - stamp_ns)
            return int(stamp_ns + min(d for d in self._delays if delay_ns - d <= SECOND_NS))
        if wrong := other_clock(stamp_ns, received_ns - stamp_ns):
            raise TeleopError(f"{name}: unlike in training, its stamps {wrong}")
        return int(stamp_ns)

    def observe(self, now_ns: int) -> Observation:
        """Raises NotReady rather than give a policy something stale or partial."""
        causal, reference, now = (
            self.deployment.causal,
            self.deployment.reference,
            np.array([now_ns]),
        )
        series: dict[tuple[str, tuple[str, ...]], tuple[Ticks, list[Any]]] = {}
        with self._lock:
            for name, groups in self._kept.items():
                for names, kept in groups.items():
                    if arrived := sorted(
                        (each for each in kept if each[1] <= now_ns), key=lambda e: e[0]
                    ):
                        times, received, held = zip(*arrived, strict=True)
                        series[name, names] = (
                            Ticks.of(np.array(times), np.array(received)),
                            [*held],
                        )
        if silent := [name for name in self._feeds if not any(key[0] == name for key in series)]:
            raise NotReady(f"nothing has come for {', '.join(silent)}")
        for (name, _), (ticks, _) in series.items():
            if (age_ns := now_ns - int(ticks.received_ns.max())) > max(MAX_GAP_NS, ticks.gap_ns):
                raise NotReady(f"{name} has been silent for {age_ns / 1e6:.0f} ms")
            age_ns = now_ns - int(ticks.times_ns[-1]) - self._feeds[name].latency_ns
            if age_ns > max(MAX_GAP_NS, ticks.gap_ns):
                raise NotReady(f"the newest stamp of {name} is {age_ns / 1e6:.0f} ms old")
        true_ns, frame = self._moment(now_ns, series)
        at, features = np.array([true_ns]), {}
        columns: dict[str, dict[str, Any]] = defaultdict(dict)
        for (name, names), (ticks, values) in series.items():
            rule = ticks.interpolate if names else ticks.nearest
            picks = ticks.hold(at, now) if causal else rule(at)
            index, offset_ns = frame if name == reference else picks.index[0], picks.offset_ns[0]
            if abs(offset_ns) > max(MAX_GAP_NS, ticks.gap_ns) or (causal and offset_ns > 0):
                raise NotReady(f"{name} has no message for the time of {reference}'s frame")
            if not names:
                features[f"observation.images.{name}"] = self._pixels(name, values[index])
                continue
            pair = (np.array([values[i]]) for i in (index, min(index + 1, len(values) - 1)))
            columns[name].update(zip(names, blend(*pair, picks.share, names).T, strict=True))  # type: ignore[call-arg,arg-type]
        if self.deployment.state:
            state = join_arms(self._rig, "state", columns)
            if state is None or not np.isfinite(state.values).all():
                raise NotReady("a joint of the state is missing or NaN")
            features["observation.state"] = state.values[0].astype(np.float32)
        return Observation(true_ns, features)

    def _moment(self, now_ns: int, series: dict[Any, tuple[Ticks, Any]]) -> tuple[int, int]:
        """The true time, and the reference camera's frame."""
        causal, reference = self.deployment.causal, self.deployment.reference
        # Without `causal`, a moment can be had only once each stream has reached it.
        reached_ns = min(
            int(ticks.times_ns[-1]) + (0 if names else ticks.period_ns // 2)
            for (_, names), (ticks, _) in series.items()
        )
        if not reference:
            return now_ns if causal else min(reached_ns, now_ns), 0
        ticks = series[reference, ()][0]
        if (frame := int(ticks.latest(np.array([now_ns if causal else reached_ns]))[0])) < 0:
            raise NotReady(f"{reference} has no frame that the other streams cover")
        if not causal:
            return int(ticks.times_ns[frame]), frame
        asked_ns, floor_ns = (
            self._last_ns if self._last_ns and self._last_ns[0] < now_ns else (0, 0)
        )
        grid = np.array([asked_ns, now_ns] if asked_ns >= ticks.received_ns[0] else [now_ns])
        true_ns = max(int(follow_causally(grid, ticks)[1][-1]), floor_ns)
        self._last_ns = now_ns, true_ns
        return true_ns, frame

    def _pixels(self, name: str, message: Any) -> NDArray[np.uint8]:
        pixels, feed = Picture.of(message).rgb(), self._feeds[name]
        if pixels.shape[:2] != (feed.height, feed.width):
            sizes = f"{pixels.shape[1]}x{pixels.shape[0]}, but {feed.width}x{feed.height}"
            raise TeleopError(f"{name}: its images are {sizes} in training")
        return pixels

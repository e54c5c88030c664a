"""A pose target that a clutched controller, a gamepad or a policy moves inside a workspace."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from teleop_recorder.bags.joints import Values
from teleop_recorder.capture.arms.feeds import Feed, JumpCheck, PolicyFeed
from teleop_recorder.capture.arms.mover import MAX_STEP_NS, TICK_NS, Mover
from teleop_recorder.config.arm import Arm
from teleop_recorder.config.cartesian import DIRECTIONS, POSE_JOINTS, Cartesian, Gamepad

Vector = NDArray[np.float64]
Pose = tuple[Vector, Rotation]

_NEAR_M = 0.1
"""How far outside its workspace an arm may be engaged."""
_LEASH_M, _LEASH_RAD, _LEASH_S = 0.1, 0.5, 0.4
"""How far a target may lead the arm; at high speed limits, the travel in this time."""
_APPROACH_SHARE = 0.5
_AXES_LAST_NS = 120_000_000
"""A stick stops counting this long after its message, well before the gamepad is stale."""
_NEVER_S = 1e9


class PoseMover(Mover):
    def __init__(self, name: str, arm: Arm, settings: Cartesian) -> None:
        self._settings = settings
        gamepad, clutch, timeout = settings.gamepad, settings.clutch, settings.timeout
        self.follower = Feed(
            f"{name}.pose ({arm.pose})", POSE_JOINTS, timeout, _jump_check(0.1, 2, 0.5, 6)
        )
        self.controller = Feed(
            f"{name}.controller ({settings.topic})",
            list(gamepad.axes) if gamepad else POSE_JOINTS,
            timeout,
            None if gamepad else _jump_check(0.15, 4, 0.8, 20),
        )
        self.clutch = Feed(
            f"{name}.clutch ({clutch.topic})", ["clutch"], timeout if clutch.repeats else _NEVER_S
        )
        policy = None
        if arm.policy:
            label = f"{name}.policy ({arm.policy.topic})"
            policy = PolicyFeed(label, POSE_JOINTS, arm.policy.timeout)
        super().__init__(name, [self.follower, self.controller], policy)
        box = settings.workspace
        self._low, self._high = np.array([box.x, box.y, box.z]).T
        self._leash_m = max(_LEASH_M, settings.max_speed * _LEASH_S)
        self._leash_rad = max(_LEASH_RAD, settings.max_turn_speed * _LEASH_S)
        self._base_from_tracking = Rotation.from_euler("xyz", settings.rpy)
        self._command: Pose = (np.zeros(3), Rotation.identity())
        self._anchor: tuple[Pose, Pose] | None = None
        """The hand and the command when the clutch closed."""
        self._centred = False
        self._behind = False

    def take_clutch(self, value: float, received_ns: int) -> None:
        """Each release counts, even one that is over before the next command."""
        if not self._clutched:
            self._anchor = None
            self.clutch.received_ns.clear()
        self.clutch.take([(0, {"clutch": value})], received_ns)

    @property
    def _clutched(self) -> bool:
        return self.clutch.values.get("clutch", -math.inf) > self._settings.clutch.threshold

    def refusal(self, now_ns: int) -> str | None:
        self.clutch.forgive()
        return super().refusal(now_ns)

    def problem(self, now_ns: int) -> str | None:
        if self._anchor is None or not self._clutched:
            # Headsets recentre; that is harmless while the hand is not coupled to the arm.
            self.controller.jump = None
        if found := super().problem(now_ns):
            return found
        if found := self.clutch.problem(now_ns) if self._clutched else self.clutch.fault:
            return found
        if not self._sent:
            return None
        at = [self.follower.values[name] for name in POSE_JOINTS[:3]]
        error = math.dist(at, self._command[0])
        # The target waits up to one step short of the leash's end.
        far = error > self._leash_m - self._settings.max_speed * MAX_STEP_NS / 1e9
        stuck = self._is_stuck("pose", far, at, _NEAR_M / 10, now_ns)
        if stuck or error > (self._settings.max_error or math.inf):
            return f"{self.name} is {error:.2f} m from its target, and does not follow"
        return None

    def _unfit(self) -> str | None:
        position, _ = _pose(self.follower.values)
        if np.abs(position - position.clip(self._low, self._high)).max() > _NEAR_M:
            at = ", ".join(f"{each:.3g}" for each in position)
            return f"{self.name} is at ({at}), far outside its workspace"
        return None

    def _start(self) -> None:
        self._command = _pose(self.follower.values)
        self._centred = False

    def _hand_over(self) -> None:
        self._anchor = None
        self._behind = self.by_policy
        self.approaching = f"{self.name}: waiting for the policy" if self.by_policy else None

    def _due(self, now_ns: int, idle_ns: int) -> bool:
        if self.policy and self.by_policy:
            return self.policy.fresh or idle_ns >= TICK_NS
        return self.controller.fresh or (self._settings.gamepad is not None and idle_ns >= TICK_NS)

    def _advance(self, now_ns: int, seconds: float) -> Values:
        self.approaching = None
        target: Pose | None
        if self.policy and self.by_policy:
            values = self.policy.target(now_ns)
            target = _pose(values) if values else None
        elif self._settings.gamepad:
            target = self._gamepad_target(self._settings.gamepad, now_ns, seconds)
        else:
            target = self._controller_target()
        if target:
            met = self._move(target, seconds * (_APPROACH_SHARE if self._behind else 1))
            self._behind = self._behind and not met
        if self._behind:
            self.approaching = f"{self.name}: {'moving to' if target else 'waiting for'} the policy"
        position, rotation = self._command
        numbers = [*position.tolist(), *rotation.as_quat().tolist()]
        return dict(zip(POSE_JOINTS, numbers, strict=True))

    def _controller_target(self) -> Pose | None:
        if not self._clutched:
            return None
        position, rotation = _pose(self.controller.values)
        hand = self._base_from_tracking.apply(position), self._base_from_tracking * rotation
        self._anchor = (hand_then, command_then) = self._anchor or (hand, self._command)
        turn = hand[1] * hand_then[1].inv() if self._settings.rotate else Rotation.identity()
        travel = self._settings.scale * (hand[0] - hand_then[0])
        return command_then[0] + travel, turn * command_then[1]

    def _gamepad_target(self, gamepad: Gamepad, now_ns: int, seconds: float) -> Pose | None:
        axes = np.array([self.controller.values.get(name, 0) for name in DIRECTIONS]).clip(-1, 1)
        push = np.sign(axes) * (np.abs(axes) - gamepad.deadzone).clip(0) / (1 - gamepad.deadzone)
        # A trigger rests at one end, and would drive the arm as soon as the clutch closed.
        self._centred = self._centred or not push.any()
        if not self._centred:
            self.approaching = f"{self.name}: centre the gamepad's sticks"
        recent = now_ns - min(self.controller.received_ns.values()) <= _AXES_LAST_NS
        if not (self._centred and self._clutched and recent):
            return None
        push *= self._settings.scale * seconds
        turn = push[3:] * self._settings.max_turn_speed * self._settings.rotate
        position, rotation = self._command
        return position + push[:3] * self._settings.max_speed, Rotation.from_rotvec(turn) * rotation

    def _move(self, target: Pose, seconds: float) -> bool:
        """Step towards `target`, and say whether it was met."""
        position, rotation = self._command
        # An arm that starts outside the workspace may stay or come in, but go no further out.
        low, high = np.minimum(self._low, position), np.maximum(self._high, position)
        travel, there = _at_most(
            target[0].clip(low, high) - position, self._settings.max_speed * seconds
        )
        turn, turned = _at_most(
            (target[1] * rotation.inv()).as_rotvec(), self._settings.max_turn_speed * seconds
        )
        moved, rotated = (position + travel).clip(low, high), Rotation.from_rotvec(turn) * rotation
        # A blocked arm pushes harder the further its target is, and leaps to it when freed.
        at, facing = _pose(self.follower.values)
        if math.dist(moved, at) > max(self._leash_m, math.dist(position, at)):
            moved, there = position, False
        if _angle(rotated, facing) > max(self._leash_rad, _angle(rotation, facing)):
            rotated, turned = rotation, False
        self._command = moved, rotated
        return there and turned


def _angle(one: Rotation, other: Rotation) -> float:
    return _between(one.as_quat(), other.as_quat())


def _between(one_xyzw: Iterable[float], other_xyzw: Iterable[float]) -> float:
    dot = sum(a * b for a, b in zip(one_xyzw, other_xyzw, strict=True))
    return 2 * math.acos(min(abs(dot), 1))


def _at_most(vector: Vector, length: float) -> tuple[Vector, bool]:
    norm = math.hypot(*vector)
    return (vector, True) if norm <= length + 1e-12 else (vector * (length / norm), False)


def _pose(values: Values) -> Pose:
    numbers = [values[name] for name in POSE_JOINTS]
    return np.array(numbers[:3], dtype=float), Rotation.from_quat(numbers[3:])


def _jump_check(metres: float, speed: float, radians: float, turn_speed: float) -> JumpCheck:
    def jumped(old: Values, new: Values, seconds: float) -> str | None:
        if not old:
            return None
        before, after = ([each[name] for name in POSE_JOINTS] for each in (old, new))
        if (step := math.dist(before[:3], after[:3])) > metres + speed * seconds:
            return f"{step:.2f} m in {seconds * 1000:.0f} ms"
        if (angle := _between(before[3:], after[3:])) > radians + turn_speed * seconds:
            return f"{angle:.2f} rad in {seconds * 1000:.0f} ms"
        return None

    return jumped

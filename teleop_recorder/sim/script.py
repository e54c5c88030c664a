"""The scripted operator's task, the same on a live rig and offline."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from teleop_recorder.sim.hand import Hand
from teleop_recorder.sim.kinematics import GRIPPER, HOME, Array, reach
from teleop_recorder.sim.truth import EpisodeTruth, Press
from teleop_recorder.sim.world import BOWL_XY, TOUCHING, World

ROLL_S = 1.1
"""The scene is left alone for this long around an episode, which covers pre-roll and post-roll."""

_OPEN, _FIRM = 0.92, TOUCHING - 0.15
_LOOSE = TOUCHING - 0.008
"""Still touching, but too lightly to bear the cube's weight."""
_CLEAR_M = 0.1
_PATIENCE_S = 3.0
_LEAD_NS = 20_000_000


class Stage(ABC):
    """Where the operator works."""

    hand = Hand()

    @property
    @abstractmethod
    def world(self) -> World: ...

    @abstractmethod
    def now_ns(self) -> int: ...

    @abstractmethod
    def wait(self, seconds: float) -> None: ...

    @abstractmethod
    def press(self, action: str, log: Callable[[int], None]) -> None:
        """Tap a button, and call `log` with the time at which it went down."""

    def act(self, hand: Hand) -> None:
        self.hand = hand

    def move(self, goal: Array, seconds: float) -> None:
        """Start a stroke, on top of any that is still under way."""
        self.act(self.hand.moved(goal, self.now_ns() + _LEAD_NS, round(seconds * 1e9)))


def slips(number: int) -> bool:
    """Counting from 0: the second episode, and every third after it."""
    return number % 3 == 1


class _Fumbled(Exception):
    """The attempt failed, and not by design. It carries the cause."""


class Attempt:
    """One episode. `truth` grows as it goes, so it stays right if the attempt is cut short."""

    def __init__(self, stage: Stage, seed: int, number: int) -> None:
        self.truth = EpisodeTruth()
        self._stage, self._slips = stage, slips(number)
        self._rng = np.random.default_rng([seed, number])

    def set_up(self) -> None:
        x, y, yaw = self._rng.uniform((0.2, -0.15, -0.8), (0.29, -0.08, 0.1)).tolist()
        stage = self._stage
        stage.act(stage.hand.model_copy(update={"placed": (stage.now_ns(), x, y, yaw)}))
        stage.wait(ROLL_S)

    def perform(self, staged: bool = False) -> None:
        """With `staged`, the cube slips whether or not it is this episode's turn."""
        stage = self._stage
        self._slips |= staged
        self._press("advance")
        stage.act(stage.hand.model_copy(update={"episode_ns": self.truth.presses[0].at_ns}))
        try:
            self._approach(1.4)
            self._press("advance")
            self._grasp()
            self._press("advance")
            if self._slips:
                self._slip_and_recover()
            self._place()
        except _Fumbled as cause:
            self._press(f"cause:{cause}")
            self._press("abort")
            self.truth.outcome = "failure"
        else:
            self._press("advance")
            self.truth.outcome = "recovered" if self._slips else "success"

    def _approach(self, seconds: float) -> None:
        cube = self._stage.world.cube
        x, y, z = cube.xyz + self._rng.normal(0, (0.0006, 0.0006, 0.0003))
        self._stroke(reach((x, y, _CLEAR_M), cube.yaw, _OPEN), seconds, overlap=0.25)
        self._stroke(reach((x, y, z + 0.003), cube.yaw, _OPEN), 0.9)
        self._settle()

    def _grasp(self) -> None:
        self._stroke(self._gripping(_FIRM), 0.6)
        self._require(lambda world: world.cube.held, "misgrasp")
        cube = self._stage.world.cube
        self._stroke(reach((*cube.xyz[:2], _CLEAR_M), cube.yaw, _FIRM), 0.9, overlap=0.3)

    def _slip_and_recover(self) -> None:
        stage = self._stage
        cube = stage.world.cube
        x, y = cube.xyz[:2] + (BOWL_XY - cube.xyz[:2]) * self._rng.uniform(0.25, 0.35)
        self._stroke(reach((x, y, _CLEAR_M), cube.yaw + 0.2, _FIRM), 0.9, overlap=0.8)
        stage.move(self._gripping(_LOOSE), 0.45)
        self._require(lambda world: not world.cube.held, "other")
        self.truth.slip_ns = stage.world.cube.lost_ns
        stage.wait(self._rng.uniform(0.2, 0.3))
        self._press("fail")
        stage.wait(0.2)
        self._press("cause:slip")
        self._require(lambda world: not world.cube.velocity.any(), "other")
        self._approach(0.6)
        self._grasp()
        self._press("advance")

    def _place(self) -> None:
        x, y = BOWL_XY + self._rng.uniform(-0.008, 0.008, 2)
        yaw = self._rng.uniform(0.2, 0.7)
        self._stroke(reach((x, y, _CLEAR_M), yaw, _FIRM), 1.4, overlap=0.25)
        self._stroke(reach((x, y, 0.04), yaw, _FIRM), 0.7)
        self._settle()
        self._stroke(self._gripping(0.75), 0.45)
        self._require(lambda world: world.cube.in_bowl, "misgrasp")
        self._stroke(reach((x, y, _CLEAR_M), yaw, 0.75), 0.6, overlap=0.4)
        self._stroke(HOME, 1.0)

    def _gripping(self, angle: float) -> Array:
        return np.append(self._stage.hand.goal[:GRIPPER], angle)

    def _stroke(self, goal: Array, seconds: float, overlap: float = 0) -> None:
        """Return when all but `overlap` of it is done, so that the next one blends in."""
        seconds *= self._rng.uniform(0.92, 1.12)
        self._stage.move(goal, seconds)
        self._stage.wait(seconds * (1 - overlap))

    def _settle(self) -> None:
        goal = self._stage.hand.goal
        self._require(lambda world: np.abs(world.joints - goal)[:GRIPPER].max() < 0.005, "other")

    def _require(self, condition: Callable[[World], object], cause: str) -> None:
        for _ in range(round(_PATIENCE_S / 0.02)):
            if condition(self._stage.world):
                return
            self._stage.wait(0.02)
        raise _Fumbled(cause)

    def _press(self, action: str) -> None:
        presses = self.truth.presses
        self._stage.press(action, lambda at_ns: presses.append(Press(action=action, at_ns=at_ns)))

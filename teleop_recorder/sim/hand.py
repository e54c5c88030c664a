"""The leader arm in a person's hand: overlapping minimum-jerk strokes, known at any instant."""

import numpy as np

from segment_marker.wire import Message
from teleop_recorder.sim.kinematics import HOME, Array

MEMORY_NS = 35 * 10**9
"""How far back a live rig can still say where things were."""

Joints = tuple[float, ...]


class Hand(Message):
    """All that the scripted operator has done to the rig. Each one replaces the last."""

    TOPIC = "sim/hand"

    origin: Joints = tuple(HOME.tolist())
    strokes: tuple[tuple[int, int, Joints], ...] = ()
    """Start and duration in nanoseconds, and the change in each joint."""
    placed: tuple[int, float, float, float] | None = None
    """When the cube was last put on the table, and its x, y and yaw."""
    episode_ns: int | None = None
    """When the newest episode started."""

    @property
    def goal(self) -> Array:
        return np.sum([self.origin, *(change for _, _, change in self.strokes)], axis=0)

    def joints(self, at_ns: int) -> Array:
        if not self.strokes:
            return np.array(self.origin)
        done = np.clip([(at_ns - start) / length for start, length, _ in self.strokes], 0, 1)
        eased = done**3 * (10 - 15 * done + 6 * done**2)
        return eased @ np.array([change for _, _, change in self.strokes]) + self.origin

    def moved(self, goal: Array, start_ns: int, duration_ns: int) -> "Hand":
        stroke = (start_ns, duration_ns, tuple((goal - self.goal).tolist()))
        return self.model_copy(update={"strokes": (*self.strokes, stroke)})

    def forgetting(self, before_ns: int) -> "Hand":
        """The same motion from `before_ns` on, in fewer strokes."""
        over = tuple(each for each in self.strokes if each[0] + each[1] <= before_ns)
        origin = tuple(Hand(origin=self.origin, strokes=over).goal.tolist())
        strokes = tuple(each for each in self.strokes if each not in over)
        return self.model_copy(update={"origin": origin, "strokes": strokes})

"""The present, and recent instants, on the three clocks."""

import time

from rclpy.node import Node

from segment_marker.gestures import Moment


class Clocks:
    def __init__(self, node: Node) -> None:
        self.sim_time = bool(node.get_parameter("use_sim_time").value)
        self._ros = node.get_clock()

    def now(self) -> Moment:
        wall_ns = time.time_ns()
        ros_ns = self._ros.now().nanoseconds if self.sim_time else wall_ns
        return Moment(ros_ns, wall_ns, time.monotonic_ns())

    def at(self, wall_ns: int) -> Moment:
        """A time from the kernel or DDS. One that cannot be right is taken as the present."""
        now = self.now()
        age_ns = now.wall_ns - wall_ns
        if not 0 <= age_ns < 60_000_000_000:
            return now
        # Simulation time has no known rate, so it cannot be counted back.
        return Moment(now.ros_ns if self.sim_time else wall_ns, wall_ns, now.steady_ns - age_ns)

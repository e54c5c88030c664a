"""Press real Joy buttons, and watch the real status."""

import time

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Joy

from tests.support.process import wait_until

BINDINGS = [
    "advance",
    "fail",
    "undo",
    "intervene",
    "cause:slip",
    "abort",
    "engage",
    "stop",
    "discard",
]


def stamp(time_ns):
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


class Pedals:
    def __init__(self, graph, namespace="", clock=time.time_ns):
        self._joy = graph.node.create_publisher(Joy, f"{namespace}/joy", 100)
        self._clock = clock
        self.statuses = graph.collect_json(f"{namespace}/teleop/status")
        self.marks = graph.collect_json(f"{namespace}/teleop/markers")

    @property
    def status(self):
        return self.statuses[-1] if self.statuses else {}

    def wait_for(self, state=None, where=lambda status: True, timeout=40):
        """The status, once it is in `state` and `where` holds."""

        def reached():
            status = self.status
            return status and state in (None, status["state"]) and where(status) and status

        return wait_until(reached, lambda: f"{state}; the status is {self.status}", timeout)

    def press(self, action, expect_mark=True):
        """Tap a button. Gives the stamp of the press, once the mark that it makes is out."""
        wait_until(self._joy.get_subscription_count, "a node to listen to Joy")
        before, press_ns = self._count(), self._clock()
        for down in (action, None):
            message = Joy(buttons=[int(each == down) for each in BINDINGS])
            message.header.stamp = stamp(press_ns if down else self._clock())
            self._joy.publish(message)
            time.sleep(0.06)  # as quick as a foot, and longer than a bounce
        if expect_mark:
            wait_until(lambda: self._count() > before, lambda: f"{action}; {self.status}")
        return press_ns

    def _count(self):
        return sum(mark["by"] == "operator" for mark in self.marks)

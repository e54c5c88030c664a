"""The control loop: wait for input, judge it, send, and say what the arms are doing."""

import gc
import threading
import time

from rclpy.node import Node
from rclpy.parameter import Parameter

from segment_marker.messages import ArmsState
from segment_marker.node.channels import publisher
from teleop_recorder.capture.arms.inbox import Inbox
from teleop_recorder.capture.arms.outlets import Outlet
from teleop_recorder.capture.arms.supervisor import Report, Supervisor
from teleop_recorder.capture.arms.wiring import frame_of, wire
from teleop_recorder.capture.node import rig_parameter, session_parameter, spin

_ENGAGED_WAIT_NS = 10_000_000
_IDLE_WAIT_NS = 40_000_000
_SURVEY_NS = 100_000_000
_REPORT_NS = 200_000_000


class Arms:
    def __init__(self, node: Node) -> None:
        rig = rig_parameter(node)
        if rig.use_sim_time:
            node.set_parameters([Parameter("use_sim_time", value=True)])
        self._node = node
        self._session = session_parameter(node)
        movers, taps = wire(rig)
        self._supervisor = Supervisor(movers, time.monotonic_ns())
        self._inbox = Inbox(node, taps, self._session)
        self._outlets = [
            (name, Outlet(node, arm, part, joints, frame_of(arm, rig)))
            for name, arm in rig.arms.items()
            if arm.driven
            for part, joints in arm.action_layout
        ]
        self._publish = publisher(node, ArmsState)
        self._report: Report | None = None
        self._changed_ns = self._reported_ns = self._surveyed_ns = 0

    def turn(self) -> None:
        supervisor, inbox = self._supervisor, self._inbox
        inbox.wait(_ENGAGED_WAIT_NS if supervisor.engaged else _IDLE_WAIT_NS, supervisor.engaged)
        # Read before the queues are emptied, so that a stall of ours makes nothing look stale.
        now_ns = time.monotonic_ns()
        inbox.deliver()
        for drive, received_ns in inbox.drives():
            if supervisor.is_new(drive):
                self._survey()
            supervisor.obey(drive, received_ns, now_ns)
        now = self._node.get_clock().now()
        for mover, command in supervisor.step(now_ns, now.nanoseconds):
            for name, outlet in self._outlets:
                if name == mover.name and outlet.joints[0] in command:
                    outlet.send(command, now.to_msg())
        self._tell(now_ns, now.nanoseconds)
        if now_ns - self._surveyed_ns >= _SURVEY_NS:
            self._surveyed_ns = now_ns
            inbox.discover()
            self._survey()

    def close(self) -> None:
        self._supervisor.hold("the arms node has stopped")
        self._tell(time.monotonic_ns(), self._node.get_clock().now().nanoseconds)

    def _survey(self) -> None:
        found = [outlet.obstacle(self._supervisor.engaged) for _, outlet in self._outlets]
        self._supervisor.obstacle = next(filter(None, found), None)

    def _tell(self, now_ns: int, stamp_ns: int) -> None:
        report, last = self._supervisor.report(), self._report
        if report == last and now_ns - self._reported_ns < _REPORT_NS:
            return
        changed = last is None or (report.state, report.control) != (last.state, last.control)
        if changed:
            self._changed_ns = stamp_ns
        self._report, self._reported_ns = report, now_ns
        self._publish(
            ArmsState(session=self._session, stamp_ns=self._changed_ns, **report._asdict())
        )
        if changed or (last and report.engagement != last.engagement):
            detail = report.reason or f"in control: {report.control}"
            self._node.get_logger().info(f"{report.state} ({detail})")


def drive_arms(node: Node, stopping: threading.Event) -> None:
    arms = Arms(node)
    # For /clock and parameters. Nothing that moves an arm runs there.
    background = threading.Thread(target=spin, args=(node, stopping))
    background.start()
    # A full collection of all that was imported would pause the loop.
    gc.freeze()
    try:
        while not stopping.is_set():
            arms.turn()
    finally:
        stopping.set()
        arms.close()
        background.join()

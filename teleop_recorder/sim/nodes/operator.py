"""The scripted operator: it moves the leader, presses Joy buttons and reads the prompt."""

import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Joy
from std_msgs.msg import String, UInt8MultiArray

from segment_marker.choices import READ_NS
from segment_marker.errors import TeleopError
from segment_marker.messages import Status
from segment_marker.node.channels import subscribe
from teleop_recorder.capture.node import parameter, run_node
from teleop_recorder.sim.hand import MEMORY_NS, Hand
from teleop_recorder.sim.kinematics import HOME
from teleop_recorder.sim.nodes import common
from teleop_recorder.sim.nodes.common import Tick, header, relative
from teleop_recorder.sim.optics import sim_rig
from teleop_recorder.sim.script import ROLL_S, Attempt, Stage
from teleop_recorder.sim.truth import Truth
from teleop_recorder.sim.world import World

_TAP_NS = 60_000_000
_ANSWER_S = 5.0
_RETRIES = 5
_RUNNING = ("recording", "recovering")


class _Stopped(Exception):
    """The node was told to end."""


class _Interrupted(Exception):
    """The episode ended, or never began, against the operator's will."""


class Live(Stage):
    """The running simulation. With `buttons`, it works the operator node too."""

    def __init__(self, node: Node, stopping: threading.Event, buttons: bool) -> None:
        self._node, self._stopping, self._buttons = node, stopping, buttons
        self._patience_s = parameter(node, "patience", 60.0, "Seconds to wait for the rig.")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._tick = b""
        self._hands = node.create_publisher(String, Hand.TOPIC, common.LATCHED)
        node.create_subscription(UInt8MultiArray, common.TICK_TOPIC, self._on_tick, 1)
        self.status = Status(state="waiting", prompt="", waiting_for=[f"/{Status.TOPIC}"])
        self.episode: str | None = None
        """The one that is being performed."""
        if buttons:
            (pad,) = sim_rig().inputs
            self._numbers = {action: int(number) for number, action in pad.bindings.items()}
            self._joy = node.create_publisher(Joy, relative(pad.topic), 100)
            self._down: int | None = None
            # As joy_node does, so that a listener knows the buttons were up before a press.
            node.create_timer(0.1, self._repeat)
            subscribe(node, Status, lambda status: setattr(self, "status", status))

    @property
    def tick(self) -> Tick:
        if not self._spin_until(lambda: self._tick, self._patience_s):
            raise TeleopError(f"the simulated robot has not started in {self._patience_s:g} s")
        return Tick.unpack(self._tick)

    @property
    def world(self) -> World:
        return self.tick.world

    def now_ns(self) -> int:
        return self._node.get_clock().now().nanoseconds

    def act(self, hand: Hand) -> None:
        self.hand = hand.forgetting(self.now_ns() - MEMORY_NS)
        self._hands.publish(String(data=self.hand.to_json()))

    def wait(self, seconds: float) -> None:
        end_ns = self.now_ns() + seconds * 1e9
        if not self._spin_until(lambda: self._cut_short or self.now_ns() >= end_ns, seconds + 60):
            raise TeleopError("the ROS clock has stopped")
        if self._cut_short:
            raise _Interrupted("; ".join(self.status.alerts) or "it was interrupted")

    def press(self, action: str, log: Callable[[int], None]) -> None:
        if not self._buttons:
            log(self.now_ns())
            return
        self.wait(0)
        before = self._place
        log(self._tap(action))
        if action.startswith("cause:") and before[0] == "recovering":
            return
        if not self._spin_until(lambda: self._place != before, _ANSWER_S):
            raise _Interrupted(f"{action} had no effect")
        over = self.status.state not in _RUNNING
        if over and (self.episode is None or self.status.outcome == "interrupted"):
            raise _Interrupted(self.status.prompt)
        self.episode = None if over else self.status.episode

    def get_ready(self) -> None:
        """Do what the prompt asks until an episode can start."""
        started_s = told_s = time.monotonic()
        while self.status.state != "ready":
            status, now_s = self.status, time.monotonic()
            why = "; ".join(status.waiting_for) or status.prompt
            if now_s - started_s > self._patience_s:
                raise TeleopError(f"no episode could start in {self._patience_s:g} s: {why}")
            if now_s - told_s > 10:
                told_s = now_s
                self._node.get_logger().warning(f"still waiting: {why}")
            if status.state == "awaiting_cause":
                self._tap("cause:slip" if self.world.cube.lost_ns else "cause:other")
            elif status.state in _RUNNING:
                self._tap("stop")
            elif status.arms in ("idle", "holding"):
                self._tap("engage")
            elif status.suggestion:
                # A press that comes before it could have been read is refused.
                self._spin_until(bool, READ_NS / 1e9 + 0.1)
                if self.status.suggestion == status.suggestion:
                    self._tap("advance")
            self._spin_until(lambda: self.status.state == "ready", 1.0)

    @property
    def _place(self) -> tuple[str, str | None, str | None]:
        return self.status.state, self.status.episode, self.status.segment

    @property
    def _cut_short(self) -> bool:
        return self.episode is not None and self.status.state not in _RUNNING

    def _tap(self, action: str) -> int:
        self._down, down_ns = self._numbers[action], self.now_ns()
        self._send(down_ns)
        self._spin_until(lambda: self.now_ns() >= down_ns + _TAP_NS, _ANSWER_S)
        self._down = None
        # Stamped as meant, so that a stall cannot turn the tap into a hold.
        self._send(down_ns + _TAP_NS)
        return down_ns

    def _repeat(self) -> None:
        if self._down is None:
            self._send(self.now_ns())

    def _send(self, stamp_ns: int) -> None:
        buttons = [int(number == self._down) for number in range(len(self._numbers))]
        self._joy.publish(Joy(header=header(stamp_ns), buttons=buttons))

    def _on_tick(self, message: UInt8MultiArray) -> None:
        self._tick = message.data.tobytes()

    def _spin_until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline_s = time.monotonic() + seconds
        while not condition():
            if self._stopping.is_set():
                raise _Stopped
            if time.monotonic() > deadline_s:
                return False
            self._executor.spin_once(timeout_sec=0.02)
        return True


def _episode(stage: Live, attempt: Attempt) -> str | None:
    """Perform it, and say what went wrong if it did."""
    stage.get_ready()
    attempt.set_up()
    stage.get_ready()
    before, problem = stage.status.episode, None
    try:
        attempt.perform(stage.status.staged)
        if attempt.truth.outcome == "failure":
            problem = "the follower did not get the cube into the bowl"
    except _Interrupted as reason:
        problem = str(reason)
    finally:
        stage.episode = None
        attempt.truth.id = stage.status.episode if stage.status.episode != before else None
    stage.wait(ROLL_S)
    if problem:
        stage.move(HOME, 1.5)
        stage.wait(1.6)
    return problem


def _record(node: Node, stage: Live, truth: Truth, episodes: int) -> None:
    for number in range(episodes):
        for tries_left in reversed(range(_RETRIES)):
            attempt = Attempt(stage, truth.seed, number)
            truth.episodes.append(attempt.truth)
            if not (problem := _episode(stage, attempt)):
                break
            if not tries_left:
                raise TeleopError(f"episode {number + 1} failed {_RETRIES} times: {problem}")
            node.get_logger().warning(f"doing episode {number + 1} again: {problem}")
    # The last messages of the post-roll may still be on their way.
    stage.wait(0.5)


def body(node: Node, stopping: threading.Event) -> None:
    episodes = parameter(node, "episodes", 0, "Episodes to record; 0 only moves the leader.")
    truth_file = parameter(node, "truth", "", "Where to write the ground truth, as JSON.")
    seed, faults = common.seed_and_faults(node)
    stage, truth = Live(node, stopping, buttons=episodes > 0), None
    try:
        truth = Truth(seed=seed, epoch_ns=stage.tick.epoch_ns, faults=faults)
        if episodes:
            _record(node, stage, truth, episodes)
            return
        for number in itertools.count():
            attempt = Attempt(stage, seed, number)
            attempt.set_up()
            attempt.perform()
            stage.move(HOME, 1.0)
            stage.wait(ROLL_S)
    except _Stopped:
        pass
    finally:
        if truth and truth_file:
            truth.episodes = [each for each in truth.episodes if each.id]
            truth.write(Path(truth_file))


if __name__ == "__main__":
    run_node("sim_operator", body)

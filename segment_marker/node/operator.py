"""The operator node: the controller wired to topics, services and input devices."""

import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from segment_marker.actions import ACTIONS
from segment_marker.controller import Controller, Output, Setup
from segment_marker.gestures import Moment
from segment_marker.inputs.settings import Input
from segment_marker.marks import Mark, new_episode_id
from segment_marker.messages import (
    ArmsState,
    Drive,
    Guidance,
    Notice,
    RecorderState,
    Request,
    Status,
)
from segment_marker.node.channels import publisher, subscribe, subscribe_timed
from segment_marker.node.clocks import Clocks
from segment_marker.node.loop import Loop
from segment_marker.node.topics import TopicInput
from segment_marker.prompts import Cue

_STALL_NS = 100_000_000
"""After a wake this late, input gets as long again to be read before any timeout counts."""


class OperatorNode:
    """Everything here runs in the thread that calls `run`; others hand work over with `post`."""

    def __init__(
        self,
        node: Node,
        setup: Setup,
        inputs: Sequence[Input],
        cause_services: dict[str, str],
        tell: Callable[[Status | Cue | Guidance], None],
    ) -> None:
        self.clocks = Clocks(node)
        self._loop, self._tell = Loop(node), tell
        self._running = self._changed = True
        kinds: list[Any] = [Status, Mark, Notice, *([Drive] if setup.driven else [])]
        self._publishers = {kind: publisher(node, kind) for kind in kinds}
        self.controller = controller = Controller(
            setup,
            self.clocks.now,
            self._send,
            new_id=lambda: new_episode_id(time.time_ns()),
            new_token=lambda: secrets.token_hex(8),
        )
        if setup.book and setup.needs_recorder:
            subscribe(node, RecorderState, self._noting(controller.hear_recorder), setup.session)
        if setup.driven:
            subscribe(node, ArmsState, self._noting(controller.hear_arms), setup.session)
        if setup.stored_trial:
            subscribe(node, Guidance, self._noting(self._guided), setup.session)
        subscribe_timed(node, Request, self._noting(self._requested), setup.session)
        node.create_subscription(String, "teleop/interject", self._interjected, 100)
        self._topics = [
            TopicInput(node, self._loop, self.clocks, controller, self._note, each, f"input {n}")
            for n, each in enumerate(inputs)
            if each.topics
        ]
        actions = {action: action for action in (*ACTIONS, "release")}
        actions |= {f"cause/{name}": f"cause:{cause}" for name, cause in cause_services.items()}
        for name, action in actions.items():
            node.create_service(Trigger, f"teleop/{name}", partial(self._serve, action))

    def post(self, work: Callable[[], object]) -> None:
        self._loop.post(self._noting(work))

    def interject(self, text: str, at: Moment) -> None:
        if refusal := self.controller.interject(text, at):
            self._send(Cue("refused", f"interjection ignored: {refusal}"))

    def end(self) -> None:
        """From any thread."""
        self.post(lambda: setattr(self, "_running", False))

    def run(self) -> None:
        controller, deadline_ns, calm_ns = self.controller, None, 0
        clockless = self.clocks.sim_time
        try:
            while self._running:
                now_ns = time.monotonic_ns()
                if clockless and self.clocks.now().ros_ns:
                    clockless, self._changed = False, True
                if deadline_ns is not None and now_ns - deadline_ns > _STALL_NS and not calm_ns:
                    calm_ns = now_ns + _STALL_NS
                if self._changed or (deadline_ns is not None and now_ns >= deadline_ns):
                    calm_ns = calm_ns if now_ns < calm_ns else 0
                    for topic in () if calm_ns else self._topics:
                        topic.tick(now_ns)
                    controller.settle(expire=not calm_ns)
                    self._changed = False
                    due = [each.deadline_ns for each in self._topics] + [controller.deadline_ns]
                    deadline_ns = calm_ns or min(filter(None, due), default=None)
                self._loop.once(deadline_ns)
        finally:
            controller.close()

    def _note(self) -> None:
        self._changed = True

    def _noting(self, function: Callable[..., object]) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            function(*arguments)
            self._changed = True

        return call

    def _send(self, output: Output) -> None:
        if isinstance(output, Cue):
            session = self.controller.setup.session
            self._publishers[Notice](Notice(session=session, sound=output.sound, text=output.text))
        else:
            self._publishers[type(output)](output)
        if isinstance(output, Status | Cue):
            self._tell(output)

    def _guided(self, guidance: Guidance) -> None:
        self.controller.hear_steward(guidance)
        self._tell(guidance)

    def _requested(self, request: Request, received_ns: int) -> None:
        self.controller.request(request, self.clocks.at(received_ns))

    def _interjected(self, message: String) -> None:
        self.interject(message.data, self.clocks.now())
        self._note()

    def _serve(self, action: str, _: Trigger.Request, response: Trigger.Response) -> Any:
        refusal = self.controller.act(action, self.clocks.now())
        self.controller.settle(expire=False)
        self._note()
        response.success, response.message = (
            refusal is None,
            refusal or self.controller.machine.state,
        )
        return response

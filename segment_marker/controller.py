"""The operator node's whole logic: the button table joined to the other nodes.

Pure: events and their times go in, and messages and cues for sounds come out through `send`.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from segment_marker.choices import Book, Choice, Chooser
from segment_marker.gestures import Gesture, Moment, Recogniser
from segment_marker.machine import GUARD_NS, Machine
from segment_marker.marks import Mark
from segment_marker.messages import (
    ArmsState,
    Drive,
    Guidance,
    RecorderState,
    Request,
    State,
    Status,
)
from segment_marker.peers import ArmsLink, RecorderLink, StewardLink
from segment_marker.planner import Planner
from segment_marker.prompts import Cue, cue_of, describe
from segment_marker.requests import pressed_at, refusal_of
from segment_marker.script import Script
from segment_marker.settings import clean_text
from segment_marker.teller import Teller
from segment_marker.timeline import build_timeline

MAX_INTERJECTIONS = 1000
"""Each mark makes the next press slower, so a flood of them could delay a stop."""

Output = Mark | Drive | Status | Cue
_Button = tuple[str, str]
_LATCH: _Button = ("", "latched")
"""Stands for `intervene` from a key or a service, which cannot be held."""
_NO_CAMPAIGN = "no campaign is being recorded"


@dataclass(frozen=True)
class Setup:
    book: Book | None
    """None when nothing is recorded, and only the arms are driven."""
    choice: Choice | None = None
    stored_trial: Callable[[str], Guidance | None] | None = None
    """Given when there is a steward."""
    forgetful: bool = False
    """`book` keeps nothing through a restart."""
    driven: bool = False
    needs_recorder: bool = True
    session: str = ""
    sim_time: bool = False


class Controller:
    """After any call, `settle` sends what changed. It is also due at `deadline_ns`."""

    def __init__(
        self,
        setup: Setup,
        now: Callable[[], Moment],
        send: Callable[[Output], None],
        new_id: Callable[[], str],
        new_token: Callable[[], str],
    ) -> None:
        self.setup = setup
        self.machine = Machine(Script("", "", ()), new_id)
        self.planner: Planner | None = None
        if setup.book and setup.choice:
            chooser = Chooser(setup.book, setup.choice, now().steady_ns)
            steward = setup.stored_trial and StewardLink(setup.stored_trial, now().steady_ns)
            self.machine = Machine(chooser.script, new_id)
            self.planner = Planner(self.machine, chooser, steward, send)
        self.buttons = Recogniser(self._situation, self._gesture, self._has_choice)
        self.recorder = RecorderLink()
        self.arms = ArmsLink(new_token)
        self.resumed = False
        """Marks from before this node started were taken over."""
        self._now, self._send = now, send
        self._alerts: dict[str, str] = {}
        self._interveners: set[_Button] = set()
        self._has_marked = False
        self._started_ns = 0
        self._ended: Moment | None = None
        self._teller = Teller(send, setup.session)

    @property
    def status(self) -> Status | None:
        return self._teller.status

    @property
    def deadline_ns(self) -> int | None:
        drive_ns = self.arms.drive_due_ns if self.setup.driven else None
        parts = (self.buttons, self.recorder, self.arms, self._teller)
        deadlines = (drive_ns, *(part.deadline_ns for part in parts))
        return min((each for each in deadlines if each is not None), default=None)

    def act(self, action: str, at: Moment, button: _Button = _LATCH) -> str | None:
        """Do `action`, pressed `at`. If that did nothing, say why."""
        if action == "stop":
            return self._stop(at)
        if action == "toggle":
            action, button = "release" if _LATCH in self._interveners else "intervene", _LATCH
        if action in ("intervene", "release"):
            return self._intervene(action == "intervene", button, at)
        if self._in_guard(at):
            return "the episode has only just ended"
        if action == "engage":
            return self._engage(at)
        return self._press(action, at)

    def request(self, request: Request, received: Moment) -> None:
        """Obey a screen, or say why not."""
        action, at = request.action, pressed_at(request, received, self.setup.sim_time)
        if action == "stop":
            self._refuse(action, self._stop(at))
        if (request.task, request.operator, request.conditions) != (None, None, None):
            now_ns = self._now().steady_ns
            refusal = self.planner.amend(request, now_ns) if self.planner else _NO_CAMPAIGN
            self._refuse("change", refusal)
            action = None if refusal else action
        if action and action != "stop":
            refusal = refusal_of(request, self.machine, self.setup.driven)
            ended_ns = self._ended.steady_ns - GUARD_NS if self._ended else 0
            if at.steady_ns < max(self._started_ns, ended_ns):
                refusal = refusal or "the episode changed during the press"
            self._refuse(action[:80], refusal or self.act(action, at))

    def hear_steward(self, guidance: Guidance) -> None:
        if self.planner:
            self.planner.hear(guidance, self._now().steady_ns)

    def interject(self, text: str, at: Moment) -> str | None:
        if self.machine.timeline.running and at.steady_ns < self._started_ns:
            return "it was begun before this episode"
        if len(self.machine.timeline.interjections) >= MAX_INTERJECTIONS:
            return f"the episode has reached the limit of {MAX_INTERJECTIONS}"
        try:
            marks = self.machine.interject(clean_text(text), at.ros_ns)
        except ValueError as error:
            return f"an interjection {error}"
        self._publish(marks, at)
        return None if marks else "no episode is running"

    def alert(self, source: str, text: str | None) -> None:
        """Show what is wrong with an input until it is set to None."""
        if text:
            self._alerts[source] = text
        else:
            self._alerts.pop(source, None)

    def hear_recorder(self, state: RecorderState) -> None:
        now, before = self._now(), self.recorder.state
        self.recorder.hear(state, now.steady_ns)
        if state is before:
            return
        stored = [mark for mark in state.marks if mark.by == "operator"]
        # Until we add to them, the stored marks may still grow by the last node's last ones.
        adopt = bool(stored) and not self._has_marked and len(stored) != len(self.machine.marks)
        if adopt:
            self.machine.resume(stored)
            self.resumed = True
        for mark in state.marks:
            if mark.kind == "cut" and mark.episode == self.machine.episode:
                cut = Moment(mark.stamp_ns, mark.log_ns, now.steady_ns)
                self._interrupt(mark.text or "recording was cut short", cut)
        if before and before.instance != state.instance:
            self._interrupt("the recorder restarted", now)
            # It may have ended well here, in the seconds before the death was noticed.
            its = build_timeline(m for m in before.marks if m.episode == self.machine.episode)
            if self._has_marked and its.end_ns is None:
                self.alert("recorder", "The last episode was cut short, as the recorder died")
        if adopt and self.machine.timeline.running:
            self._take_over(now)
        elif adopt and self.setup.forgetful and self._differs():
            self.alert("recorder", "The last episode had another task, operator or conditions")

    def hear_arms(self, state: ArmsState) -> None:
        now, engaged = self._now(), self.arms.engagement
        self.arms.hear(state, now.steady_ns)
        if engaged and not self.arms.engagement:
            since_ns = now.ros_ns - state.stamp_ns if state.engagement == engaged else 0
            since_ns = since_ns if 0 < since_ns < 1_000_000_000 else 0
            self._arms_held(Moment(now.ros_ns - since_ns, now.wall_ns - since_ns, now.steady_ns))

    def settle(self, expire: bool = True) -> None:
        """`expire` is false while news may be waiting to be read, as after a stall."""
        now = self._now()
        if expire:
            engaged = self.arms.engagement
            self.recorder.tick(now.steady_ns)
            self.arms.tick(now.steady_ns)
            if self.planner and self.planner.steward:
                self.planner.steward.tick(now.steady_ns)
            if engaged and not self.arms.engagement:
                self._arms_held(now)
            if self.recorder.dead:
                self._interrupt("the recorder stopped answering", now)
            self.buttons.tick(now.steady_ns)
        self._send_drive(now)
        if self.planner:
            self.planner.review(now.steady_ns)
        self._send_status(now)

    def close(self) -> None:
        """Stop the arms. A running episode is left to the recorder, or to the next node."""
        self.arms.stop(self._now().steady_ns)
        self._interveners.clear()
        self._send_drive(self._now())
        self._emit(Status(state="waiting", prompt="Stopped", waiting_for=["the operator node"]))

    def _situation(self) -> tuple[State, Hashable]:
        return self.machine.state, (self.machine.episode, self.machine.timeline.running)

    def _has_choice(self) -> bool:
        # A single pedal's hold must stay `engage` for as long as the arms need it.
        engaged = self.arms.engagement or not self.setup.driven
        return self.machine.can_skip or bool(self.planner and self.planner.offer and engaged)

    def _refuse(self, action: str, refusal: str | None) -> None:
        if refusal:
            self._send(Cue("refused", f"{action} ignored: {refusal}"))

    def _gesture(self, gesture: Gesture) -> None:
        action = gesture.action
        if action == "thwarted" and self.arms.state and self.arms.state.control == "policy":
            # Somebody wants the arm away from the policy.
            self._stop(gesture.at)
        if action in ("doubted", "thwarted"):
            self._send(Cue("refused", "That button was down from the start; press it again"))
            return
        if gesture.held:
            self._send(Cue("hold"))
        if action == "dropped" and self.arms.engagement and gesture.button in self._interveners:
            # Nobody let go, so a policy must not get the arm back.
            self._stop(gesture.at)
        if action in ("tone", "dropped"):
            return
        # What was meant for one episode must not land on the next, or on the time after it.
        meant: tuple[Hashable, ...] = (self._situation()[1],)
        if action == "discard":
            meant += ((self.machine.episode, True),)
        if gesture.context in meant or action in ("stop", "release"):
            refusal = self.act(action, gesture.at, gesture.button)
        else:
            refusal = "the episode changed during the press"
        if action != "release":
            self._refuse(action, refusal)

    def _in_guard(self, at: Moment) -> bool:
        # On the wall clock, because simulation time may stand still.
        return self._ended is not None and abs(at.wall_ns - self._ended.wall_ns) < GUARD_NS

    def _press(self, action: str, at: Moment) -> str | None:
        if not (planner := self.planner):
            return _NO_CAMPAIGN
        if planner.takes(action, at.steady_ns):
            return planner.press(action, at.steady_ns, self._now().steady_ns)
        machine, waiting_for = self.machine, self._waiting_for(at)
        if action == "undo" and machine.timeline.intervening and machine.undoes_intervention:
            if self.setup.driven:
                return "end the intervention first"
            self._interveners.discard(_LATCH)
        machine.can_start = not waiting_for
        state, shown = machine.state, machine.revision
        marks = machine.press(action, at.ros_ns, guard=not self.setup.sim_time)
        starts = bool(marks) and marks[0].kind == "start"
        if starts:
            self.alert("recorder", None)
            self._started_ns = at.steady_ns
            marks += machine.press("intervene", at.ros_ns) if self._interveners else []
        self._publish(marks, at)
        if starts:
            planner.started()
        if marks:
            return None
        if machine.revision != shown or (action, state) == ("fail", "awaiting_cause"):
            self._send(Cue("pick"))
            return None
        if action == "skip" and state == "recording":
            return "the next segment is not optional"
        if action == "advance" and state == "waiting":
            return f"waiting for {'; '.join(waiting_for)}"
        if action == "advance" and state == "awaiting_cause":
            return "choose a cause first"
        return f"nothing to do while {state.replace('_', ' ')}"

    def _engage(self, at: Moment) -> str | None:
        if not self.setup.driven:
            return "this rig has no driven arm"
        if self.arms.engagement:
            return "already engaged"
        if self.buttons.is_down("stop"):
            return "stop is held down"
        if refusal := self.arms.engage(at.steady_ns, self._now().steady_ns):
            return refusal
        self._send(Cue("engage", "engage"))
        return None

    def _stop(self, at: Moment) -> str | None:
        now = self._now()
        active = self.arms.engagement or self.machine.timeline.running
        self.arms.stop(now.steady_ns)
        self._interveners.discard(_LATCH)
        self._send_drive(now)
        self._interrupt("stop", at)
        if not active and not self.setup.driven:
            return "nothing is running"
        self._send(Cue("stop", "stop"))
        return None

    def _intervene(self, begin: bool, button: _Button, at: Moment) -> str | None:
        if begin == (button in self._interveners):
            return "already intervening" if begin else "not intervening"
        if begin and not self.setup.driven and not self.machine.timeline.running:
            if button != _LATCH:
                self._interveners.add(button)
            return "no episode is running"
        self._interveners ^= {button}
        if begin:
            self._publish(self.machine.press("intervene", at.ros_ns), at)
        elif not self._interveners:
            self._publish(self.machine.end_intervention(at.ros_ns), at)
        return None

    def _differs(self) -> bool:
        """The newest episode was started under other settings than ours."""
        start, script = self.machine.marks[0], self.machine.script
        was = start.task, start.conditions, start.operator, start.protocol
        ours = script.task, dict(script.conditions), self.machine.operator, script.protocol
        return any(then not in (None, since) for then, since in zip(was, ours, strict=True))

    def _take_over(self, now: Moment) -> None:
        if self.setup.driven and not self.arms.engagement:
            self._interrupt("the operator node restarted, which stopped the arms", now)
        elif self._differs():
            self._interrupt("the operator node restarted with other settings", now)
        elif not self._interveners:
            self._publish(self.machine.end_intervention(now.ros_ns), now)

    def _arms_held(self, at: Moment) -> None:
        self.arms.stop(at.steady_ns)
        self._interveners.discard(_LATCH)
        self._interrupt(f"arms held: {self.arms.trouble}", at)

    def _interrupt(self, reason: str, at: Moment) -> None:
        self._publish(self.machine.interrupt(reason, at.ros_ns), at)

    def _publish(self, marks: list[Mark], at: Moment) -> None:
        for mark in marks:
            self._has_marked = True
            self._emit(mark, wall_ns=at.wall_ns if self.setup.sim_time else None)
            if mark.kind in ("end", "discard") and mark.stamp_ns == self.machine.timeline.end_ns:
                self._ended = at
                if not self.setup.driven:
                    self._interveners.discard(_LATCH)
        if marks:
            self._send(cue_of(marks[-1]))

    def _emit(self, message: Mark | Drive | Status, **fields: Any) -> None:
        self._send(message.model_copy(update={"session": self.setup.session, **fields}))

    def _waiting_for(self, now: Moment) -> list[str]:
        setup, reasons = self.setup, []
        if setup.sim_time and now.ros_ns == 0:
            reasons.append("simulation time on /clock")
        if self.planner:
            reasons += self.recorder.waiting_for if setup.needs_recorder else []
            reasons += self.planner.waiting_for
        return reasons + (self.arms.waiting_for if setup.driven else [])

    def _send_drive(self, now: Moment) -> None:
        if self.setup.driven and (drive := self.arms.drive(bool(self._interveners), now.steady_ns)):
            self._emit(drive)

    def _send_status(self, now: Moment) -> None:
        machine, recorder, arms, planner = self.machine, self.recorder, self.arms, self.planner
        waiting_for, offer = self._waiting_for(now), planner.offer if planner else None
        if offer and not machine.script.missing:
            waiting_for.append("you to confirm or decline the suggestion")
        machine.can_start = not waiting_for and planner is not None
        held = [f"The arms are holding: {arms.trouble}"] if arms.trouble else []
        checking = planner.alerts if planner else []
        minutes = recorder.state.disk_minutes if recorder.state else None
        facts: dict[str, Any] = {
            "waiting_for": waiting_for,
            "alerts": [*held, *recorder.alerts, *self._alerts.values(), *checking],
            "arms": (arms.state.state if arms.state else "silent") if self.setup.driven else None,
            "disk_minutes": None if minutes is None else minutes // 1,
            "intervening": bool(self._interveners),
            "suggestion": offer,
        }
        choice = planner.chooser.choice if planner else None
        shown = facts, choice, machine.revision
        self._teller.tell(
            shown, lambda: describe(machine, choice, self._has_choice(), facts), now.steady_ns
        )

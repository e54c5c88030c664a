"""Between episodes: the operator's choices and the steward's advice, joined to the machine.

Pure. Times are on the steady clock. A method that gives text has refused, and says why.
"""

from collections.abc import Callable

from segment_marker.choices import Choice, Chooser
from segment_marker.machine import Machine
from segment_marker.messages import Guidance, Request, Suggestion
from segment_marker.peers import StewardLink
from segment_marker.prompts import Cue, cue_of_choice, cue_of_verdict


class Planner:
    def __init__(
        self,
        machine: Machine,
        chooser: Chooser,
        steward: StewardLink | None,
        send: Callable[[Cue], None],
    ) -> None:
        self.chooser, self.steward = chooser, steward
        self._machine, self._send = machine, send
        self._trouble: str | None = None
        self._load()

    @property
    def offer(self) -> Suggestion | None:
        return self.chooser.offer if self._machine.between else None

    @property
    def waiting_for(self) -> list[str]:
        """What prevents a start, whether or not there is an offer."""
        script = self.chooser.script
        reasons = self.steward.waiting_for(script.task) if self.steward else []
        missing = ", ".join(f"{{{key}}}" for key in script.missing)
        return [*reasons, f"a value for {missing}"] if missing else reasons

    @property
    def alerts(self) -> list[str]:
        return [*filter(None, [self._trouble]), *(self.steward.alerts if self.steward else [])]

    def hear(self, guidance: Guidance, now_ns: int) -> None:
        if self.steward:
            before = self.steward.verdict
            self.steward.hear(guidance, now_ns)
            if guidance.verdict and guidance.verdict != before:
                self._send(cue_of_verdict(guidance.verdict))

    def takes(self, action: str, press_ns: int) -> bool:
        """Whether a press is about what is chosen, and not for the machine."""
        chooser = self.chooser
        if not self._machine.between or action not in ("advance", "fail"):
            return False
        if action == "fail":
            return bool(self.offer or chooser.choice.staged)
        asked = self.offer is not None and not chooser.came_before_offer(press_ns)
        return asked or chooser.changed_since(press_ns)

    def press(self, action: str, press_ns: int, now_ns: int) -> str | None:
        before = self.chooser.choice
        if self.offer:
            refusal = self.chooser.answer(action == "advance", press_ns, now_ns)
        elif self.chooser.changed_since(press_ns):
            refusal = "the task or conditions changed during the press"
        else:
            refusal = self.chooser.unstage(now_ns)
        self._chosen(before, now_ns)
        return refusal

    def amend(self, request: Request, now_ns: int) -> str | None:
        if not self._machine.between:
            running = self._machine.timeline.running
            return "finish the episode first" if running else "name the cause first"
        before = self.chooser.choice
        refusal = self.chooser.amend(request, now_ns)
        self._chosen(before, now_ns)
        return refusal

    def started(self) -> None:
        self.chooser.started()
        self._load()

    def review(self, now_ns: int) -> None:
        """Make any offer that is due."""
        machine, steward, suggestion = self._machine, self.steward, None
        if steward and machine.marks:
            steward.note(machine.marks[0], machine.timeline.outcome)
        if steward and machine.between:
            failed = machine.timeline.failures or machine.timeline.staged
            suggestion = steward.suggestion(
                machine.script.task, machine.episode if failed else None
            )
        self._trouble = self.chooser.review(machine.between, suggestion, now_ns)

    def _chosen(self, before: Choice, now_ns: int) -> None:
        if self.chooser.choice != before:
            self._send(cue_of_choice(before, self.chooser.choice))
            self._load()
            self.review(now_ns)

    def _load(self) -> None:
        machine, choice = self._machine, self.chooser.choice
        machine.script, machine.operator = self.chooser.script, choice.operator
        machine.staged = choice.staged is not None

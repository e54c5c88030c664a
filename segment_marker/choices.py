"""What the next episode will be, and what the operator is asked to change first.

Pure. Times are on the steady clock.
"""

from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict

from segment_marker.errors import TeleopError
from segment_marker.messages import Request, Suggestion
from segment_marker.script import Script

READ_NS = 1_000_000_000
"""A press this soon after an offer appeared was meant for what was there before."""
DECLINED_EPISODES = 5
_STAGED = ""
"""Stands for a staged failure among the names of conditions."""


class Choice(BaseModel):
    """All that a restarted node must know, beyond the marks."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    task: str
    operator: str | None = None
    conditions: dict[str, str] = {}
    staged: Suggestion | None = None
    """The failure that the operator has agreed to stage."""
    offer: Suggestion | None = None
    """Never replaced or withdrawn unasked, since the operator may be setting it up."""
    resting: dict[str, int] = {}
    """For how many episodes no change to a condition is offered."""


class Book(Protocol):
    """The campaign. Each method may raise TeleopError."""

    def script(self, choice: Choice) -> Script: ...

    def spelled(self, request: Request) -> dict[str, Any]:
        """The request's `task`, `operator` and `conditions` as the campaign spells them."""

    def remember(self, choice: Choice) -> None: ...


class Chooser:
    """A method that gives text has refused, and says why."""

    def __init__(self, book: Book, choice: Choice, now_ns: int) -> None:
        self.choice, self.script = choice, book.script(choice)
        self._book = book
        self._changed_ns = self._offered_ns = self._readable_ns = now_ns if choice.offer else 0
        self._visible = False

    @property
    def offer(self) -> Suggestion | None:
        return self.choice.offer if self._visible else None

    @property
    def picking(self) -> str | None:
        """The unfilled placeholder that the offer is a value for."""
        keys = self.offer.conditions if self.offer else ()
        return next((key for key in keys if key in self.script.missing), None)

    def review(self, between: bool, suggestion: Suggestion | None, now_ns: int) -> str | None:
        """Make an offer, if there is room and reason for one."""
        refusal = None
        if between and not self.choice.offer and (offer := self._next_offer(suggestion)):
            self._visible, refusal = False, self._keep(offer=offer)
        visible = between and self.choice.offer is not None
        if visible and not self._visible:
            self._offered_ns, self._readable_ns = now_ns, now_ns + READ_NS
        self._visible = visible
        return refusal

    def came_before_offer(self, press_ns: int) -> bool:
        """The foot came down while the confirmed conditions were on show, with no question."""
        return self._changed_ns <= press_ns < self._offered_ns and not self.script.missing

    def changed_since(self, press_ns: int) -> bool:
        return press_ns < self._changed_ns

    def answer(self, agreed: bool, press_ns: int, now_ns: int) -> str | None:
        choice, offer, key = self.choice, self.offer or Suggestion(), self.picking
        if press_ns < self._readable_ns or self.changed_since(press_ns):
            return "the question has only just appeared; read it, then press again"
        if key and not agreed:
            values = self.script.missing[key]
            value = values[(values.index(offer.conditions[key]) + 1) % len(values)]
            return self._change(now_ns, offer=Suggestion(conditions={key: value}))
        keys = offer.conditions or [_STAGED]
        resting = choice.resting | dict.fromkeys(keys, 1 if agreed else DECLINED_EPISODES)
        changes: dict[str, Any] = {"offer": None, "resting": resting}
        if agreed and offer.staged:
            changes["staged"] = offer
        elif agreed:
            changes["conditions"] = choice.conditions | offer.conditions
        return self._change(now_ns, **changes)

    def unstage(self, now_ns: int) -> str | None:
        resting = self.choice.resting | {_STAGED: DECLINED_EPISODES}
        return self._change(now_ns, staged=None, resting=resting)

    def amend(self, request: Request, now_ns: int) -> str | None:
        """All of the request's changes, or none."""
        choice = self.choice
        try:
            changes = self._book.spelled(request)
        except TeleopError as error:
            return str(error)
        if changes.get("task", choice.task) != choice.task:
            changes |= {"offer": None, "staged": None, "resting": {}}
        if changes.get("operator", choice.operator) != choice.operator:
            changes["staged"] = None
        if "conditions" in changes:
            given = changes["conditions"]
            changes["conditions"] = {k: v for k, v in (choice.conditions | given).items() if v}
            # The operator has just said how the scene is, which answers any offer about it.
            changes["offer"] = None
            changes["resting"] = dict.fromkeys(given, 1) | changes.get("resting", choice.resting)
        return self._change(now_ns, **changes)

    def started(self) -> None:
        """An episode has begun, so this holds whether or not it can be remembered."""
        resting = {key: left - 1 for key, left in self.choice.resting.items() if left > 1}
        after = self.choice.model_copy(update={"staged": None, "offer": None, "resting": resting})
        self._keep(**dict(after))
        self.choice, self._visible = after, False

    def _next_offer(self, suggestion: Suggestion | None) -> Suggestion | None:
        """One question at a time: a placeholder, then other conditions, then a staged failure."""
        choice, wanted = self.choice, suggestion or Suggestion()
        for key, values in self.script.missing.items():
            value = wanted.conditions.get(key)
            return Suggestion(conditions={key: value if value in values else values[0]})
        change = {k: v for k, v in wanted.conditions.items() if choice.conditions.get(k) != v}
        if change.keys() & choice.resting.keys():
            # Part of a change leads to another cell, but an unstated condition still needs a value.
            known = choice.conditions.keys() | choice.resting.keys()
            change = {key: value for key, value in change.items() if key not in known}
        if change:
            try:
                return Suggestion(**self._book.spelled(Request(conditions=change)))
            except TeleopError:
                # It was made from another version of the campaign.
                return None
        if wanted.staged and not choice.staged and _STAGED not in choice.resting:
            return Suggestion(staged=True, cause=wanted.cause)
        return None

    def _change(self, now_ns: int, **changes: Any) -> str | None:
        before = self.choice
        refusal = self._keep(**changes)
        if self.choice != before:
            self._changed_ns = now_ns
            self._visible &= self.choice.offer is not None
        return refusal

    def _keep(self, **changes: Any) -> str | None:
        """Nothing changes unless a restarted node would know of it."""
        choice = self.choice.model_copy(update=changes)
        if choice != self.choice:
            try:
                script = self._book.script(choice)
                self._book.remember(choice)
            except TeleopError as error:
                return str(error)
            self.choice, self.script = choice, script
        return None

"""What the operator is told: the status for screens, and a cue for each sound and log line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from segment_marker.actions import meaning
from segment_marker.choices import Choice
from segment_marker.machine import Machine
from segment_marker.marks import Mark
from segment_marker.messages import Status, Suggestion, Verdict


@dataclass(frozen=True)
class Cue:
    sound: str
    text: str = ""


_SOUND_OF_MARK = {
    "start": "start",
    "segment": "segment",
    "failure": "failure",
    "recovered": "recovered",
    "intervention_start": "take_over",
    "intervention_end": "hand_back",
    "retract": "undo",
    "restore": "undo",
    "withdraw": "undo",
    "discard": "discard",
}


def cue_of(mark: Mark) -> Cue:
    details = (mark.segment, mark.outcome, mark.cause, mark.text)
    text = ": ".join([mark.kind.replace("_", " "), *filter(None, details)])
    if mark.kind == "end":
        return Cue("done" if mark.outcome in ("success", "recovered") else "ended", text)
    return Cue(_SOUND_OF_MARK.get(mark.kind, "noted"), text)


def cue_of_verdict(verdict: Verdict) -> Cue:
    text = "; ".join([f"episode {verdict.episode}: {verdict.verdict}", *verdict.findings])
    return Cue("rejected" if verdict.verdict == "fail" else "checked", text)


def cue_of_choice(before: Choice, after: Choice) -> Cue:
    changes = {key: getattr(after, key) for key in ("task", "operator")}
    changes = {key: value for key, value in changes.items() if value != getattr(before, key)}
    for key in {**before.conditions, **after.conditions}:
        if after.conditions.get(key) != before.conditions.get(key):
            changes[key] = after.conditions.get(key, "not stated")
    if changes:
        return Cue("noted", f"confirmed: {listed(changes)}")
    if after.staged and not before.staged:
        return Cue("noted", "confirmed: a staged failure")
    if (before.staged and not after.staged) or (before.offer and not after.offer):
        return Cue("undo", "declined")
    return Cue("pick")


def listed(conditions: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in conditions.items())


def describe(
    machine: Machine, choice: Choice | None, has_choice: bool, facts: dict[str, Any]
) -> Status:
    """`facts` are the fields of the status that the machine does not know."""
    timeline, script = machine.timeline, machine.script
    segment = timeline.segments[-1] if timeline.running else None
    offer, staged = facts["suggestion"], choice.staged if choice else None
    following = [*machine.ahead, None][0] if segment else next(iter(script.steps), None)
    return Status(
        state=machine.state,
        prompt=_question(offer, machine)
        if offer
        else _prompt(machine, staged, facts["waiting_for"]),
        episode=machine.episode,
        segment=segment.name if segment else None,
        outcome="withdrawn"
        if timeline.held_for_review and not timeline.discarded
        else timeline.outcome,
        task=script.task or None,
        step=(machine.position + 1, len(script.steps)) if segment else None,
        causes=list(machine.causes) if script.steps else [],
        shown_cause=machine.shown_cause,
        buttons=_buttons(machine, offer, has_choice, driven=facts["arms"] is not None),
        operator=machine.operator,
        instruction=script.instruction or None,
        next_instruction=following.instruction if following else None,
        briefing=script.briefing,
        conditions=dict(script.conditions),
        staged=timeline.staged if segment else staged is not None,
        **facts,
    )


def _staging(staged: Suggestion) -> str:
    return f"Fail on purpose{f' ({staged.cause})' if staged.cause else ''}, then recover"


def _picking(offer: Suggestion, machine: Machine) -> bool:
    return bool(offer.conditions.keys() & machine.script.missing.keys())


def _question(offer: Suggestion, machine: Machine) -> str:
    if offer.staged:
        return f"{_staging(offer)}, in the next episode?"
    if _picking(offer, machine):
        return f"Is this how it is set up: {listed(offer.conditions)}?"
    return f"Set up, then confirm: {listed(offer.conditions)}"


def _prompt(machine: Machine, staged: Suggestion | None, waiting_for: list[str]) -> str:
    timeline = machine.timeline
    match machine.state:
        case "recording":
            return timeline.segments[-1].instruction
        case "recovering":
            return f"Recover, then go on: {timeline.segments[-1].instruction}"
        case "awaiting_cause":
            failure = timeline.unexplained[0]
            number = timeline.failures.index(failure) + 1
            which = f"failure {number}" if len(timeline.failures) > 1 else "the failure"
            begun = [each for each in timeline.segments if each.start_ns <= failure.at_ns]
            where = f" in {begun[-1].name}" if begun else ""
            return f"What caused {which}{where}? {machine.shown_cause or ''}".rstrip()
        case "ready" if staged:
            return f"{machine.script.instruction.rstrip('.')}. {_staging(staged)}"
        case "ready":
            return machine.script.instruction
    return f"Waiting for {'; '.join(waiting_for)}" if waiting_for else "Nothing is being recorded"


def _ways_on(machine: Machine) -> dict[str, str]:
    """What `advance` and `skip` do at the end of a segment."""
    first, *rest = machine.ahead
    if first is None or not rest:
        return {"advance": "next segment" if first else "finish"}
    if len(rest) > 1:
        return {"advance": first.name, "skip": f"skip {first.name}"}
    return {"advance": first.name, "skip": f"on to {rest[0].name}" if rest[0] else "finish"}


def _buttons(
    machine: Machine, offer: Suggestion | None, has_choice: bool, driven: bool
) -> dict[str, tuple[str, str]]:
    """What a tap and a hold do now, for the pedals' bindings. Empty where they do nothing."""
    timeline, state = machine.timeline, machine.state
    does = {"engage": "engage", "stop": "stop"} if driven else {}
    if machine.episode and not timeline.discarded:
        does["discard"] = "discard" if state != "ready" and state != "waiting" else "discard last"
    if timeline.running:
        does |= {"advance": "recovered"} if timeline.recovering else _ways_on(machine)
        undo = "undo skip" if machine.passed else "undo mark"
        does |= {"fail": "failure", "abort": "give up", "undo": undo}
    elif state == "awaiting_cause":
        advance = "confirm" if machine.shown_cause else ""
        does |= {"advance": advance, "fail": "next cause", "undo": "undo answer"}
    else:
        does["advance"] = "start" if state == "ready" else ""
        if offer:
            other = "next value" if _picking(offer, machine) else "decline"
            does |= {"advance": "confirm", "fail": other}
        elif machine.staged:
            does["fail"] = "do not stage"
        if timeline.discarded:
            does["undo"] = "restore last"
        elif machine.episode and not timeline.held_for_review:
            does["undo"] = "withdraw last"
    meanings = {b: meaning(b, state, has_choice) for b in ("advance", "fail", "undo", "solo")}
    return {b: (does.get(tap, ""), does.get(hold or "", "")) for b, (tap, hold) in meanings.items()}

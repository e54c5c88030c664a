"""What the operator is told: the status for screens, and a cue for each sound and log line."""

from dataclasses import dataclass
from typing import Any

from segment_marker.actions import meaning
from segment_marker.machine import Machine
from segment_marker.marks import Mark
from segment_marker.messages import Status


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


def describe(machine: Machine, facts: dict[str, Any]) -> Status:
    """`facts` are the fields of the status that the machine does not know."""
    timeline, script = machine.timeline, machine.script
    segment = timeline.segments[-1] if timeline.running else None
    return Status(
        state=machine.state,
        prompt=_prompt(machine, facts["waiting_for"]),
        episode=machine.episode,
        segment=segment.name if segment else None,
        outcome="withdrawn"
        if timeline.held_for_review and not timeline.discarded
        else timeline.outcome,
        task=script.task or None,
        step=(len(timeline.segments), len(script.steps)) if segment else None,
        causes=list(machine.causes) if script.steps else [],
        shown_cause=machine.shown_cause,
        buttons=_buttons(machine, driven=facts["arms"] is not None),
        **facts,
    )


def _prompt(machine: Machine, waiting_for: list[str]) -> str:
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
        case "ready":
            return machine.script.instruction
    return f"Waiting for {'; '.join(waiting_for)}" if waiting_for else "Nothing is being recorded"


def _buttons(machine: Machine, driven: bool) -> dict[str, tuple[str, str]]:
    """What a tap and a hold do now, for the pedals' bindings. Empty where they do nothing."""
    timeline, state = machine.timeline, machine.state
    does = {"engage": "engage", "stop": "stop"} if driven else {}
    if machine.episode and not timeline.discarded:
        does["discard"] = "discard" if state != "ready" and state != "waiting" else "discard last"
    if timeline.running:
        last = len(timeline.segments) >= len(machine.script.steps)
        advance = "recovered" if timeline.recovering else "finish" if last else "next segment"
        does |= {"advance": advance, "fail": "failure", "abort": "give up", "undo": "undo mark"}
    elif state == "awaiting_cause":
        advance = "confirm" if machine.shown_cause else ""
        does |= {"advance": advance, "fail": "next cause", "undo": "undo answer"}
    else:
        does["advance"] = "start" if state == "ready" else ""
        if timeline.discarded:
            does["undo"] = "restore last"
        elif machine.episode and not timeline.held_for_review:
            does["undo"] = "withdraw last"
    meanings = {binding: meaning(binding, state) for binding in ("advance", "fail", "undo", "solo")}
    return {b: (does.get(tap, ""), does.get(hold or "", "")) for b, (tap, hold) in meanings.items()}

"""An episode's labels and history, as its page shows them."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.machine import OTHER_CAUSE
from teleop_recorder.align.recording import rig_of
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.config.protocol import Protocol
from teleop_recorder.web.review.episodes import Found
from teleop_recorder.web.review.reel import screens
from teleop_recorder.web.review.reels import reel_key


def shifted(value: Any, by_ns: int) -> Any:
    """With `by_ns` added to each whole number whose name ends in `_ns`."""
    if isinstance(value, list | tuple):
        return [shifted(each, by_ns) for each in value]
    if isinstance(value, Mapping):
        return {
            name: each + by_ns
            if name.endswith("_ns") and type(each) is int
            else shifted(each, by_ns)
            for name, each in value.items()
        }
    return value


def document(found: Found, protocol: Protocol) -> dict[str, Any]:
    """The timeline is untrimmed, and its times count from its start."""
    episode, back_ns = found.episode, -found.origin_ns
    header, rig = rig_of(episode)
    review, timeline = episode.review, asdict(episode.untrimmed)
    standing = {each.id for each in episode.standing_edits}
    then = header.protocol.get("failure_causes", ())
    lists = ("segments", "failures", "interventions", "interjections", "end_ns")
    film = reel_key(found), episode.timeline.start_ns, episode.timeline.end_ns
    return {
        **header.model_dump(include={"task", "instruction", "operator", "conditions", "marked"}),
        **shifted({name: timeline[name] for name in lists}, back_ns),
        **{k: v for k, v in asdict(review).items() if k not in ("instruction", "decided_ns")},
        "id": episode.id,
        "rig": rig.name,
        "fps": rig.fps,
        "began_ms": min((mark.log_ns for mark in episode.marks), default=0) // 10**6,
        "bytes": sum(size for _, size, _ in found.bag),
        "screens": [{"name": each.name} for each in screens(rig)],
        "outcome": episode.timeline.outcome or ("held" if timeline["held_for_review"] else None),
        "end_reason": timeline["end_reason"],
        "staged": timeline["staged"],
        "trim": review.trim and [each + back_ns for each in review.trim],
        "steps": _steps(header, protocol),
        "causes": list(dict.fromkeys([*protocol.failure_causes, *then, OTHER_CAUSE])),
        "film": hashlib.sha256(repr(film).encode()).hexdigest()[:16],
        "revision": episode.revision,
        "history": [
            {
                "id": each.id,
                "author": each.author,
                "at_ms": each.at_ns // 10**6,
                "edit": each.edit and shifted(each.edit.model_dump(), back_ns),
                "mark": each.mark and each.mark.kind,
                "standing": each.id in standing,
            }
            for each in episode.annotations
        ],
    }


def _steps(header: EpisodeHeader, protocol: Protocol) -> list[dict[str, str]]:
    """The task's segments with this episode's conditions, if the campaign still has it."""
    blanks = {key: f"{{{key}}}" for key in protocol.conditions}
    try:
        script = protocol.script(header.task, blanks | header.conditions)
    except TeleopError:
        return []
    return [{"name": step.name, "instruction": step.instruction} for step in script.steps]

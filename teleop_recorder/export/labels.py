"""What reviewers said of an episode, as a dataset holds it. Absent text is empty, never missing."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from segment_marker.timeline import Timeline
from teleop_recorder.campaign.review import Review


def reasoning(timeline: Timeline, review: Review) -> list[dict[str, Any]]:
    """Each segment with its rationale and its grasp, which is the episode's unless it has one."""
    return [
        {
            "name": each.name,
            "instruction": each.instruction,
            "start_ns": each.start_ns,
            "end_ns": each.end_ns,
            "rationale": review.rationales.get(each.key, ""),
            "grasp": review.grasps.get(each.key) or review.grasps.get("", ""),
        }
        for each in timeline.segments
    ]


def annotations_of(
    timeline: Timeline, review: Review, withdrawn: Collection[str]
) -> dict[str, Any]:
    """As they stand after every correction. Preferences concern two episodes, so are elsewhere."""
    return {
        "outcome": timeline.outcome or "held",
        "staged": timeline.staged,
        "segments": reasoning(timeline, review),
        "failures": [
            {key: value for key, value in asdict(each).items() if key not in ("seq", "key")}
            for each in timeline.failures
        ],
        "interjections": [asdict(each) for each in timeline.interjections],
        "trim": list(review.trim or ()),
        "reason": review.reason,
        "counterfactual": review.counterfactual,
        "grasp": review.grasps.get("", ""),
        "golden": review.golden,
        "decision": review.decision or "",
        "decision_text": review.decision_text,
        "decided_by": credited(review.decided_by or "", withdrawn),
    }


def credited(author: str, withdrawn: Collection[str]) -> str:
    """An operator who has withdrawn is not named as a reviewer either."""
    return "" if author in withdrawn else author

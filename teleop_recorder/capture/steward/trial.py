"""Where the trial episode stands, in the terms of the operator node."""

from concurrent.futures import Future, ThreadPoolExecutor, wait

from segment_marker.errors import TeleopError
from segment_marker.messages import Guidance
from teleop_recorder.bags.repair import needs_repair
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.recovery import recent_ids
from teleop_recorder.config.rig import Rig
from teleop_recorder.export.preflight import Standing, standing

_PATIENCE_S = 0.02


def as_guidance(found: Standing, task: str, after: str | None) -> Guidance:
    # The last line says what happens next, and any before it what is wrong.
    problems = (found.blocked or found.alerts)[:-1]
    # A wait for the trial itself is left to the operator node, which can tell if nobody runs it.
    blocked = [] if found.due else found.blocked
    lead = ["a trial episode to pass"]
    return Guidance(
        task=task,
        after=after,
        waiting_for=blocked and lead + blocked,
        alerts=found.alerts or blocked or problems,
        episodes_left=found.left,
        trial_problems=problems and lead + problems,
    )


class StoredTrials:
    """For the operator node, which must not wait for a steward, nor for the disk."""

    def __init__(self, campaign: Campaign, rig: Rig) -> None:
        self._campaign, self._rig = campaign, rig
        self._reader = ThreadPoolExecutor(1, "trials")
        self._found: dict[str, Future[Guidance]] = {}

    def __call__(self, task: str) -> Guidance | None:
        """None until it has been read."""
        if task not in self._found:
            self._found[task] = self._reader.submit(self._read, task)
            wait([self._found[task]], _PATIENCE_S)
        return self._found[task].result() if self._found[task].done() else None

    def _read(self, task: str) -> Guidance:
        campaign = self._campaign
        try:
            closed = (
                e for e in recent_ids(campaign) if not needs_repair(campaign.episode(e).folder)
            )
            after = next(closed, None)
            return as_guidance(standing(campaign, None, self._rig, task), task, after)
        except (TeleopError, OSError):
            # The steward meets the same, and raises the alert.
            return Guidance()

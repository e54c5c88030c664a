"""What the operator node believes about the other nodes. Times are on a steady clock."""

from collections.abc import Callable

from segment_marker.marks import Mark
from segment_marker.messages import ArmsState, Drive, Guidance, RecorderState, Suggestion, Verdict

RECORDER_LATE_NS = 2_500_000_000
RECORDER_DEAD_NS = 5_000_000_000
"""A disk stall can hold the recorder's state back for 4 s with nothing lost."""
ARMS_DEAD_NS = 1_500_000_000
DRIVE_PERIOD_NS = 200_000_000
STALLED_NS = 2_000_000_000
_BACKLOG_NS = 500_000_000
"""For this long after a stall, what is read may have been pressed at any time during it."""
STEWARD_SILENT_NS = 30_000_000_000
"""Long, since it runs only when nothing else wants to."""


class RecorderLink:
    def __init__(self) -> None:
        self.state: RecorderState | None = None
        self.late = False
        self.dead = False
        self._heard_ns = 0

    def hear(self, state: RecorderState, now_ns: int) -> None:
        self.state, self._heard_ns = state, now_ns
        self.late = self.dead = False

    def tick(self, now_ns: int) -> None:
        if self.state:
            self.late = now_ns - self._heard_ns >= RECORDER_LATE_NS
            self.dead = now_ns - self._heard_ns >= RECORDER_DEAD_NS

    @property
    def deadline_ns(self) -> int | None:
        if self.state is None or self.dead:
            return None
        return self._heard_ns + (RECORDER_DEAD_NS if self.late else RECORDER_LATE_NS)

    @property
    def waiting_for(self) -> list[str]:
        if self.state is None:
            return ["the recorder to start"]
        return ["the recorder to answer"] if self.late else self.state.waiting_for

    @property
    def alerts(self) -> list[str]:
        if self.late:
            return ["The recorder has stopped" if self.dead else "The recorder is not answering"]
        return self.state.alerts if self.state else []


class StewardLink:
    """Recording goes on without the steward, unless the trial episode is known to have failed.

    `stored` gives what is known of a task's trial before the steward has spoken of it, or None
    while that is being read.
    """

    def __init__(self, stored: Callable[[str], Guidance | None], now_ns: int) -> None:
        self.latest: Guidance | None = None
        self.verdict: Verdict | None = None
        self.silent = False
        self._stored, self._heard_ns = stored, now_ns
        self._by_task: dict[str, Guidance] = {}
        self._started: dict[str, str] = {}
        """The task of each episode that counts as a trial."""

    def hear(self, guidance: Guidance, now_ns: int) -> None:
        self.latest, self._heard_ns, self.silent = guidance, now_ns, False
        self.verdict = guidance.verdict or self.verdict
        if guidance.task:
            self._by_task[guidance.task] = guidance

    def tick(self, now_ns: int) -> None:
        self.silent = now_ns - self._heard_ns >= STEWARD_SILENT_NS

    def note(self, start: Mark, outcome: str | None) -> None:
        if start.task and outcome not in ("discarded", "interrupted"):
            self._started[start.episode] = start.task
        else:
            self._started.pop(start.episode, None)

    def about(self, task: str) -> Guidance:
        if task not in self._by_task and (stored := self._stored(task)):
            self._by_task[task] = stored
        return self._by_task.get(task) or Guidance(waiting_for=["the trial's record to be read"])

    def suggestion(self, task: str, failed_episode: str | None) -> Suggestion | None:
        """It may be an episode old, or a quick operator would never get one."""
        guidance = self.about(task)
        if self.silent or self.waiting_for(task) or not (suggestion := guidance.suggestion):
            return None
        if failed_episode and failed_episode > (guidance.after or ""):
            # That failure is not counted yet, and may be the one that was wanted.
            return Suggestion(conditions=suggestion.conditions)
        return suggestion

    def waiting_for(self, task: str) -> list[str]:
        guidance = self.about(task)
        if guidance.waiting_for or guidance.episodes_left is None:
            return guidance.waiting_for
        # Counted here, so that quick episodes cannot outrun the steward. Ids sort by time.
        since = sum(
            its == task and id_ > (guidance.after or "") for id_, its in self._started.items()
        )
        if since < guidance.episodes_left:
            return []
        if guidance.trial_problems or self.silent:
            return guidance.trial_problems
        return ["the trial episode's result, before any more are recorded"]

    @property
    def alerts(self) -> list[str]:
        if self.silent:
            return ["Episodes are not being checked: the steward is not answering"]
        return self.latest.alerts if self.latest else []


class ArmsLink:
    """The engagement that the arms are asked to follow. It ends for good at any doubt."""

    def __init__(self, new_token: Callable[[], str]) -> None:
        self.state: ArmsState | None = None
        """None while the arms node is silent."""
        self.engagement: str | None = None
        self.trouble: str | None = None
        """Why the last engagement ended, unless the operator ended it."""
        self._new_token = new_token
        self._heard_ns = self._engaged_ns = 0
        self._accepted = False
        self._stopped_ns: int | None = None
        self._stalled_ns: int | None = None
        self._sent: tuple[str | None, bool] | None = None
        self.drive_due_ns = 0

    def engage(self, pressed_ns: int, now_ns: int) -> str | None:
        """Why not, if it is refused."""
        self._note_stall(now_ns)
        if self._stopped_ns is not None and pressed_ns <= self._stopped_ns:
            return "the arms were stopped during the press"
        if self._stalled_ns is not None and pressed_ns <= self._stalled_ns:
            return "this node was frozen, so the press may be old"
        self.engagement, self._engaged_ns = self._new_token(), now_ns
        self._accepted, self.trouble = False, None
        return None

    def stop(self, now_ns: int) -> None:
        self.engagement, self._sent, self._stopped_ns = None, None, now_ns

    def hear(self, state: ArmsState, now_ns: int) -> None:
        self.state, self._heard_ns = state, now_ns
        if self.engagement is None:
            return
        ours = state.engagement == self.engagement
        if ours and state.state in ("approaching", "tracking"):
            self._accepted = True
        elif ours:
            self._lose(state.reason or "a safety hold")
        elif self._accepted:
            self._lose("the arms node restarted or obeys another operator node")

    def tick(self, now_ns: int) -> None:
        if self.state and now_ns - self._heard_ns >= ARMS_DEAD_NS:
            self.state = None
        if self.engagement and self._accepted and self.state is None:
            self._lose("the arms node went silent")
        elif self.engagement and not self._accepted and now_ns - self._engaged_ns >= ARMS_DEAD_NS:
            self._lose("the arms node did not answer")

    def _lose(self, reason: str) -> None:
        self.engagement, self.trouble = None, reason

    def _note_stall(self, now_ns: int) -> None:
        if self.drive_due_ns and now_ns - self.drive_due_ns > STALLED_NS:
            self._stalled_ns = now_ns + _BACKLOG_NS

    def drive(self, intervening: bool, now_ns: int) -> Drive | None:
        """What to send, if it has changed or is due again."""
        self._note_stall(now_ns)
        if (level := (self.engagement, intervening)) == self._sent and now_ns < self.drive_due_ns:
            return None
        self._sent, self.drive_due_ns = level, now_ns + DRIVE_PERIOD_NS
        age_ns = now_ns - self._engaged_ns if self.engagement else 0
        return Drive(engagement=self.engagement, engagement_age_ns=age_ns, intervening=intervening)

    @property
    def deadline_ns(self) -> int | None:
        since = [self._heard_ns] if self.state else []
        if self.engagement and not self._accepted:
            since.append(self._engaged_ns)
        return min(since) + ARMS_DEAD_NS if since else None

    @property
    def waiting_for(self) -> list[str]:
        if self.state is None:
            return ["the arms node"]
        if self.engagement is None:
            return ["you to engage the arms"]
        if self._accepted and self.state.state == "tracking":
            return []
        detail = f" ({self.state.reason})" if self._accepted and self.state.reason else ""
        return [f"the arms to reach their leaders{detail}"]

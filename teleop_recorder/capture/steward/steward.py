"""The steward's logic, with no ROS: one piece of work a turn, the most urgent first."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.messages import Guidance, Verdict
from teleop_recorder.bags.repair import needs_repair
from teleop_recorder.campaign import consent, quotas
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.capture.steward.books import Books
from teleop_recorder.capture.steward.desk import Desk
from teleop_recorder.capture.steward.trial import as_guidance
from teleop_recorder.config.rig import Rig
from teleop_recorder.export.preflight import preflight, standing

SURVEY_NS = 60_000_000_000
RETRY_NS = 10_000_000_000
TRIAL_NS = 3_000_000_000
"""Until a trial has passed, `teleop preflight` may change its standing at any time."""
MOST_UNCHECKED = 50
"""With more, the counts are too far off to steer by."""


class Steward:
    """`launched` has the protocol that the operator sees. The gate's limits are read afresh."""

    def __init__(
        self,
        launched: Campaign,
        rig: Rig,
        tell: Callable[[Guidance], None],
        log: Callable[[str], None],
    ) -> None:
        self._launched, self._rig, self._tell, self._log = launched, rig, tell, log
        self._books: Books | None = None
        self._content = b""
        self._alerts: dict[str, str] = {}
        self._trial = Guidance()
        self._verdict: Verdict | None = None
        self._advice: dict[str, Any] = {}
        self._due: str | None = None
        self._backlog: list[Entry] = []
        self._tried: set[str] = set()
        self._seen: dict[str, object] = {}
        self._next_ns = dict.fromkeys(("turn", "survey", "trial", "preflight"), 0)

    def turn(self, desk: Desk, now_ns: int) -> bool:
        """Whether there may be more to do at once."""
        busy = False
        try:
            if now_ns >= self._next_ns["turn"]:
                busy = self._work(desk, now_ns)
                self._alert("turn", None)
        except Exception as error:
            # Whatever it was, recording goes on, and the next episode may well be checked.
            self._alert("turn", f"Episodes are not being checked: {_first_line(error)}")
            self._next_ns["turn"] = now_ns + RETRY_NS
            self.close()
            with suppress(Exception):
                self._stand(desk, None, now_ns, self._closed(desk))
        self._say(desk)
        return busy

    def close(self) -> None:
        books, self._books, self._seen = self._books, None, {}
        if books:
            books.catalog.close()

    def _work(self, desk: Desk, now_ns: int) -> bool:
        books = self._open_books(now_ns)
        closed = self._closed(desk)
        entries = books.finished(closed)
        state = desk.task, closed, [each.signature for each in entries]
        stale = self._trial.episodes_left is not None and now_ns >= self._next_ns["trial"]
        if self._changed("trial", state) or stale:
            self._stand(desk, books.catalog, now_ns, closed)
        if unchecked := next(filter(books.is_due, entries), None):
            books.check(unchecked)
            self._verdict = books.verdict(entries[0])
            self._seen.pop("advice", None)
            return True
        if self._changed("advice", (state, desk.conditions, bool(books.unindexed))):
            self._advise(books, desk)
            return True
        if not self._due:
            self._alert("preflight", None)
        elif now_ns >= self._next_ns["preflight"]:
            self._try(self._due, now_ns)
            return True
        return self._catch_up(books, desk, now_ns)

    def _closed(self, desk: Desk) -> list[str]:
        over = desk.episodes[: -1 if desk.recording else None]
        return [each for each in over if not needs_repair(self._launched.episode(each).folder)]

    def _stand(self, desk: Desk, catalog: Catalog | None, now_ns: int, closed: list[str]) -> None:
        found = standing(self._launched, catalog, self._rig, desk.task)
        self._trial = as_guidance(found, desk.task, closed[-1] if closed else None)
        self._due, self._next_ns["trial"] = found.due, now_ns + TRIAL_NS

    def _catch_up(self, books: Books, desk: Desk, now_ns: int) -> bool:
        if books.unindexed:
            books.index()
            return True
        if desk.recording:
            return False
        if now_ns >= self._next_ns["survey"]:
            self._next_ns["survey"] = now_ns + SURVEY_NS
            books.survey()
        elif self._backlog:
            self._tried.add((entry := self._backlog.pop()).signature + entry.id)
            if books.campaign.episode_ids([entry.id]):
                books.check(entry)
            if len(self._backlog) % 10:
                return True
        else:
            return False
        self._seen.pop("advice", None)
        return True

    def _open_books(self, now_ns: int) -> Books:
        root, content = self._launched.root, b""
        with suppress(OSError):
            content = (root / self._launched.file.name).read_bytes()
        if self._books and content == self._content:
            return self._books
        # Under other limits than `teleop check` has, each would undo the other's verdicts.
        campaign = self._books.campaign if self._books else self._launched
        try:
            edited = Campaign(root)
            _ = edited.protocol
            campaign = edited
            self._alert("file", None)
        except TeleopError as error:
            self._alert(
                "file", f"campaign.yaml cannot be read, and is ignored: {_first_line(error)}"
            )
        if self._content and campaign.protocol.tasks != self._launched.protocol.tasks:
            self._log("campaign.yaml was edited; its tasks take effect at the next launch")
        self.close()
        self._books, self._content = Books(campaign), content
        self._next_ns["survey"] = now_ns + SURVEY_NS
        return self._books

    def _advise(self, books: Books, desk: Desk) -> None:
        protocol = self._launched.protocol
        self._advice, self._backlog = {}, []
        self._alert("backlog", None)
        if books.unindexed:
            return
        agreed = consent.consents(self._launched)
        entries = books.catalog.entries(Filter(tasks=[desk.task]))
        entries = [each for each in entries if agreed.get(each.operator)]
        guide = quotas.guide(protocol, desk.task, entries, desk.conditions)
        unchecked = [each for each in entries if not each.gate and each.outcome != "discarded"]
        if not (guide.suggestion or guide.progress):
            # Nothing is counted, so only what the last session left is worth the work.
            unchecked = [each for each in entries[-3:] if each in unchecked[-3:]]
        if len(unchecked) > MOST_UNCHECKED:
            guide, root = replace(guide, suggestion=None), shlex.quote(str(self._launched.root))
            text = f"{len(unchecked)} episodes do not count until checked; run: teleop check {root}"
            self._alert("backlog", text)
        self._backlog = [each for each in unchecked if each.signature + each.id not in self._tried]
        self._advice = {"task": desk.task, **vars(guide)}
        if 0 < len(self._backlog) <= MOST_UNCHECKED:
            # They will count in a moment, and a question is never taken back.
            self._advice["suggestion"] = None

    def _try(self, episode: str, now_ns: int) -> None:
        self._seen.pop("trial", None)
        try:
            preflight(self._launched, episode)
            self._alert("preflight", None)
        except Exception as error:
            self._alert("preflight", f"The trial episode could not be run: {_first_line(error)}")
            self._next_ns["preflight"] = now_ns + RETRY_NS

    def _say(self, desk: Desk) -> None:
        trial, fields = self._trial, dict[str, Any](verdict=self._verdict)
        if self._advice.get("task") == trial.task:
            fields |= self._advice
        if "advice" not in self._seen:
            # It does not yet take in every episode up to `after`.
            fields["suggestion"] = None
        if self._alerts.keys() & {"turn", "preflight"} and not trial.trial_problems:
            # Nobody should wait for a trial that is not being run.
            fields |= {"task": desk.task, "episodes_left": None}
        fields["alerts"] = [*trial.alerts, *self._alerts.values()]
        self._tell(trial.model_copy(update=fields))

    def _changed(self, topic: str, state: object) -> bool:
        before, self._seen[topic] = self._seen.get(topic), state
        return before != state

    def _alert(self, topic: str, text: str | None) -> None:
        if text:
            self._alerts[topic] = text
        else:
            self._alerts.pop(topic, None)


def _first_line(error: Exception) -> str:
    text = str(error) if isinstance(error, TeleopError | OSError) else repr(error)
    return text.partition("\n")[0][:300]

"""The catalog and the verdicts, brought up to date a little at a time."""

from collections.abc import Sequence

from segment_marker.messages import Verdict
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.quality import gate
from teleop_recorder.quality.examine import examine, unreadable
from teleop_recorder.quality.finding import Finding, Report

_BATCH = 200
_FINDINGS_SHOWN = 3


class Books:
    """Good for one version of campaign.yaml."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign, self.catalog = campaign, Catalog(campaign)
        self.unindexed: list[str] = []
        self._reports: dict[str, tuple[str, Report]] = {}
        self.survey()

    def survey(self) -> None:
        """Notice what others have added or changed. If that is much, it is left to `index`."""
        ids = self.campaign.episode_ids()
        if len(ids) - self.catalog.count() > _BATCH:
            self.unindexed = sorted(ids)
        else:
            self.catalog.refresh()

    def index(self) -> None:
        """The newest first."""
        self.catalog.refresh(ids=self.unindexed[-_BATCH:])
        del self.unindexed[-_BATCH:]
        if not self.unindexed:
            self.catalog.refresh()

    def finished(self, closed: Sequence[str]) -> list[Entry]:
        """These episodes as they are now, the newest first."""
        self._reports = {each: self._reports[each] for each in closed if each in self._reports}
        if not closed:
            return []
        self.catalog.refresh(ids=closed)
        return self.catalog.entries(Filter(ids=closed), newest_first=True)

    def is_due(self, entry: Entry) -> bool:
        signature, _ = self._reports.get(entry.id, ("", None))
        lapsed = entry.gate is None and not (self.unindexed or entry.problem)
        return signature != entry.signature or lapsed

    def check(self, entry: Entry) -> None:
        if entry.problem:
            report = Report(entry.id, (unreadable(entry.problem),))
            self._reports[entry.id] = entry.signature, report
            return
        if self.unindexed:
            # The gate would wait for the whole catalog, to find the episode's peers.
            report = examine(self.campaign.episode(entry.id), self.campaign.protocol.quality)
            self._reports[entry.id] = entry.signature, report
            return
        for report in gate.check(self.campaign, [entry.id], catalog=self.catalog):
            self._reports[entry.id] = entry.signature, report

    def verdict(self, entry: Entry) -> Verdict | None:
        """Nobody needs to hear what is wrong with an episode that they have discarded."""
        if entry.id not in self._reports or entry.outcome == "discarded":
            return None
        _, report = self._reports[entry.id]
        # What has no time is the rig's, and is the same after every episode.
        worst = sorted(report.findings, key=lambda f: (f.severity != "fail", f.start_ns is None))
        texts = list(dict.fromkeys(map(_in_words, worst)))[:_FINDINGS_SHOWN]
        return Verdict(episode=entry.id, verdict=report.verdict, findings=texts)


def _in_words(finding: Finding) -> str:
    named = not finding.stream or finding.message.startswith(finding.stream)
    return finding.message if named else f"{finding.stream}: {finding.message}"

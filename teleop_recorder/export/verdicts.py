"""What selection asks of the quality gate."""

from collections.abc import Sequence
from dataclasses import dataclass

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.export.golden import Motion
from teleop_recorder.export.motions import motions_of
from teleop_recorder.quality import gate
from teleop_recorder.quality.judging import Judge, rules_of
from teleop_recorder.quality.store import Store
from teleop_recorder.workers.pool import Pool
from teleop_recorder.workers.progress import Progress

_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Gate:
    campaign: Campaign
    catalog: Catalog
    pool: Pool
    progress: Progress
    entries: Sequence[Entry]
    """All of the catalog's, just after a refresh."""

    def checked(self, entries: Sequence[Entry]) -> tuple[list[Entry], dict[str, str]]:
        """The same entries with verdicts that are up to date, and why some of them fail."""
        with Store(self.campaign.root) as store:
            judge = Judge(self.campaign, store, self.entries)
            due = {each.id for each in judge.unjudged(entries)}
            if due := due.union(each.id for each in entries if each.gate is None):
                gate.ensure_checked(self.campaign, self.catalog, due, self.pool, self.progress)
                now = {each.id: each for each in self.catalog.entries(Filter(ids=sorted(due)))}
                entries = [
                    now.get(e.id, e._replace(gate=None)) if e.id in due else e for e in entries
                ]
            failing = [each for each in entries if each.verdict not in ("pass", "warn")]
            reports = {each.id: judge.stored(each, with_measures=False) for each in failing}
        unkept = [each for each in failing if each.gate and not reports[each.id]]
        reports |= {each.id: each for each in (self._reports(unkept) if unkept else ())}
        return list(entries), {name: _reason(each) for name, each in reports.items()}

    def motions(self, entries: Sequence[Entry]) -> dict[str, Motion]:
        return motions_of(self.campaign.root, entries, rules_of(self.campaign), self._reports)

    def _reports(self, entries: Sequence[Entry]) -> list[gate.Report]:
        ids = [each.id for each in entries]
        return gate.check(
            self.campaign, ids, pool=self.pool, catalog=self.catalog, progress=self.progress
        )


def _reason(report: gate.Report | None) -> str:
    said = [
        f"{each.check}{f' on {each.stream}' if each.stream else ''}: {each.message}"
        for each in (report.findings if report else ())
        if each.severity == "fail"
    ]
    if (more := len(said) - _MOST_FINDINGS) > 0:
        said[_MOST_FINDINGS:] = [f"and {more} more"]
    return f"it fails the gate: {'; '.join(said)}" if said else "it changed while it was checked"

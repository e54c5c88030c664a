"""What selection asks of the quality gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry
from teleop_recorder.quality import gate
from teleop_recorder.workers.pool import Pool

Progress = Callable[[str, int, int], None]
"""Is told the stage, and how much of how much is done."""

_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Gate:
    campaign: Campaign
    catalog: Catalog
    pool: Pool
    progress: Progress

    def checked(self, entries: Sequence[Entry]) -> list[Entry]:
        """The same entries, with verdicts that are up to date."""
        if not entries:
            return []
        ids = [each.id for each in entries]
        gate.ensure_checked(self.campaign, self.catalog, ids, self.pool, self.progress)
        now = {each.id: each for each in self.catalog.entries()}
        return [now.get(each.id) or each._replace(gate=None) for each in entries]

    def reasons(self, entries: Sequence[Entry]) -> dict[str, str]:
        """Why each of these did not pass."""
        reasons = dict.fromkeys((e.id for e in entries), "it changed while it was being checked")
        for report in self._reports([each for each in entries if each.gate]):
            said = [
                f"{each.check}{f' on {each.stream}' if each.stream else ''}: {each.message}"
                for each in report.findings
                if each.severity == "fail"
            ]
            if (more := len(said) - _MOST_FINDINGS) > 0:
                said[_MOST_FINDINGS:] = [f"and {more} more"]
            reasons[report.id] = f"it fails the gate: {'; '.join(said)}"
        return reasons

    def motions(self, entries: Sequence[Entry]) -> dict[str, Any]:
        return {each.id: each.measures.get("motion") for each in self._reports(entries)}

    def _reports(self, entries: Sequence[Entry]) -> list[gate.Report]:
        ids = [each.id for each in entries]
        return gate.check(
            self.campaign, ids, pool=self.pool, catalog=self.catalog, progress=self.progress
        )

"""The quality gate: a verdict for each episode of a campaign. docs/quality.md has the rules."""

import shlex
from collections.abc import Collection, Iterable
from contextlib import ExitStack

from segment_marker.errors import TeleopError, suggest
from teleop_recorder.bags.repair import being_written, mcap_files, needs_repair
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.campaign.locks import is_held
from teleop_recorder.config.checks import UNREADABLE
from teleop_recorder.quality import memory
from teleop_recorder.quality.examine import unreadable
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.judging import Judge
from teleop_recorder.quality.peers import neighbours
from teleop_recorder.quality.store import FILE, Store
from teleop_recorder.workers.pool import Inline, Pool
from teleop_recorder.workers.progress import Progress, quietly

__all__ = ["Finding", "Report", "check", "ensure_checked", "forget", "stored_report"]

_FEW = 8
"""For no more episodes than this, only their neighbours in the catalog are looked at."""


def check(
    campaign: Campaign,
    ids: Iterable[str] | None = None,
    *,
    pool: Pool | None = None,
    catalog: Catalog | None = None,
    progress: Progress = quietly,
    use_cache: bool = True,
) -> list[Report]:
    """In id order, without those that are being recorded. Verdicts also go into the catalog."""
    pool, wanted = pool or Inline(), None if ids is None else set(ids)
    with ExitStack() as stack:
        catalog = catalog or stack.enter_context(Catalog(campaign))
        store = stack.enter_context(Store(campaign.root if use_cache else None))
        context = _refreshed(catalog, wanted, pool, progress)
        entries = [each for each in context if wanted is None or each.id in wanted]
        for missing in sorted((wanted or set()) - {each.id for each in entries}):
            known = campaign.episode_ids()
            hint = f"; {suggest(missing, known)}" if len(known) <= 20 else ""
            raise TeleopError(f"{campaign.root} has no episode {missing!r}{hint}")
        judge = Judge(campaign, store, context, use_cache)
        readable = [each for each in entries if not each.problem]
        reports = {each.id: report for each in readable if (report := judge.stored(each))}
        due = {each.id: each for each in readable if each.id not in reports}
        # A task's first episodes are each other's peers, so a new one can change their verdicts.
        early = filter(judge.relations.is_early, list(due.values()) if wanted else ())
        others = {peer.id: peer for each in early for peer in judge.relations.peers(each)}
        due |= {each.id: each for each in judge.unjudged(list(others.values()))}
        reports |= _problems(campaign, entries)
        _store_verdicts(catalog, {each.id: each for each in entries}, reports.values())
        for batch in judge.judge(list(due.values()), pool, progress):
            _store_verdicts(catalog, due, batch)
            reports |= {each.id: each for each in batch}
    if not use_cache:
        # Damage that changed no file's time must not be hidden by what was found before it.
        damaged = [n for n, r in reports.items() if any(f.check == UNREADABLE for f in r.findings)]
        forget(campaign, damaged)
        if (campaign.root / FILE).exists():
            # The catalog's verdicts no longer come from these, so they cannot vouch for them.
            with Store(campaign.root) as store:
                store.forget(reports, ["judged"])
    return [reports[name] for name in sorted(reports) if wanted is None or name in wanted]


def ensure_checked(
    campaign: Campaign,
    catalog: Catalog,
    ids: Iterable[str] | None,
    pool: Pool | None = None,
    progress: Progress = quietly,
) -> None:
    """Make `Entry.gate` what `check` would say, for `ids` or all. Refresh the catalog first."""
    context, wanted = catalog.entries(), None if ids is None else set(ids)
    entries = [each for each in context if wanted is None or each.id in wanted]
    with Store(campaign.root) as store:
        judge = Judge(campaign, store, context)
        readable = [each for each in entries if not each.problem]
        due = {each.id: each for each in judge.unjudged(readable)}
        reports = list(_problems(campaign, entries).values())
        for entry in (each for each in readable if each.gate is None and each.id not in due):
            if report := judge.stored(entry, with_measures=False):
                reports.append(report)
            else:
                due[entry.id] = entry
        if reports:
            _store_verdicts(catalog, {each.id: each for each in entries}, reports)
        for batch in judge.judge(list(due.values()), pool or Inline(), progress):
            _store_verdicts(catalog, due, batch)


def stored_report(
    campaign: Campaign, episode_id: str, catalog: Catalog | None = None
) -> Report | None:
    """What `check` last said, or None if that has lapsed. It examines nothing."""
    with ExitStack() as stack:
        catalog = catalog or stack.enter_context(Catalog(campaign))
        catalog.refresh(ids=[episode_id])
        if (entry := catalog.entry(episode_id)) is None:
            return None
        if entry.problem:
            return _problems(campaign, [entry]).get(episode_id)
        context = neighbours(catalog, [entry], campaign.protocol.quality.peers)
        return Judge(campaign, stack.enter_context(Store(campaign.root)), context).stored(entry)


def forget(campaign: Campaign, ids: Collection[str]) -> None:
    """Remove all that the gate has kept of these episodes."""
    if ids:
        memory.forget(campaign.root, ids)
    if ids and (campaign.root / FILE).exists():
        with Store(campaign.root) as store:
            store.forget(ids)


def _refreshed(
    catalog: Catalog, ids: set[str] | None, pool: Pool, progress: Progress
) -> list[Entry]:
    """The entries of `ids` and of all that their verdicts rest on, as they are on disk now."""
    if ids is not None and len(ids) <= _FEW:
        if not ids:
            return []
        catalog.refresh(ids=ids)
        peers = catalog.campaign.protocol.quality.peers
        near = neighbours(catalog, catalog.entries(Filter(ids=sorted(ids))), peers)
        whole = catalog.count() == len(catalog.campaign.episode_ids())
        catalog.refresh(pool, [each.id for each in near] if whole else None, progress)
        return neighbours(catalog, catalog.entries(Filter(ids=sorted(ids))), peers)
    catalog.refresh(pool, progress=progress)
    return catalog.entries()


def _problems(campaign: Campaign, entries: Iterable[Entry]) -> dict[str, Report]:
    reports = {}
    for entry in entries:
        if not entry.problem or _being_recorded(campaign, entry.id):
            continue
        finding = unreadable(entry.problem)
        if "teleop recover" in entry.problem:
            text = "its bag is unfinished: the recorder died, or a copy was cut short"
            advice = f"Run: teleop recover {shlex.quote(str(campaign.root))}"
            finding = Finding(finding.check, "fail", None, text, advice=advice)
        reports[entry.id] = Report(entry.id, (finding,))
    return reports


def _being_recorded(campaign: Campaign, episode_id: str) -> bool:
    folder = campaign.episode(episode_id).folder
    try:
        if (files := mcap_files(folder)) and not needs_repair(folder):
            return False
        return is_held(campaign, episode_id) or any(map(being_written, files))
    except OSError:
        return False


def _store_verdicts(catalog: Catalog, by_id: dict[str, Entry], reports: Iterable[Report]) -> None:
    verdicts = []
    for report in reports:
        entry, checks = by_id[report.id], tuple(sorted({each.check for each in report.findings}))
        if (entry.gate, entry.checks) != (report.verdict, checks):
            verdicts.append((entry.id, entry.signature, report.verdict, checks))
    catalog.set_verdicts(verdicts)

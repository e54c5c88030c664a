"""Run every family on one episode, and then against its peers. Nothing is cached here."""

import logging
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.latency import calibrations
from teleop_recorder.config.checks import BROKEN_CHECK, REFUSED, UNREADABLE
from teleop_recorder.config.quality import Quality
from teleop_recorder.quality.families import FAMILIES, Family
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.subject import Arrays, Subject
from teleop_recorder.quality.tidy import in_order, tidy

_log = logging.getLogger(__name__)


def examine(
    episode: Episode,
    limits: Quality | None = None,
    memory: dict[str, Arrays] | None = None,
    threads: int = 1,
) -> Report:
    """One episode by itself; whatever is wrong with it is a finding. `memory` is used and added to.

    Saved latencies that cannot be read are no fault of the episode's, and raise TeleopError.
    """
    calibrations(episode.folder.parent.parent)
    try:
        subject = Subject.of(episode, limits)
    except (TeleopError, OSError) as error:
        return Report(episode.id, (unreadable(str(error)),))
    except Exception as error:
        return Report(episode.id, (_broken("reading", episode.id, error),))
    subject.memory, subject.threads = {} if memory is None else memory, threads
    found: list[Finding] = []
    for family in _running(subject.limits):
        own = _guarded(family, episode.id, "inspect", subject)
        found += [each for each in own if not family.clipped or each.touches(*subject.span)]
    findings = tidy(found, subject.limits)
    findings = in_order([*findings, *_refusal(subject, findings)])
    return Report(episode.id, findings, subject.measures, *subject.span, subject.timeline.outcome)


def compare(
    report: Report, peers: Sequence[Report], limits: Quality, more: Iterable[Finding] = ()
) -> Report:
    """`report` with what its peers show, and `more`. Both are as `examine` gave them."""
    if report.start_ns is None:
        return report
    found = list(more)
    peers = [each for each in peers if each.start_ns is not None]
    for family in _running(limits):
        found += _guarded(family, report.id, "compare", report, peers, limits)
    # A gross fault stands out from the peers too, and is still one fault.
    said = {(each.check, each.stream, each.severity) for each in report.findings}
    new = [each for each in tidy(found, limits) if (each.check, each.stream, "fail") not in said]
    new = [each for each in new if (each.check, each.stream, each.severity) not in said]
    return replace(report, findings=in_order([*report.findings, *new]))


def unreadable(problem: str) -> Finding:
    advice = "Restore the episode from a backup, or record it again."
    return Finding(UNREADABLE, "fail", None, problem, advice=advice)


def _running(limits: Quality) -> list[Family]:
    if not limits.checks:
        return list(FAMILIES)
    return [each for each in FAMILIES if {limits.grade(check) for check in each.checks} != {"off"}]


def _guarded(family: Family, episode_id: str, step: str, *arguments: object) -> list[Finding]:
    found: list[Finding] = []
    try:
        run: Callable[..., Iterable[Finding]] | None = getattr(family.module, step, None)
        # What was found before an error is kept.
        found.extend(run(*arguments) if run else ())
    except (TeleopError, OSError) as error:
        found.append(unreadable(str(error)))
    except Exception as error:
        found.append(_broken(family.name, episode_id, error))
    return found


def _broken(what: str, episode_id: str, error: Exception) -> Finding:
    _log.error("%s: the %s checks broke", episode_id, what, exc_info=error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = f"the {what} checks broke, so it was not fully judged: {error!r:.300}"
    text += f" at {Path(place.filename).name}:{place.lineno}"
    advice = "This is a bug in teleop_recorder: please report it. Until it is fixed, a family of "
    advice += "checks can be turned off under quality.checks in campaign.yaml."
    return Finding(BROKEN_CHECK, "fail", None, text, advice=advice)


def _refusal(subject: Subject, findings: Sequence[Finding]) -> list[Finding]:
    if (error := subject.refusal) is None:
        return []
    timed = error.start_ns is not None and error.end_ns is not None
    times = (error.start_ns, error.end_ns) if timed else (None, None)
    advice = "It cannot be exported. Trim the fault off if it is near an end, or record it again."
    refused = Finding(REFUSED, "fail", error.stream, str(error), *times, advice=advice)
    absent = ("timing.absent", "fail", error.stream)
    said = (f.explains(refused) or (f.check, f.severity, f.stream) == absent for f in findings)
    return [] if error.stream and any(said) else [refused]

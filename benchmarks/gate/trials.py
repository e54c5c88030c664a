"""Put faults, one at a time, into a campaign of good episodes, and see what each tool says."""

import shutil
import subprocess
import sys
import zlib
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import corpus
from benchmarks.gate.faults import KINDS
from benchmarks.gate.rivals import RIVALS
from teleop_recorder.quality import gate
from teleop_recorder.workers.pool import Inline
from tests.support.process import TELEOP
from tests.support.synthetic import START_NS, ns

OURS = "teleop check"
BASES = 3
"""The faults are dealt among this many good episodes, which are not among the peers."""
SEEDS_A_ROUND = 12
_SLACK_NS = ns(0.05)
"""A fault's edge falls between two messages, and a finding may go by either."""


@dataclass(frozen=True)
class Batch:
    source: str
    first_seed: int
    peers: int
    kinds: tuple[str, ...]
    rivals: dict[str, Path]
    share: tuple[int, int] = (0, 1)
    """This is the nth of so many batches that divide the faults between them."""


def run(batch: Batch) -> list[dict]:
    """A row for each good episode and each fault."""
    cv2.setNumThreads(1)
    seeds = range(batch.first_seed + SEEDS_A_ROUND - BASES, batch.first_seed + SEEDS_A_ROUND)
    bases = {seed: corpus.make(batch.source, seed) for seed in seeds}
    every = [(k, s) for k in KINDS if k.needs(bases[seeds[0]]) for s in k.strengths]
    dealt = [
        (seeds[n % BASES], *each) for n, each in enumerate(every) if each[0].name in batch.kinds
    ]
    with TemporaryDirectory() as folder, ExitStack() as stack:
        rivals = {
            name: stack.enter_context(RIVALS[name](environment, Path(folder)))
            for name, environment in batch.rivals.items()
        }
        bench = _Bench(batch, Path(folder) / "campaign", rivals)
        rows = [
            _clean_row(batch, seed, {OURS: _findings(report, report.start_ns or 0)})
            for seed, report in enumerate(bench.peer_reports, batch.first_seed)
        ]
        clean = {seed: bench.judge(take) for seed, take in bases.items()}
        rows += [_clean_row(batch, seed, said) for seed, said in clean.items()]
        rows = rows if batch.share[0] == 0 else []
        for seed, kind, strength in dealt[batch.share[0] :: batch.share[1]]:
            random = np.random.default_rng([seed, zlib.crc32(f"{kind.name} {strength}".encode())])
            case = kind.inject(bases[seed], strength, random)
            said = bench.judge(case.take, case.twin, case.same_time, case.damage)
            rows.append(_fault_row(batch, seed, kind, strength, case, said, clean[seed]))
    return rows


class _Bench:
    """A campaign of good episodes, with its cameras' latencies measured and saved."""

    def __init__(self, batch, root, rivals):
        seeds = range(batch.first_seed, batch.first_seed + batch.peers)
        self.campaign, self.rivals = corpus.build(root, [batch.source], seeds), rivals
        if batch.peers and corpus.make(batch.source, seeds[-1]).rig.get("cameras"):
            # It may find none: the SO-101's footage and joints are unrelated.
            argv = [TELEOP, "latency", root, "--save"]
            if (done := subprocess.run(argv, capture_output=True, text=True)).returncode:
                print(f"{batch.source}: no latency saved. {done.stderr.strip()}", file=sys.stderr)
        self.peer_reports = gate.check(self.campaign, pool=Inline()) if batch.peers else []
        for rival in rivals.values():
            rival.learn(self.campaign.episodes())

    def judge(self, take, twin=None, same_time=False, damage=None):
        """What each tool reports of the episode."""
        start_ns = START_NS + ns(100 * 3600) * bool(self.peer_reports)
        with ExitStack() as stack:
            if twin:
                twin_ns = start_ns - (0 if same_time else ns(600))
                first = stack.enter_context(self._written(twin, twin_ns))
                gate.check(self.campaign, [first.id], pool=Inline())
            episode = stack.enter_context(self._written(take, start_ns))
            if damage:
                damage(episode)
            (report,) = gate.check(self.campaign, [episode.id], pool=Inline())
            said = {n: r.report(self.campaign, episode, bool(twin)) for n, r in self.rivals.items()}
        return said | {OURS: _findings(report, start_ns)}

    @contextmanager
    def _written(self, take, start_ns):
        episode = take.write(self.campaign, start_ns=start_ns)
        try:
            yield episode
        finally:
            shutil.rmtree(episode.folder)


def _findings(report, start_ns):
    return [
        {
            "check": each.check,
            "severity": each.severity,
            "stream": each.stream,
            "span": each.start_ns and (each.start_ns - start_ns, each.end_ns - start_ns),
            "message": each.message,
        }
        for each in report.findings
    ]


def _clean_row(batch, seed, said):
    others = {
        name: sorted(each) for name, each in said.items() if name != OURS and each is not None
    }
    return {"source": batch.source, "seed": seed, "findings": said[OURS], "rivals": others}


def _names_it(finding, kind, case):
    if finding["check"].partition(".")[0] not in (kind.family, *kind.also):
        return False
    if case.streams and finding["stream"] not in case.streams:
        return False
    if not case.span or not finding["span"]:
        return not case.span
    start_ns, end_ns = finding["span"]
    return start_ns < case.span[1] + _SLACK_NS and case.span[0] - _SLACK_NS < end_ns


def _fault_row(batch, seed, kind, strength, case, said, clean):
    def key(finding):
        return finding["check"], finding["stream"], finding["severity"]

    anyway = {key(each) for each in clean[OURS] if _names_it(each, kind, case)}
    right = [each for each in said[OURS] if _names_it(each, kind, case) and key(each) not in anyway]
    new = {
        name: sorted(report - (clean[name] or set()))
        for name, report in said.items()
        if name != OURS and report is not None
    }
    return {
        "source": batch.source,
        "seed": seed,
        "family": kind.family,
        "kind": kind.name,
        "strength": kind.label(strength),
        "streams": case.streams,
        "span": case.span,
        "found": {OURS: bool(right)} | {name: bool(each) for name, each in new.items()},
        "failed": any(each["severity"] == "fail" for each in said[OURS]),
        "findings": [each for each in said[OURS] if each not in clean[OURS]],
        "rivals": new,
    }

"""How many planted faults `teleop check` finds, and how often it objects to a good episode.

    python -m benchmarks.gate_evidence --family timing --source koch       # while tuning
    python -m benchmarks.gate_evidence --held-out --rosbag-doctor VENV --lerobot-doctor VENV

For each source it makes a campaign of good episodes and saves their cameras' latency. Then it adds
one faulty episode at a time. A fault is found if a finding that the good episode did not get is of
the right family, names the right stream and overlaps the fault. For the other tools, any message
that the good episode did not get counts, so their figures are upper bounds: lerobot-doctor also
remarks on the label and timing columns that the export adds.

Limits may be tuned on the default seeds only.

It exits with 1 if less than 98% is found or a good episode fails.
"""

import argparse
import json
import sys
import time
from pathlib import Path

from benchmarks import corpus
from benchmarks.gate import tables, trials
from benchmarks.gate.faults import FAMILIES, KINDS
from benchmarks.gate.rivals import RIVALS
from teleop_recorder.workers.choose import open_pool
from teleop_recorder.workers.pool import cores

HELD_OUT_SEED = 1000
MOST_PEERS = trials.SEEDS_A_ROUND - trials.BASES


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--source", action="append", choices=corpus.SOURCES)
    add("--family", action="append", choices=FAMILIES)
    add("--kind", action="append", choices=[kind.name for kind in KINDS], metavar="KIND")
    add("--held-out", action="store_true", help="use the seeds that nothing was tuned on")
    add("--rounds", type=int, default=1, choices=range(1, 81), metavar="N", help="of new seeds")
    add("--peers", type=int, default=MOST_PEERS, choices=range(MOST_PEERS + 1), metavar="N")
    add("--every", type=int, default=1, metavar="N", help="plant only every Nth fault")
    add("--workers", type=int, default=cores())
    add("--json", type=Path, metavar="FILE", help="write every trial and its findings there")
    for name in RIVALS:
        add(f"--{name}", dest=name, type=Path, metavar="VENV", help="where it is installed")
    return parser.parse_args()


def main():
    given, began = arguments(), time.monotonic()
    rivals = {name: path.absolute() for name in RIVALS if (path := getattr(given, name))}
    kinds = tuple(
        kind.name
        for kind in KINDS
        if kind.family in (given.family or FAMILIES) and kind.name in (given.kind or [kind.name])
    )
    first = HELD_OUT_SEED if given.held_out else 0
    batches = [
        trials.Batch(source, first + trials.SEEDS_A_ROUND * turn, given.peers, kinds, rivals, share)
        for source in given.source or corpus.available()
        # The simulated rig's episodes are most of the work, so two workers share them.
        for of in [min(given.workers, 2) if source == "sim" and len(kinds) > 20 else 1]
        for turn in range(given.rounds)
        for share in [(n * given.every, of * given.every) for n in range(of)]
    ]
    with open_pool(min(given.workers, len(batches))) as pool:
        rows = [row for batch in pool.map(trials.run, batches) for row in batch]
    if given.json:
        given.json.write_text(json.dumps(rows, indent=1))
    print(tables.report(rows, [trials.OURS, *rivals]))
    print(f"\n{'Held-out' if given.held_out else 'Tuning'} seeds; {time.monotonic() - began:.0f} s")
    return int(not tables.met(rows))


if __name__ == "__main__":
    sys.exit(main())

"""Every fault that the benchmark puts into a good episode.

Strengths run from the least that would harm a policy trained at 10 to 50 rows a second to the
gross. They were set without looking at the checks' limits, and must not follow them.
"""

from benchmarks.gate.faults import (  # noqa: F401 - each adds to KINDS
    calibration,
    images,
    integrity,
    labels,
    motion,
    timing,
    viewing,
)
from benchmarks.gate.faults.case import KINDS

FAMILIES = list(dict.fromkeys(kind.family for kind in KINDS))

"""What the timing checks share."""

import numpy as np

from teleop_recorder.align.result import Times
from teleop_recorder.align.sampling import Index
from teleop_recorder.config.streams import Stream
from teleop_recorder.quality.finding import Severity

SAME_SPELL_NS = 10**9


def gravest(stream: Stream, is_grave: bool = True) -> Severity:
    """Only a stream that the rows cannot do without can fail an episode."""
    return "fail" if is_grave and stream.required and stream.role != "leader" else "warn"


def spells(which: Index, times_ns: Times, apart_ns: int = SAME_SPELL_NS) -> list[Index]:
    """`which` in runs, split where their times are further apart than `apart_ns`."""
    breaks = np.flatnonzero(np.diff(times_ns[which]) > apart_ns) + 1
    return np.split(which, breaks) if len(which) else []

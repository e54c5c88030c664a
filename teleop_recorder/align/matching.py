"""Which message of a stream belongs with a given time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def nearest(stamps_ns: ArrayLike, times_ns: ArrayLike) -> NDArray[np.intp]:
    """For each time, the index of the nearest stamp; the earlier one wins a tie.

    `stamps_ns` is sorted and not empty.
    """
    stamps, times = np.asarray(stamps_ns, np.int64), np.asarray(times_ns, np.int64)
    after = np.minimum(stamps.searchsorted(times), len(stamps) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(times - stamps[before] <= stamps[after] - times, before, after)

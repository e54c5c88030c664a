"""What each recipe takes: which outcomes, and which rows of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MIN_ROWS = 2
"""One row shows no motion."""


@dataclass(frozen=True)
class Recipe:
    outcomes: frozenset[str | None]
    """None is that of an episode that is held for review."""
    cuts: bool
    """Stock trainers ignore masks, so rows that must not be imitated are cut out."""

    def spans(self, imitate: NDArray[np.bool_], max_rows: int | None) -> list[range]:
        """The runs of rows that each become one episode of the dataset."""
        keep = imitate if self.cuts else np.ones_like(imitate)
        edges = np.flatnonzero(np.diff(keep, prepend=False, append=False)).tolist()
        spans: list[range] = []
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            pieces = -((start - stop) // (max_rows or stop))
            cuts = [start + (stop - start) * n // pieces for n in range(pieces + 1)]
            spans += map(range, cuts[:-1], cuts[1:])
        return [span for span in spans if len(span) >= MIN_ROWS]


RECIPES = {
    "imitation": Recipe(frozenset({"success", "recovered"}), cuts=True),
    "pretrain": Recipe(frozenset({"success", "recovered", "failure"}), cuts=False),
    "golden": Recipe(frozenset({"success"}), cuts=True),
    "all": Recipe(frozenset({"success", "recovered", "failure", "interrupted", None}), cuts=False),
}

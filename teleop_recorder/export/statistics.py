"""Statistics for normalising, exact over all the rows that they describe."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
NAMES = ("min", "max", "mean", "std", *QUANTILES)

Stats = dict[str, list[Any]]
Columns = Mapping[str, NDArray[Any]]
"""Each is (rows,) or (rows, width). A NaN is a missing value, and is left out."""

_SHARES = np.array([0, 1, *QUANTILES.values()])


def of_columns(columns: Columns) -> dict[str, Stats]:
    matrix = _matrix(columns)
    return _by_column(_describe(matrix), columns, matrix.shape[1])


def of_dataset(episodes: Iterable[Columns], rows: int, spool: Path) -> dict[str, Stats]:
    """Holds one episode, or one element of one column, in memory at a time."""
    whole, at = None, 0
    for columns in episodes:
        matrix = _matrix(columns)
        if whole is None:
            with spool.open("wb") as file:
                # Claimed now, since a full disk under a memory map is a crash and not an error.
                for _ in matrix:
                    file.write(bytes(8 * rows))
            whole = np.memmap(spool, np.float64, "r+", shape=(len(matrix), rows))
        whole[:, at : at + matrix.shape[1]] = matrix
        at += matrix.shape[1]
    if whole is None:
        return {}
    described = np.hstack([_describe(np.array(whole[n : n + 1])) for n in range(len(whole))])
    spool.unlink()
    return _by_column(described, columns, rows)


def of_histogram(counts: NDArray[Any], frames: int, scale: float = 1 / 255) -> Stats:
    """From how often each channel has each level, in LeRobot's shape of (channels, 1, 1)."""
    shares = counts / counts.sum(axis=1, keepdims=True, dtype=np.float64)
    levels = np.arange(counts.shape[1]) * scale
    mean = shares @ levels
    below = shares.cumsum(axis=1)
    values = [
        levels[(counts > 0).argmax(axis=1)],
        levels[-1 - (counts[:, ::-1] > 0).argmax(axis=1)],
        mean,
        np.sqrt(np.maximum(shares @ levels**2 - mean**2, 0)),
        *(levels[(below >= share).argmax(axis=1)] for share in QUANTILES.values()),
    ]
    stats = {
        name: each.reshape(-1, 1, 1).tolist() for name, each in zip(NAMES, values, strict=True)
    }
    return stats | {"count": [frames]}


def _matrix(columns: Columns) -> NDArray[np.float64]:
    """One line for each element of each column."""
    return np.vstack([each.T for each in columns.values()], dtype=np.float64)


def _describe(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """(len(NAMES), lines). Sorts `matrix` in place; a line with no values gives zeros."""
    matrix.sort(axis=1)
    present = ~np.isnan(matrix)
    count = np.maximum(present.sum(axis=1, keepdims=True), 1)
    matrix[~present] = 0
    mean = matrix.sum(axis=1, keepdims=True) / count
    std = np.sqrt(((matrix - mean) ** 2 * present).sum(axis=1, keepdims=True) / count)
    place = _SHARES * (count - 1)
    low, high = (
        np.take_along_axis(matrix, side(place).astype(int), axis=1) for side in (np.floor, np.ceil)
    )
    ranked = low + (high - low) * (place % 1)
    return np.hstack([ranked[:, :2], mean, std, ranked[:, 2:]]).T


def _by_column(described: NDArray[np.float64], columns: Columns, rows: int) -> dict[str, Stats]:
    lines, at, stats = described.tolist(), 0, {}
    for name, column in columns.items():
        end = at + (column.shape[1] if column.ndim > 1 else 1)
        stats[name] = {stat: line[at:end] for stat, line in zip(NAMES, lines, strict=True)}
        stats[name]["count"], at = [rows], end
    return stats

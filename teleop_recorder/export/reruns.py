"""What lets a worker's job be run again after it died half way.

A job overwrites what it writes and deletes nothing that it reads: the caller does that, once it
has the result.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from teleop_recorder.workers.pool import In, Out, Pool


def map_spending(
    pool: Pool,
    function: Callable[[In], Out],
    jobs: Sequence[In],
    spent: Callable[[In], Iterable[Path]],
) -> Iterator[Out]:
    """Deletes each job's `spent` files as it ends, so that images are never all on disk twice."""
    for job, result in zip(jobs, pool.map(function, jobs), strict=True):
        for path in spent(job):
            path.unlink(missing_ok=True)
        yield result


def run_spending(
    pool: Pool,
    function: Callable[[In], object],
    jobs: Sequence[In],
    spent: Callable[[In], Iterable[Path]],
) -> None:
    for _ in map_spending(pool, function, jobs, spent):
        pass


def move(source: Path, target: Path) -> None:
    """Does nothing if it was done before."""
    if source.exists() or not target.exists():
        source.replace(target)

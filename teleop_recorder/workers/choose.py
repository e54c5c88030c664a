"""Where the work runs."""

from collections.abc import Sequence
from pathlib import Path

from teleop_recorder.workers.local import LocalPool
from teleop_recorder.workers.pool import Pool, cores


def open_pool(
    workers: int | None = None, ray: str | None = None, shared: Sequence[Path] = ()
) -> Pool:
    """On the Ray cluster at `ray`, whose nodes must see `shared`; else here, on every core."""
    if ray is None:
        return LocalPool(workers or cores())
    from teleop_recorder.workers.cluster import RayPool

    return RayPool(ray, shared)

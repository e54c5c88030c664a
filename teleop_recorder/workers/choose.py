"""Where the work runs."""

from teleop_recorder.workers.local import LocalPool
from teleop_recorder.workers.pool import Pool, cores


def open_pool(workers: int | None = None, ray: str | None = None) -> Pool:
    """On the Ray cluster at the address `ray`, or else here, by default on every core."""
    if ray is None:
        return LocalPool(workers or cores())
    from teleop_recorder.workers.cluster import RayPool

    return RayPool(ray)

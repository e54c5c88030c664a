"""Workers on a Ray cluster whose nodes see the same storage at the same paths."""

import logging
from collections.abc import Callable
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.workers.pool import In, Out, Pool


class RayPool(Pool):
    def __init__(self, address: str) -> None:
        try:
            import ray
        except ImportError:
            raise TeleopError("--ray needs Ray: pip install '.[ray]'") from None
        self._ray = ray
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        self.workers = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        self._call = ray.remote(_call)

    def __exit__(self, error: object, *_: object) -> None:
        self._ray.shutdown()

    def _submit(self, function: Callable[[In], Out], argument: In) -> Callable[[], Out]:
        reference = self._call.remote(function, argument)
        return lambda: self._ray.get(reference)


def _call(function: Callable[[Any], Any], argument: Any) -> Any:
    return function(argument)

"""Workers on a Ray cluster whose nodes see the same storage at the same paths."""

import hashlib
import logging
import pickle
import socket
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import segment_marker
from segment_marker.errors import TeleopError
from teleop_recorder.workers.pool import In, Out, Pool

_RETRIES = 5
_CONNECT_S = 5


class RayPool(Pool):
    """A task whose worker or node dies is run again on another."""

    def __init__(self, address: str, shared: Sequence[Path]) -> None:
        try:
            import ray
        except ImportError:
            raise TeleopError("--ray needs Ray: install this package's [ray] extra") from None
        _reach(address)
        try:
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise TeleopError(f"cannot join the Ray cluster at {address}: {error}") from None
        self._ray, self._shared = ray, [path.absolute() for path in shared]
        self._remote = ray.remote(max_retries=_RETRIES)(_call)
        # A cluster that scales itself may have no worker until there is work.
        self.workers = max(int(ray.cluster_resources().get("CPU", 1)), 1)

    def __exit__(self, error: object, *_: object) -> None:
        self._ray.shutdown()  # ends this job's tasks, and not the cluster

    def _submit(self, function: Callable[[In], Out], argument: In) -> Callable[[], Out]:
        # Pickled as for a local worker; Ray's own way would make every array read-only.
        task = self._remote.remote(_code(), self._shared, pickle.dumps((function, argument)))

        def result() -> Any:
            errors = self._ray.exceptions
            try:
                return pickle.loads(self._ray.get(task))
            except errors.RayTaskError as error:
                if isinstance(error.cause, TeleopError | OSError):
                    raise error.cause from None
                raise
            except errors.RayError as error:
                gist = str(error).strip().splitlines()[0]
                raise TeleopError(f"Ray could not finish a task: {gist}") from None

        return result


def _reach(address: str) -> None:
    """Ray itself tries a wrong address for minutes."""
    if address in ("auto", "local"):
        return
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise TeleopError(f"{address!r} is not a Ray address: give HOST:PORT, or auto")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except OSError as error:
        raise TeleopError(f"no Ray cluster answers at {address}: {error}") from None


@cache
def _code() -> str:
    folders = Path(__file__).parents[1], Path(segment_marker.__file__).parent
    sources = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def _call(code: str, shared: list[Path], work: bytes) -> bytes:
    """A node that cannot see an episode would otherwise report the episode as damaged."""
    import cv2

    cv2.setNumThreads(0)
    node = f"the Ray node {socket.gethostname()}"
    if code != _code():
        raise TeleopError(f"{node} has another version of teleop_recorder: install this one")
    for path in shared:
        if not path.exists():
            raise TeleopError(f"{node} cannot see {path}: mount it there at the same path")
    function, argument = pickle.loads(work)
    return pickle.dumps(function(argument))

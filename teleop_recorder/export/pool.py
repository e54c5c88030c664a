"""Run a plain function over many inputs, on all of this machine's cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from segment_marker.errors import TeleopError

In = TypeVar("In")
Out = TypeVar("Out")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    """Its workers end with the `with` block, and with this process however it dies."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        # Forking saves each worker its imports, but is safe only before any thread starts.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork" if can_fork else "spawn")
        stop, self._stop = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(workers, context, _start_worker, (stop,))
        self._executor.submit(int)  # Forks now, before the caller starts a progress thread.

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            self._stop.send(None)
        self._executor.shutdown(cancel_futures=True)

    def map(self, function: Callable[[In], Out], inputs: Iterable[In]) -> Iterator[Out]:
        """Results in the order of `inputs`, which is read only a little ahead."""
        pending: deque[Future[Out]] = deque()
        try:
            for each in inputs:
                pending.append(self._executor.submit(function, each))
                if len(pending) > 32 * self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenProcessPool:
            raise TeleopError(
                "a worker was killed, perhaps for lack of memory; run the export again to resume"
            ) from None

    def run(self, function: Callable[[In], object], inputs: Iterable[In]) -> None:
        deque(self.map(function, inputs), maxlen=0)


def _start_worker(stop: Connection) -> None:
    import cv2

    cv2.setNumThreads(0)  # The pool already fills the cores.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    parent = multiprocessing.parent_process()

    def watch() -> None:
        wait([stop, parent.sentinel] if parent else [stop])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

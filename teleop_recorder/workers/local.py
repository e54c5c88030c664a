"""Worker processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait

from segment_marker.errors import TeleopError
from teleop_recorder.workers.pool import In, Out, Pool


class LocalPool(Pool):
    """Its workers also end with this process, however it dies."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        # Forking saves each worker its imports, but is safe only before any thread starts.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork" if can_fork else "spawn")
        stop, self._stop = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(workers, context, _start_worker, (stop,))
        self._executor.submit(int)  # Forks now, before the caller starts a progress thread.

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            self._stop.send(None)
        self._executor.shutdown(cancel_futures=True)

    def map(self, function: Callable[[In], Out], inputs: Iterable[In]) -> Iterator[Out]:
        try:
            yield from super().map(function, inputs)
        except BrokenProcessPool:
            raise TeleopError(
                "a worker was killed, perhaps for lack of memory; run the command again to resume"
            ) from None

    def _submit(self, function: Callable[[In], Out], argument: In) -> Callable[[], Out]:
        return self._executor.submit(function, argument).result


def _start_worker(stop: Connection) -> None:
    import cv2
    from threadpoolctl import threadpool_limits

    # The pool already fills the cores.
    cv2.setNumThreads(0)
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    parent = multiprocessing.parent_process()

    def watch() -> None:
        wait([stop, parent.sentinel] if parent else [stop])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""What the checks and the export ask of their workers, wherever those run."""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool(ABC):
    """Its work ends with the `with` block.

    A function may be run again after a worker dies, so it must cope with what it left behind.
    Paths must be absolute.
    """

    workers: int

    def __enter__(self) -> "Pool":
        return self

    @abstractmethod
    def __exit__(self, error: object, *_: object) -> None: ...

    def map(self, function: Callable[[In], Out], inputs: Iterable[In]) -> Iterator[Out]:
        """Results in the order of `inputs`, which is read only a little ahead."""
        pending: deque[Callable[[], Out]] = deque()
        for each in inputs:
            pending.append(self._submit(function, each))
            if len(pending) > 32 * self.workers:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()

    def run(self, function: Callable[[In], object], inputs: Iterable[In]) -> None:
        deque(self.map(function, inputs), maxlen=0)

    @abstractmethod
    def _submit(self, function: Callable[[In], Out], argument: In) -> Callable[[], Out]:
        """Gives a function that waits for the result."""


class Inline(Pool):
    """In the caller's own thread, for one episode at a time."""

    workers = 1

    def __exit__(self, error: object, *_: object) -> None:
        return None

    def _submit(self, function: Callable[[In], Out], argument: In) -> Callable[[], Out]:
        return lambda: function(argument)

"""How far a long command has got."""

import sys
import time
from contextlib import ExitStack
from typing import Any


class Progress(ExitStack):
    """On standard error: a bar at a terminal, and elsewhere a line every few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._bar: Any = None
        self._stage, self._due = "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        is_new, self._stage = stage != self._stage, stage
        if sys.stderr.isatty():
            self._bar = self._bar or self._start_bar()
            (task,) = self._bar.task_ids
            show = self._bar.reset if is_new else self._bar.update
            show(task, description=stage, completed=done, total=total)
        elif is_new or time.monotonic() >= self._due:
            self._due = time.monotonic() + 5
            print(f"{stage}: {done} of {total}", file=sys.stderr, flush=True)

    def _start_bar(self) -> Any:
        from rich import progress
        from rich.console import Console

        columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
        bar.add_task("")
        return self.enter_context(bar)

"""How our processes are told to end."""

import ctypes
import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from select import select

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOP_TIMEOUT_S = 10.0
"""Before each harder signal. Closing a long bag on a slow disk takes seconds."""

_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """A launcher that is killed must not leave a node behind, least of all one that drives."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def start_late() -> None:
    """For a node that `ready` does not need: it leaves the CPU to the others while they import."""
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # There is nothing to clean up yet.
    time.sleep(1)


def stop_children(pids: Iterable[int]) -> None:
    """Ask them to end, then insist, and return when they have."""
    handles = []
    for pid in pids:
        with suppress(ProcessLookupError):
            handles.append(os.pidfd_open(pid))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        for handle in handles:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, number)
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for handle in handles:
            select([handle], [], [], max(deadline - time.monotonic(), 0))
    for handle in handles:
        os.close(handle)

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
_LAUNCHER_VARIABLE = "TELEOP_LAUNCHER_PID"


def launcher_environment() -> dict[str, str]:
    """What a launcher adds to its children's environment, for `end_with_parent`."""
    return {_LAUNCHER_VARIABLE: str(os.getpid())}


def end_with_parent() -> None:
    """A launcher that is killed must not leave a node behind, least of all one that drives."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    # The kernel says nothing of a launcher that died while this process was importing.
    if (launcher := os.environ.get(_LAUNCHER_VARIABLE)) and _has_ended(int(launcher)):
        signal.raise_signal(signal.SIGTERM)


def _has_ended(pid: int) -> bool:
    try:
        with os.fdopen(os.pidfd_open(pid), "rb", buffering=0) as handle:
            return bool(select([handle], [], [], 0)[0])
    except ProcessLookupError:
        return True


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

"""Take only what the recording leaves."""

import ctypes
import os
import platform
from contextlib import suppress

_IOPRIO_SET = {"x86_64": 251, "aarch64": 30, "riscv64": 30, "armv7l": 314, "i686": 289}
_IOPRIO_WHO_PROCESS, _IOPRIO_IDLE = 1, 3 << 13


def single_threaded() -> None:
    """Call before numpy or OpenCV is imported."""
    for library in ("OMP", "OPENBLAS", "MKL", "OPENCV_FOR_THREADS"):
        ending = "NUM" if library.startswith("OPENCV") else "NUM_THREADS"
        os.environ[f"{library}_{ending}"] = "1"


def give_way() -> None:
    """The lowest CPU and disk priority, for this thread and for whatever it starts.

    Threads that exist keep theirs. DDS's must, since they share locks with the other nodes.
    """
    os.nice(19)
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    if number := _IOPRIO_SET.get(platform.machine()):
        ctypes.CDLL(None).syscall(number, _IOPRIO_WHO_PROCESS, 0, _IOPRIO_IDLE)

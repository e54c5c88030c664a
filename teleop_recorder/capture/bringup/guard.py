"""Run somebody else's program so that neither it nor its children outlive it or the launcher.

A camera that an orphan keeps open cannot be opened by the driver that replaces it.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from teleop_recorder.capture.lifetime import STOP_SIGNALS, STOP_TIMEOUT_S, end_with_parent

PREFIX = (sys.executable, "-m", "teleop_recorder.capture.bringup.guard")


def guard(argv: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an ignored one would be inherited
    # Waited for and not handled: a dying launcher signals once for each of its threads.
    awaited = {*STOP_SIGNALS, signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    end_with_parent()

    def prepare() -> None:
        end_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        child = subprocess.Popen(argv, start_new_session=True, preexec_fn=prepare)
    except OSError as error:
        print(f"error: cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127

    def signal_all(number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    while child.poll() is None:
        if signal.sigwait(awaited) in STOP_SIGNALS:
            # Once: a second Ctrl-C makes many programs skip their clean-up.
            signal_all(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_TIMEOUT_S / 2)
            break
    signal_all(signal.SIGKILL)
    code = child.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(guard(sys.argv[1:]))

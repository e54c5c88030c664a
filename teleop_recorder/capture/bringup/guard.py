"""Run somebody else's program so that neither it nor its children outlive it or the launcher.

A camera that an orphan keeps open cannot be opened by the driver that replaces it.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from teleop_recorder.capture.lifetime import STOP_SIGNALS, STOP_TIMEOUT_S, end_with_parent

PREFIX = (sys.executable, "-m", "teleop_recorder.capture.bringup.guard")


def guard(argv: list[str]) -> int:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # an ignored one would be inherited
    try:
        child = subprocess.Popen(argv, start_new_session=True, preexec_fn=end_with_parent)
    except OSError as error:
        print(f"error: cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127

    def signal_all(number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    last_resort = threading.Timer(STOP_TIMEOUT_S / 2, signal_all, [signal.SIGKILL])
    last_resort.daemon = True

    def stop(*_: object) -> None:
        # Once: a second Ctrl-C makes many programs skip their clean-up.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        signal_all(signal.SIGINT)
        last_resort.start()

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    code = child.wait()
    signal_all(signal.SIGKILL)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(guard(sys.argv[1:]))

import os
from contextlib import suppress
from pathlib import Path

from teleop_recorder.capture.lifetime import start_late

NICENESS = 10

if __name__ == "__main__":
    # Before any thread starts, since each has a priority of its own.
    os.nice(NICENESS)
    with suppress(OSError):
        # What `top` and `pgrep` call it, in place of "python".
        Path("/proc/self/comm").write_text("teleop_console")
    start_late()
    from teleop_recorder.capture.node import run_node
    from teleop_recorder.web.console.node import console

    run_node("console", console)

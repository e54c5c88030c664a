"""Real processes for tests."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

TELEOP = shutil.which("teleop", path=Path(sys.executable).parent) or shutil.which("teleop")


def wait_until(condition, what="the condition", timeout=30.0):
    """Poll until `condition()` is true, and return it. `what` may be a function."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(0.01)
    return result


def alive(processes):
    def lives(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [each for each in processes if lives(each)]


def teleop(*arguments, code=0, **options):
    """Run a `teleop` command to its end, and check its exit code."""
    argv = [TELEOP, *map(str, arguments)]
    done = subprocess.run(argv, capture_output=True, text=True, start_new_session=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


class Process:
    def __init__(self, argv, log, **options):
        self.argv = [str(each) for each in argv]
        self._log = log
        with log.open("wb") as file:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self.popen = subprocess.Popen(self.argv, start_new_session=True, **defaults | options)

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def children(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def child(self, module):
        """The one descendant that runs `module`."""
        (found,) = [each for each in self.children() if module in " ".join(each.cmdline()[:4])]
        return found

    def interrupt(self, timeout=20):
        """Ctrl-C, as a terminal sends it: to the whole group. Returns the exit code."""
        os.killpg(self.popen.pid, signal.SIGINT)
        return self.popen.wait(timeout)

    def kill(self):
        # Gently first: a killed DDS participant leaves its shared memory behind.
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            self.interrupt(timeout=5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

"""Run nodes as child processes, where there is no launch_ros."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from select import select

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup import guard
from teleop_recorder.capture.bringup.spec import RESPAWN_DELAY_S, NodeSpec
from teleop_recorder.capture.bringup.transport import transport_environment
from teleop_recorder.capture.lifetime import (
    STOP_SIGNALS,
    end_with_parent,
    launcher_environment,
    stop_children,
)
from teleop_recorder.capture.seams import BRING_UP_VARIABLE

_WATCHED = {*STOP_SIGNALS, signal.SIGCHLD}


def run_nodes(nodes: Sequence[NodeSpec]) -> int:
    for node in nodes:
        if not shutil.which(program := node.argv()[0]):
            raise TeleopError(f"{node.name}: cannot start {program!r}, which is not on PATH")
    environment = os.environ | transport_environment() | launcher_environment()
    environment[BRING_UP_VARIABLE] = "child processes"
    wake, notify = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    previous = {number: signal.signal(number, lambda *_: None) for number in _WATCHED}
    signal.set_wakeup_fd(notify)
    running: dict[int, subprocess.Popen[bytes]] = {}
    due = dict.fromkeys(range(len(nodes)), 0.0)
    try:
        while running or due:
            for index in [index for index, at in due.items() if at <= time.monotonic()]:
                del due[index]
                argv = [*(() if nodes[index].module else guard.PREFIX), *nodes[index].argv()]
                running[index] = subprocess.Popen(argv, env=environment, preexec_fn=end_with_parent)
            timeout = max(min(due.values()) - time.monotonic(), 0) if due else None
            if select([wake], [], [], timeout)[0] and set(os.read(wake, 256)) & set(STOP_SIGNALS):
                break
            for index, child in list(running.items()):
                if (code := child.poll()) is None:
                    continue
                node = nodes[index]
                del running[index]
                if node.ends_all(code):
                    return code if code >= 0 else 1
                again = "; starting it again" if node.respawn else ""
                print(f"{node.name} exited with code {code}{again}", file=sys.stderr, flush=True)
                if node.respawn:
                    due[index] = time.monotonic() + RESPAWN_DELAY_S
        return 0
    finally:
        stop_children(child.pid for child in running.values())
        for child in running.values():
            child.wait()
        signal.set_wakeup_fd(-1)
        for number, handler in previous.items():
            signal.signal(number, handler)
        os.close(wake)
        os.close(notify)

"""How far a mark's time is from its press, and what the operator node costs.

Run from the repository root: python -m benchmarks.marks [PRESSES]
"""

import fcntl
import os
import statistics
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from sensor_msgs.msg import Joy

from segment_marker.inputs.keycodes import key_code
from segment_marker.inputs.pedal import EV_KEY, INPUT_EVENT
from segment_marker.messages import ArmsState, RecorderState
from segment_marker.node.channels import publisher
from teleop_recorder.capture.bringup.transport import private_domain
from tests.operator.bench import DRIVEN, JOY, Bench, joy, operator_argv
from tests.support.graph import Graph
from tests.support.process import Process, wait_until


def errors(bench: Bench, name: str, press: Callable[[int], int], count: int) -> None:
    """Presses alternate between `fail` and `advance`, which keeps one episode running."""
    found = []
    for number in range(count):
        marks = len(bench.marks)
        pressed_ns = press(number % 2)
        found.append(abs(bench.mark(marks + 1)["stamp_ns"] - pressed_ns) / 1e6)
        time.sleep(0.04)
    within = sum(error <= 2 for error in found)
    print(
        f"{name:16} median {statistics.median(found):.3f} ms, worst {max(found):.3f} ms, "
        f"{within} of {count} within 2 ms"
    )


def mark_times(folder: Path, count: int) -> None:
    os.mkfifo(folder / "pedal")
    ours, theirs = os.openpty()
    inputs = f"{JOY}, {{type: pedal, path: pedal}}"
    process = Process(
        operator_argv(folder, inputs, needs_recorder="false", screen="false"),
        folder / "log",
        preexec_fn=lambda: fcntl.ioctl(theirs, termios.TIOCSCTTY, 0),
    )
    try:
        with Graph() as graph, (folder / "pedal").open("wb", buffering=0) as fifo:
            bench = Bench(graph)
            pad = bench.publisher(Joy, "/joy")
            bench.call("advance")
            bench.mark(1)

            def pedal(second: int) -> int:
                now_ns, code = time.time_ns(), key_code("BA"[second])
                for value in (1, 0):
                    fifo.write(
                        INPUT_EVENT.pack(*divmod(now_ns // 1000, 10**6), EV_KEY, code, value)
                    )
                return now_ns

            def gamepad(second: int, stamped: bool = True) -> int:
                down, up = joy(1 - second, stamp_ns=0), joy(stamp_ns=None if stamped else 0)
                now_ns = time.time_ns()
                pad.publish(joy(1 - second, stamp_ns=now_ns) if stamped else down)
                pad.publish(up)
                return now_ns

            def keyboard(second: int) -> int:
                now_ns = time.time_ns()
                os.write(ours, b" " if second else b"f")
                return now_ns

            errors(bench, "pedal", pedal, count)
            errors(bench, "Joy", gamepad, count)
            errors(bench, "Joy, no stamps", lambda second: gamepad(second, False), count)
            errors(bench, "keyboard", keyboard, count)
    finally:
        process.kill()


def cost(
    folder: Path, name: str, driven: bool = False, joy_hz: int = 0, moving: bool = False
) -> None:
    with Graph() as graph:
        bench, started = Bench(graph), time.monotonic()
        process = Process(operator_argv(folder, JOY, DRIVEN if driven else ""), folder / "log")
        try:
            bench.status()
            start_s = time.monotonic() - started
            pad = bench.publisher(Joy, "/joy")
            recorder, arms = publisher(graph.node, RecorderState), publisher(graph.node, ArmsState)

            def repeat(hertz: float, send: Callable[[], None]) -> None:
                def run() -> None:
                    while not graph.closing.wait(1 / hertz):
                        send()

                graph.in_background(run)

            def stick() -> None:
                message = joy()
                message.axes = [time.time() % 1 if moving else 0.0] * 6
                pad.publish(message)

            repeat(1, lambda: recorder(RecorderState(instance="one")))
            if driven:
                repeat(5, lambda: arms(ArmsState(stamp_ns=0, state="idle")))
            if joy_hz:
                repeat(joy_hz, stick)
            wait_until(lambda: "recorder" not in bench.status()["prompt"])
            time.sleep(2)
            before_ns = cpu_ns(process.popen.pid)
            time.sleep(5)
            share = (cpu_ns(process.popen.pid) - before_ns) / 5e9
            print(f"{name:26} {share:.2%} of a core; first status after {start_s:.1f} s")
        finally:
            process.kill()


def cpu_ns(pid: int) -> int:
    """The scheduler's own count: clock ticks are too coarse for so small a share."""
    threads = psutil.Process(pid).threads()
    stats = (Path(f"/proc/{pid}/task/{each.id}/schedstat").read_text() for each in threads)
    return sum(int(text.split()[0]) for text in stats)


def main() -> None:
    with private_domain() as environment, tempfile.TemporaryDirectory() as name:
        os.environ.update(environment)
        mark_times(Path(name), int(sys.argv[1]) // 2 * 2 if sys.argv[1:] else 50)
        cost(Path(name), "idle")
        cost(Path(name), "idle, driven arms", driven=True)
        cost(Path(name), "Joy at 100 Hz, at rest", joy_hz=100)
        cost(Path(name), "Joy at 100 Hz, moving", joy_hz=100, moving=True)


if __name__ == "__main__":
    main()

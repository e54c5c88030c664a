"""Run nodes with launch_ros, from a launch file or from a `teleop` command."""

import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from launch import LaunchDescription, LaunchService
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup import guard
from teleop_recorder.capture.bringup.plan import placed
from teleop_recorder.capture.bringup.spec import RESPAWN_DELAY_S, NodeSpec
from teleop_recorder.capture.bringup.transport import transport_environment
from teleop_recorder.capture.lifetime import (
    STOP_SIGNALS,
    STOP_TIMEOUT_S,
    launcher_environment,
    stop_children,
)
from teleop_recorder.capture.seams import BRING_UP_VARIABLE
from teleop_recorder.config.rig import Rig, load_rig

Argument = tuple[str, str | None]
"""A launch argument's description and default; with no default it is required."""

RIG: dict[str, Argument] = {"rig": ("Path of the rig file.", None)}
TASK: dict[str, Argument] = {
    "campaign": ("The campaign's folder.", None),
    "task": ("A task in campaign.yaml.", None),
    "conditions": ("The conditions as set up: key=value,key=value.", ""),
    "panel": ("Show the large prompt in the terminal; false prints plain lines.", "true"),
}
PLACE: dict[str, Argument] = {"namespace": ("Namespace of the nodes and relative topics.", "")}


class Given(dict[str, str]):
    """The values of a launch file's arguments."""

    def flag(self, name: str) -> bool:
        if (value := self[name].lower()) not in ("true", "false"):
            raise TeleopError(f"{name}:={self[name]} should be true or false")
        return value == "true"

    def number(self, name: str) -> float:
        try:
            return float(self[name])
        except ValueError:
            raise TeleopError(f"{name}:={self[name]} should be a number") from None

    def whole(self, name: str) -> int:
        if not (value := self.number(name)).is_integer():
            raise TeleopError(f"{name}:={self[name]} should be a whole number")
        return int(value)

    def pairs(self, name: str) -> list[str]:
        """Split key=value,key=value, where a value may hold commas."""
        return [pair for pair in re.split(r",(?=[^,=]*=)|,\s*$", self[name]) if pair.strip()]

    def rig(self) -> tuple[Rig, Path]:
        path = Path(self["rig"]).expanduser().absolute()
        return load_rig(path), path


def launch_description(
    arguments: Mapping[str, Argument], build: Callable[[Given], Sequence[NodeSpec]]
) -> LaunchDescription:
    """Declare `arguments` and start what `build` makes of them."""

    def start(context: Any) -> list[Any]:
        given = Given({name: context.launch_configurations[name] for name in arguments})
        nodes = placed(build(given), given.get("namespace", ""))
        return _actions(nodes, _fail)

    declared = [
        DeclareLaunchArgument(name, description=description, default_value=default)
        for name, (description, default) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _fail(node: NodeSpec, code: int) -> None:
    """An exception is the only way to make `ros2 launch` exit with an error."""
    raise TeleopError(f"{node.name} exited with code {code}")


def run_nodes(nodes: Sequence[NodeSpec]) -> int:
    codes: list[int] = []
    service = LaunchService(noninteractive=True)
    actions = _actions(nodes, lambda _, code: codes.append(code if code > 0 else 1))
    service.include_launch_description(LaunchDescription(actions))
    # launch sees a signal only if Python handles it, and has no answer to a closed terminal.
    caught: list[int] = []
    previous = {each: signal.signal(each, lambda n, _: caught.append(n)) for each in STOP_SIGNALS}
    signal.signal(signal.SIGHUP, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    try:
        failed = service.run()
    finally:
        # On SIGTERM it returns at once, while a bag may still be open.
        processes = (each for each in actions if isinstance(each, ExecuteProcess))
        running = (each.process_details for each in processes if each.return_code is None)
        stop_children(details["pid"] for details in running if details and "pid" in details)
        for number, handler in previous.items():
            signal.signal(number, handler)
    return codes[0] if codes else 0 if caught else failed


def _actions(nodes: Sequence[NodeSpec], failed: Callable[[NodeSpec, int], None]) -> list[Any]:
    environment = transport_environment() | {BRING_UP_VARIABLE: "launch_ros"}
    actions = [SetEnvironmentVariable(name, value) for name, value in environment.items()]
    for node in nodes:

        def on_exit(event: Any, context: Any, node: NodeSpec = node) -> Any:
            if context.is_shutdown or not node.ends_all(event.returncode):
                return None
            if event.returncode:
                failed(node, event.returncode)
            return Shutdown(reason=f"{node.name} has ended")

        process = _process(node)
        actions += [
            RegisterEventHandler(OnProcessExit(target_action=process, on_exit=on_exit)),
            process,
        ]
    return actions


def _process(node: NodeSpec) -> Any:
    options = {
        "output": "screen",
        "additional_env": launcher_environment(),
        "respawn": node.respawn,
        "respawn_delay": RESPAWN_DELAY_S,
        "sigterm_timeout": str(STOP_TIMEOUT_S),
        "sigkill_timeout": str(STOP_TIMEOUT_S),
    }
    if not node.module:
        options["prefix"] = shlex.join(guard.PREFIX)
    if node.command or node.launch_file:
        # A launch file gets a process of its own, so that it can be started again as a whole.
        return ExecuteProcess(cmd=node.argv(), name=node.name, **options)
    program = {"package": node.package, "executable": node.executable}
    if node.module:
        options |= {"arguments": ["-m", node.module]}
        program = {"executable": sys.executable}
    return Node(exec_name=node.name, ros_arguments=node.ros_arguments(), **program, **options)

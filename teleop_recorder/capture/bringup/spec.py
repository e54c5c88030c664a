"""A description of one process to start, whichever way it is started."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

RESPAWN_DELAY_S = 1.0


@dataclass(frozen=True)
class NodeSpec:
    """Exactly one of `module`, `executable`, `launch_file` and `command` says what runs."""

    name: str
    module: str | None = None
    """One of our nodes, run by this interpreter so that pip and colcon installs both work."""
    package: str | None = None
    executable: str | None = None
    launch_file: str | None = None
    """In `package`, or a path. `parameters` are its launch arguments."""
    command: tuple[str, ...] = ()
    """Run as it stands, with no ROS arguments."""
    namespace: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    respawn: bool = False
    """Start it again when it dies."""
    final: bool = False
    """When it exits, everything else stops."""

    def ends_all(self, exit_code: int) -> bool:
        """Our nodes exit with 2 on bad input, which starting again cannot mend."""
        return self.final or (self.module is not None and exit_code == 2)

    def argv(self) -> list[str]:
        """The command line. A package's executable or launch file goes through `ros2`."""
        if self.command:
            return list(self.command)
        if self.launch_file:
            arguments = [
                f"{key}:={value if isinstance(value, str) else json.dumps(value)}"
                for key, value in self.parameters.items()
            ]
            package = [self.package] if self.package else []
            return ["ros2", "launch", "--noninteractive", *package, self.launch_file, *arguments]
        if self.module:
            return [sys.executable, "-m", self.module, "--ros-args", *self.ros_arguments()]
        program = ["ros2", "run", str(self.package), str(self.executable)]
        return [*program, "--ros-args", *self.ros_arguments()]

    def ros_arguments(self) -> list[str]:
        remappings = {"__node": self.name, **self.remappings}
        if self.namespace:
            remappings["__ns"] = "/" + self.namespace.strip("/")
        arguments = [part for old, new in remappings.items() for part in ("-r", f"{old}:={new}")]
        for key, value in self.parameters.items():
            # JSON is YAML, and its quotes keep an id such as 007 a string.
            arguments += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments

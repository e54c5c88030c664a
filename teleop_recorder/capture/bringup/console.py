"""What to start for the operator's console in the browser."""

from typing import TYPE_CHECKING, Any

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.spec import NodeSpec

if TYPE_CHECKING:
    from teleop_recorder.capture.bringup.plan import Session


def console_node(
    session: "Session", token: str, host: str = "127.0.0.1", port: int | None = None
) -> NodeSpec:
    """`token` pairs the nodes of one launch. The secret that browsers need is never passed here.

    The node prints its address. Whatever goes wrong in it, the other nodes go on.
    """
    shared = {key: session.parameters[key] for key in ("rig", "campaign", "memory")}
    parameters: dict[str, Any] = shared | {"session": token, "host": host}
    if port is not None:
        if not 0 <= port <= 65535:
            raise TeleopError(f"the console's port, {port}, should be from 0 to 65535")
        parameters["port"] = port
    module = "teleop_recorder.web.console"
    return NodeSpec("console", module=module, parameters=parameters, respawn=True)

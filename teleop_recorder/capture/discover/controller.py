"""What a ros2_control controller's parameters say of the bare numbers that it takes."""

import time
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

_ASK_AGAIN_S = 2.0
_NAMES = ("joints", "interface_name")


class Controller:
    """Never blocks: call `poll` while the node spins."""

    def __init__(self, node: Node, name: str) -> None:
        self._client = node.create_client(GetParameters, f"{name}/get_parameters")
        self._asked: dict[str, Any] = {}
        self._asked_s = -_ASK_AGAIN_S

    def poll(self) -> bool:
        """Ask for what is not known yet, and say whether all is."""
        missing = [name for name in _NAMES if not self._answered(name)]
        due = time.monotonic() - self._asked_s >= _ASK_AGAIN_S
        if missing and due and self._client.service_is_ready():
            self._asked_s = time.monotonic()
            # One by one, since a node that lacks one name answers for none.
            for name in missing:
                self._drop(name)
                self._asked[name] = self._client.call_async(GetParameters.Request(names=[name]))
        return not missing

    def forget(self) -> None:
        for name in _NAMES:
            self._drop(name)
        self._asked_s = -_ASK_AGAIN_S

    @property
    def joints(self) -> tuple[str, ...]:
        return tuple(name for each in self._values("joints") for name in each.string_array_value)

    @property
    def interface(self) -> str:
        """Such as `position` or `velocity`; empty if it does not say."""
        return "".join(each.string_value for each in self._values("interface_name"))

    def _answered(self, name: str) -> bool:
        return name in self._asked and self._asked[name].done()

    def _values(self, name: str) -> list[Any]:
        """Nothing until all is answered, so that nobody acts on half of it."""
        return list(self._asked[name].result().values) if all(map(self._answered, _NAMES)) else []

    def _drop(self, name: str) -> None:
        if (request := self._asked.pop(name, None)) and not request.done():
            self._client.remove_pending_request(request)


def node_name(endpoint: Any) -> str:
    """The full name of a publisher's or a subscription's node."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"

"""Messages of a type that is known only at run time, taken from DDS without an executor."""

from importlib import import_module
from typing import Any

from rclpy.callback_groups import CallbackGroup

from segment_marker.errors import TeleopError


def message_class(type_name: str) -> Any:
    package, _, name = type_name.rpartition("/")
    try:
        return getattr(import_module(package.replace("/", ".")), name)
    except (ImportError, AttributeError):
        raise TeleopError(f"{type_name} is not installed; source its workspace") from None


def is_stamped(kind: Any) -> bool:
    """Whether it begins with a Header, which puts its stamp at bytes 4 to 12."""
    return next(iter(kind.get_fields_and_field_types().values()), "") == "std_msgs/Header"


def take_all(subscription: Any, limit: int) -> list[tuple[Any, dict[str, int]]]:
    """Waiting messages, with their DDS times and numbers. `take_message` is not public API."""
    handle, kind, raw, taken = subscription.handle, subscription.msg_type, subscription.raw, []
    take = handle.take_message
    with handle:
        for _ in range(limit):
            if (item := take(kind, raw)) is None:
                break
            taken.append(item)
    return taken


class NeverRun(CallbackGroup):
    """Keeps an executor away from the subscriptions that `take_all` empties."""

    def can_execute(self, entity: object) -> bool:
        return False

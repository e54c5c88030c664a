"""One action topic: its publisher, its message, and whether it is safe to use."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32, Float32MultiArray, Float64, Float64MultiArray, MultiArrayDimension
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from teleop_recorder.bags.joints import Values, order_label
from teleop_recorder.capture.discover.controller import Controller, node_name
from teleop_recorder.config.arm import Arm
from teleop_recorder.config.streams import Part

_COMMANDS = {kind.__name__: kind for kind in (JointState, JointTrajectory, Float64MultiArray)}
_NUMBERS = (Float32, Float64)
_ARRAYS = (Float32MultiArray, Float64MultiArray)
_NOT_POSITIONS = ("velocity", "acceleration", "effort")


def _type_name(kind: Any) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class Outlet:
    def __init__(self, node: Node, arm: Arm, part: Part, joints: Sequence[str], frame: str) -> None:
        self.joints = tuple(joints)
        self._node = node
        self._part = part
        self._frame = frame
        self._topic = node.resolve_topic_name(part.topic)
        self._kind: Any = None
        self._publisher: Any = None
        self._controllers = _Controllers(node)
        self._grips = arm.leader is not None and all(map(arm.is_gripper, joints))
        self._order_stated = bool(part.joints or arm.action_joints) or len(joints) == 1
        self._order = self.joints
        if arm.cartesian and part is arm.action[0]:
            self._open(PoseStamped)
        elif arm.leader and not part.field:
            self._horizon = Duration(seconds=arm.leader.time_from_start).to_msg()
            self._open(_COMMANDS[arm.leader.command_type])

    def obstacle(self, engaged: bool) -> str | None:
        """Look at the graph, and say why nothing may be sent."""
        listeners = self._node.get_subscriptions_info_by_topic(self._topic)
        types = {each.topic_type for each in listeners}
        if self._kind is None:
            kinds = _ARRAYS if len(self.joints) > 1 else (*_NUMBERS, *_ARRAYS)
            if not (kind := next((each for each in kinds if _type_name(each) in types), None)):
                choices = " or ".join(each.__name__ for each in kinds)
                return f"nothing subscribes to {self._topic} as {choices}"
            self._open(kind)
        if self._node.count_publishers(self._topic) > 1:
            names = list(map(node_name, self._node.get_publishers_info_by_topic(self._topic)))
            if (own := self._node.get_fully_qualified_name()) in names:
                names.remove(own)
            return f"another publisher is on {self._topic}: {', '.join(names)}"
        if others := types - {_type_name(self._kind)}:
            return f"{self._topic} is read as {min(others)}, not as {self._kind.__name__}"
        return self._settle_order(listeners, engaged) if self._kind in _ARRAYS else None

    def send(self, command: Values, stamp: Any) -> None:
        part = self._part
        numbers = [(command[joint] - part.offset) / part.scale for joint in self._order]
        message = self._kind()
        if self._kind is JointState:
            message.name, message.position = self._order, numbers
        elif self._kind is JointTrajectory:
            message.joint_names = self._order
            message.points = [
                JointTrajectoryPoint(positions=numbers, time_from_start=self._horizon)
            ]
        elif self._kind is PoseStamped:
            message.header.frame_id = self._frame
            p, q = message.pose.position, message.pose.orientation
            p.x, p.y, p.z, q.x, q.y, q.z, q.w = numbers
        elif self._kind in _ARRAYS:
            size, label = len(numbers), order_label(self._order)
            message.layout.dim = [MultiArrayDimension(label=label, size=size, stride=size)]
            message.data = numbers
        else:
            (message.data,) = numbers
        if hasattr(message, "header"):
            message.header.stamp = stamp
        self._publisher.publish(message)

    def _open(self, kind: Any) -> None:
        self._kind = kind
        self._publisher = self._node.create_publisher(kind, self._part.topic, 50)

    def _settle_order(self, listeners: list[Any], engaged: bool) -> str | None:
        controllers = self._controllers.of(listeners)
        for name, each in controllers.items():
            # Taken as a speed, a position runs the arm away. A gripper may well take a force.
            if each.interface in _NOT_POSITIONS and not self._grips:
                return f"{name} takes {each.interface} commands, not positions"
        orders = {name: each.joints for name, each in controllers.items() if each.joints}
        if self._order_stated or engaged:
            # A controller may name its joints otherwise; only the same names can contradict.
            for name, order in orders.items():
                same_joints = sorted(order) == sorted(self._order)
                if order != self._order and (same_joints or len(order) != len(self._order)):
                    return f"{name} takes {', '.join(order)}, not {', '.join(self._order)}"
            return None
        if len(set(orders.values())) != 1:
            return (
                f"the order of the numbers on {self._topic} is unknown: set `action_joints`, "
                "or start a controller that has a `joints` parameter"
            )
        name, order = orders.popitem()
        if sorted(order) != sorted(self.joints):
            return f"{name} takes {', '.join(order)}, not {', '.join(self.joints)}"
        self._order = order
        return None


class _Controllers:
    """A topic's subscribers, by name. One that starts again is asked again."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._known: dict[str, Controller] = {}
        self._seen: set[bytes] = set()

    def of(self, listeners: list[Any]) -> dict[str, Controller]:
        present = {}
        for listener in listeners:
            if "_UNKNOWN_" in (name := node_name(listener)):
                continue
            if name not in self._known:
                self._known[name] = Controller(self._node, name)
            present[name] = controller = self._known[name]
            if (key := bytes(listener.endpoint_gid)) not in self._seen:
                self._seen.add(key)
                controller.forget()
            controller.poll()
        return present

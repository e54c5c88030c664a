"""Start the operator node with its devices, screen and sounds."""

import threading

from rclpy.node import Node

from segment_marker.node.operator import OperatorNode


def run_operator(node, stopping, setup, inputs, cause_services, screen, sounds):  # type: ignore
    operator = OperatorNode(
        node,
        setup,
        inputs,
        cause_services,
        lambda each: node.get_logger().info(
            getattr(each, "prompt", None) or each.text or each.sound
        ),
    )
    thread = threading.Thread(target=operator.run)
    thread.start()
    while thread.is_alive() and not stopping.wait(0.5):
        pass
    operator.end()
    thread.join()

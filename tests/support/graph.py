"""A real ROS node for tests to publish and listen with."""

import json
import threading

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Graph:
    def __enter__(self):
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.closing = threading.Event()
        self._threads = []
        self.in_background(self._spin)
        return self

    def __exit__(self, *_):
        self.closing.set()
        for thread in self._threads:
            thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _spin(self):
        while not self.closing.is_set():
            self._executor.spin_once(timeout_sec=0.05)

    def in_background(self, function):
        """Run `function`, which must return once `closing` is set."""
        self._threads.append(threading.Thread(target=function))
        self._threads[-1].start()

    def collect(self, kind, topic, qos=1000, convert=lambda message: message, **options):
        """A list that grows with each message on `topic`."""
        received = []
        self.node.create_subscription(
            kind, topic, lambda message: received.append(convert(message)), qos, **options
        )
        return received

    def collect_json(self, topic, qos=LATCHED):
        return self.collect(String, topic, qos, lambda message: json.loads(message.data))

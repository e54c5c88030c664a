"""Play a bag through rosbag2 with every topic under /replay, where it can command nothing."""

import threading
from contextlib import suppress
from pathlib import Path

import rosbag2_py
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from segment_marker.errors import TeleopError
from segment_marker.node.raw import message_class
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.campaign.episode import HEADER
from teleop_recorder.capture.bringup.replay import PREFIX
from teleop_recorder.capture.node import parameter, run_node

_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def replay(node: Node, stopping: threading.Event) -> None:
    bag = Path(parameter(node, "bag", "", "The episode's folder."))
    start_ns = parameter(node, "start_ns", 0, "Log time to start at; 0 is the beginning.")
    end_ns = parameter(node, "end_ns", 0, "Log time to end at; 0 is the end.")
    try:
        metadata = rosbag2_py.Info().read_metadata(str(bag), "")
    except RuntimeError as error:
        raise TeleopError(f"{bag}: {error}") from None
    types = {
        t.topic_metadata.name: t.topic_metadata.type for t in metadata.topics_with_message_count
    }

    options = rosbag2_py.PlayOptions()
    # Only topics that have a remapping can be played.
    options.topics_to_filter = list(types)
    rules = [f"__ns:={PREFIX}", *(f"{topic}:={PREFIX}/{topic.lstrip('/')}" for topic in types)]
    options.topic_remapping_options = ["--ros-args", *(p for rule in rules for p in ("-r", rule))]
    options.rate = parameter(node, "rate", 1.0, "Speed; 1 is real time.")
    options.loop = parameter(node, "loop", False, "Play it again and again.")
    options.disable_keyboard_controls = True
    # Subscribers can take 3 s to find a new publisher. The delay also comes before each loop.
    options.delay = 1.0 if options.loop else 3.5
    options.wait_acked_timeout = 1000
    if end_ns:
        options.playback_until_timestamp = end_ns
    if start_ns:
        # Seconds are rounded, and the segment's own mark must not be missed.
        options.start_offset = max((start_ns - metadata.starting_time.nanoseconds) / 1e9 - 1e-6, 0)
        # The player skips what lies before the start, but a viewer needs these.
        static = {topic: types[topic] for topic in (HEADER.topic, "/tf_static") if topic in types}
        publishers = {
            topic: node.create_publisher(message_class(name), PREFIX + topic, _LATCHED)
            for topic, name in static.items()
        }
        for topic, log_ns, payload in read_topics(bag, list(static)):
            if log_ns < start_ns:
                publishers[topic].publish(payload)
    if not stopping.is_set():
        with suppress(KeyboardInterrupt):
            rosbag2_py.Player().play(rosbag2_py.StorageOptions(str(bag)), options)


if __name__ == "__main__":
    run_node("replay", replay)

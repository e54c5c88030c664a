"""The shipped Fast DDS profile, between two hosts made of network namespaces."""

import os
import subprocess
import sys

import pytest

from teleop_recorder.capture.bringup.transport import PROFILE_VARIABLES, transport_environment

NODE = """
import sys, time, rclpy
from std_msgs.msg import String
rclpy.init()
node, heard = rclpy.create_node(sys.argv[1]), set()
node.create_subscription(String, "hello", lambda message: heard.add(message.data), 10)
publisher, end = node.create_publisher(String, "hello", 10), time.monotonic() + float(sys.argv[2])
while time.monotonic() < end and len(heard) < 2:
    publisher.publish(String(data=sys.argv[1]))
    rclpy.spin_once(node, timeout_sec=0.05)
    time.sleep(0.05)
print(*sorted(heard))
for _ in range(10):
    publisher.publish(String(data=sys.argv[1]))
    time.sleep(0.05)
rclpy.shutdown()
"""
WIRING = """
ip netns add $0 && ip netns add $1 && ip -n $0 link add wire type veth peer name wire netns $1 &&
ip -n $0 address add 192.0.2.1/24 dev wire && ip -n $1 address add 192.0.2.2/24 dev wire &&
for host in $0 $1; do
  ip -n $host link set lo up && ip -n $host link set wire up &&
  ip -n $host route add default dev wire
done
"""


@pytest.fixture
def hosts():
    names = [f"teleop{os.getpid()}{end}" for end in "ab"]
    failed = subprocess.run(["sh", "-c", WIRING, *names], capture_output=True).returncode
    try:
        if failed:
            pytest.skip("needs iproute2 and the right to make network namespaces")
        yield names
    finally:
        subprocess.run(
            ["sh", "-c", "ip netns del $0; ip netns del $1", *names], capture_output=True
        )


@pytest.mark.ros
@pytest.mark.parametrize(
    ("reach", "seconds", "heard"), [("SUBNET", 30, ["a b", "a b"]), ("LOCALHOST", 4, ["a", "b"])]
)
def test_other_machines_are_reached_unless_told_otherwise(hosts, reach, seconds, heard):
    environment = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": reach}
    assert environment[PROFILE_VARIABLES[0]].endswith("fastdds.xml")
    nodes = [
        subprocess.Popen(
            ["ip", "netns", "exec", host, sys.executable, "-c", NODE, host[-1], str(seconds)],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for host in hosts
    ]
    assert [node.communicate()[0].strip() for node in nodes] == heard


def test_a_users_own_profile_is_left_alone(monkeypatch):
    for name in PROFILE_VARIABLES:
        monkeypatch.delenv(name)
    assert transport_environment()[PROFILE_VARIABLES[0]].endswith("config/fastdds.xml")
    monkeypatch.setenv(PROFILE_VARIABLES[1], "mine.xml")
    assert transport_environment() == {}

import math
import signal
from itertools import pairwise

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float32, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from segment_marker.messages import Drive
from teleop_recorder.bags.joints import read_part
from teleop_recorder.config.streams import Part
from tests.arms.bench import Bench, by_name, joint_state, seconds
from tests.arms.rigs import HOME, LIMITS, led_arm, posed_arm
from tests.support.process import wait_until

pytestmark = pytest.mark.ros

# The long timeout keeps a busy test machine from causing holds.
PATIENT = {"timeout": 2}


def arm(leader=(), **keys):
    return led_arm(PATIENT | dict(leader), **keys)


@pytest.fixture
def bench(graph, spawn, tmp_path):
    return Bench(graph, spawn, tmp_path)


def test_a_leader_far_from_the_follower_causes_no_jump(bench):
    commands = bench.listen(JointState, to_values=by_name)
    bench.leader = {"gripper": 0.5, "other": 9, "elbow": -0.2, "shoulder": 1.75}
    bench.follower["shoulder"] = 0.25
    bench.start(arm({"max_speed": 2, "approach_speed": 1.5}))
    bench.let_pass()
    assert bench.states[-1]["state"] == "idle"
    assert not commands

    bench.engage()
    assert bench.reaches("tracking")["control"] == "operator"
    wait_until(lambda: bench.follower == {"shoulder": 1.75, "elbow": -0.2, "gripper": 0.5})
    assert by_name(commands[0]) == {"shoulder": 0.25, "elbow": 0, "gripper": 0}
    for before, after in pairwise(commands[:]):
        step = abs(after.position[0] - before.position[0])
        assert step <= 1.5 * min(seconds(after) - seconds(before), 0.05) + 1e-5

    bench.engagement = None
    bench.reaches("idle")
    bench.let_pass()
    sent = len(commands)
    bench.leader = {"shoulder": 0.25, "elbow": 0, "gripper": 0}
    bench.follower = bench.follower | {"elbow": -0.3}
    bench.let_pass()
    assert len(commands) == sent
    bench.engage()
    wait_until(lambda: len(commands) > sent)
    assert by_name(commands[sent]) == {"shoulder": 1.75, "elbow": -0.3, "gripper": 0.5}

    assert bench.process.interrupt() == 0
    assert "stopped" in bench.reaches("holding")["reason"]


def test_refusals_and_holds(bench):
    commands = bench.listen(JointState)
    state = bench.sources.pop("state")
    bench.engagement = "from before the node started"
    bench.start(arm({"timeout": 0.8}))
    assert "before the arms node" in bench.reaches("holding")["reason"]
    bench.refused("no data from main.state")
    bench.sources["state"] = state
    node = bench.graph.node
    rival = node.create_publisher(JointState, bench.topic("commands"), 1)
    bench.refused("another publisher is on")
    assert bench.states[-1]["reason"].endswith(": /test")
    assert not commands

    node.destroy_publisher(rival)
    bench.engage()
    rival = node.create_publisher(JointState, bench.topic("commands"), 1)
    assert "another publisher" in bench.reaches("holding")["reason"]
    node.destroy_publisher(rival)

    bench.engage()
    bench.leader = bench.leader | {"elbow": math.nan}
    assert "NaN for elbow" in bench.reaches("holding")["reason"]
    bench.leader = bench.leader | {"elbow": 0}

    bench.engage()
    bench.process.popen.send_signal(signal.SIGSTOP)
    resume = bench.rounds + 100
    wait_until(lambda: bench.rounds > resume)
    bench.process.popen.send_signal(signal.SIGCONT)
    assert "silent" in bench.reaches("holding")["reason"]

    bench.engage()
    # Another launch's operator does not keep the arm alive.
    theirs = Drive(session="theirs", engagement=bench.engagement)
    bench.sources["teleop/drive"] = lambda: String(data=theirs.to_json())
    assert "operator node" in bench.reaches("holding")["reason"]
    assert {tuple(command.position) for command in commands} == {(0, 0, 0)}


def test_an_array_takes_its_order_from_the_controller(bench):
    commands = bench.listen(Float64MultiArray)
    bench.leader = bench.follower = {"shoulder": 0.1, "elbow": 0.2, "gripper": 0.3}
    bench.start(arm({"command_type": "float64multiarray"}))
    bench.refused("set `action_joints`")
    assert not commands

    bench.graph.node.declare_parameter("joints", ["gripper", "shoulder", "elbow"])
    bench.listen(Float64MultiArray)
    bench.engage()
    wait_until(lambda: commands)
    assert list(commands[0].data) == [0.3, 0.1, 0.2]
    assert read_part(commands[0], Part(topic="t"), list(LIMITS)) == bench.leader


def test_positions_are_never_sent_to_a_velocity_controller(bench):
    bench.graph.node.declare_parameter("joints", list(LIMITS))
    bench.graph.node.declare_parameter("interface_name", "velocity")
    commands = bench.listen(Float64MultiArray)
    bench.start(arm({"command_type": "Float64MultiArray"}))
    bench.refused("takes velocity commands, not positions")
    assert not commands


def test_split_topics_and_a_trajectory_in_simulation_time(bench):
    def gripper(topic, **keys):
        return {"topic": topic, "field": "data", "joints": ["gripper"], **keys}

    def state():
        name = "elbow" if bench.rounds % 2 else "shoulder"
        return joint_state({name: bench.follower[name]})

    def clock():
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(10**9 + bench.rounds * 5_000_000, 10**9)
        return message

    def obey(message):
        return dict(zip(message.joint_names, message.points[0].positions, strict=True))

    commands = bench.listen(JointTrajectory, to_values=obey)
    squeezes = bench.listen(Float32, "squeeze")
    bench.leader = {"elbow": 0.2, "shoulder": 0.0}
    bench.sources |= {
        "state": state,
        "trigger": lambda: Float32(data=0.25),
        "width": lambda: Float32(data=0.0),
        "/clock": clock,
    }
    leader = {"command_type": "JointTrajectory", "parts": [gripper("trigger")]}
    parts = {
        "state": ["state", gripper("width")],
        "action": ["commands", gripper("squeeze", scale=0.01)],
    }
    bench.start(arm(leader, **parts), use_sim_time=True)
    bench.engage()
    bench.reaches("tracking")
    wait_until(lambda: bench.follower["elbow"] == 0.2 and squeezes[-1].data == 25)
    assert commands[-1].joint_names == ["shoulder", "elbow"]
    assert commands[-1].points[0].time_from_start.nanosec == 100_000_000
    assert 1 < seconds(commands[-1]) < 1000
    for before, after in pairwise(commands[:]):
        step = obey(after)["elbow"] - obey(before)["elbow"]
        assert step <= 0.5 * (seconds(after) - seconds(before)) + 1e-9


def test_a_policy_then_a_vr_controller_drive_a_pose_and_a_gripper(bench):
    def stamped(x):
        message = PoseStamped()
        message.header.frame_id = "base_link"
        position = message.pose.position
        position.x, position.y, position.z = x, *HOME[1:]
        return message

    def reaches(x, opening):
        def there():
            return commands[-1].pose.position.x, squeezes[-1].position[0]

        wait_until(lambda: commands and squeezes and there() == pytest.approx((x, opening)))

    hand = {"x": 2.0, "trigger": 0.0}
    commands, squeezes = bench.listen(PoseStamped), bench.listen(JointState, "squeeze")
    del bench.sources["leader"]
    bench.sources |= {
        "tool": lambda: commands[-1] if commands else stamped(HOME[0]),
        "hand": lambda: stamped(hand["x"]),
        "joy": lambda: Joy(axes=[hand["trigger"]], buttons=[1]),
        "policy": lambda: stamped(0.45),
        "policy_grip": lambda: Float32(data=0.25),
    }
    only = {"joints": ["gripper"]}
    keys = {
        "state": "state",
        "action": ["commands", {"topic": "squeeze", **only}],
        "leader": {"topic": "joy", "field": "axes.0", "limits": {"gripper": [0, 1]}}
        | only
        | PATIENT,
        "policy": {"topic": "policy", "parts": {"topic": "policy_grip", **only}},
    }
    clutch = {"topic": "joy", "field": "buttons.0"}
    bench.start(posed_arm({"clutch": clutch, **PATIENT}, **keys, **only))
    bench.engage()
    assert bench.reaches("tracking")["control"] == "policy"
    reaches(0.45, 0.25)
    bench.intervening = True
    bench.until(lambda state: state["control"] == "operator")
    bench.let_pass()
    hand.update(x=1.9, trigger=0.5)
    reaches(0.35, 0.75)
    bench.intervening = False
    reaches(0.45, 0.25)
    assert commands[-1].header.frame_id == "base_link"

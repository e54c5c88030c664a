import re
from pathlib import Path
from types import SimpleNamespace as Bag

import numpy as np
import pytest
import yaml
from rosbags.typesys import Stores, get_typestore

from segment_marker.errors import TeleopError
from teleop_recorder.bags.joints import read_part, read_points
from teleop_recorder.config.rig import Rig, load_rig
from teleop_recorder.config.streams import Part
from tests.arms.rigs import LIMITS, led_arm, posed_arm

GRIPPER = {"topic": "grip", "field": "data", "joints": ["gripper"]}
PLAIN = {"joints": list(LIMITS), "state": "state"}


@pytest.fixture
def load(tmp_path):
    def load(arm):
        path = tmp_path / "rig.yaml"
        path.write_text(yaml.safe_dump({"name": "test", "arms": {"main": arm}}))
        rig = load_rig(path)
        assert Rig.model_validate(rig.model_dump(mode="json")) == rig
        return rig.arms["main"]

    return load


@pytest.mark.parametrize(
    ("arm", "streams"),
    [
        (PLAIN, "state"),
        ({"pose": "tool"}, ""),
        ({"pose": "tool", "joints": ["gripper"], "state": GRIPPER}, "state"),
        (led_arm({"max_speed": [1, 2, 3]}, policy="policy"), "state action leader policy"),
        (
            led_arm({"parts": [GRIPPER]}, action=["commands", GRIPPER | {"topic": "squeeze"}]),
            "state action action.2 leader leader.2",
        ),
        (posed_arm(), "action controller clutch"),
        (posed_arm({"gamepad": {"x": 1}, "clutch": "/joy"}), "action controller"),
    ],
)
def test_valid_arms_and_what_is_recorded(load, arm, streams):
    assert [each.name for each in load(arm).streams("main")] == [
        f"main.{name}" for name in streams.split()
    ]


def test_the_examples_in_the_docs_load(load):
    text = (Path(__file__).parents[2] / "docs/teleoperation.md").read_text()
    blocks = [yaml.safe_load(each) for each in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)]
    leader, cartesian, policy, parts = blocks
    assert load(leader["arms"]["main"] | policy).driven
    assert load(cartesian["arms"]["main"]).action_names[-2:] == ("qw", "gripper")
    assert load(parts).action_names[-1] == "base_speed"


def test_an_action_is_laid_out_over_its_topics(load):
    base = {"topic": "cmd_vel", "field": "linear.x", "joints": ["drive"]}
    order = ["drive", "elbow", "shoulder"]
    arm = load(PLAIN | {"action": ["commands", base, GRIPPER], "action_joints": order})
    assert [joints for _, joints in arm.action_layout] == [
        ("elbow", "shoulder"),
        ("drive",),
        ("gripper",),
    ]
    assert arm.action_names == ("shoulder", "elbow", "gripper", "drive")


@pytest.mark.parametrize(
    ("arm", "error"),
    [
        ({}, "state: is required"),
        ({"state": "state"}, "joints: is required"),
        (PLAIN | {"joints": ["a", "a"]}, "joints: 'a' appears twice"),
        (PLAIN | {"state": GRIPPER}, "state: no topic supplies shoulder, elbow"),
        (PLAIN | {"state": ["s", GRIPPER, GRIPPER]}, "state.2.joints: 'gripper' appears twice"),
        (PLAIN | {"state": {"topic": "s", "field": "data"}}, "is required with `field`"),
        (PLAIN | {"action": GRIPPER | {"joints": ["griper"]}}, "did you mean 'gripper'"),
        (PLAIN | {"policy": "policy"}, "policy: needs a `leader`"),
        (led_arm(action=[]), "action: is required to drive"),
        (led_arm(action="leader"), "leader is also one of this arm's inputs"),
        (led_arm(action=["a", "b"]), "action.1.joints: is required"),
        (led_arm(action=GRIPPER | {"field": "cmd"}), "driving 'cmd' is not supported"),
        (led_arm(action_joints=["elbo"]), "action_joints: no joint is called 'elbo'"),
        (led_arm({"limits": {"elbow": [0, 1]}}), "is required for shoulder, gripper too"),
        (led_arm({"limits": LIMITS | {"elbow": [1, 0]}}), "limits.elbow: should be [lowest"),
        (led_arm({"max_speed": 0}), "max_speed: should be greater than 0"),
        (led_arm({"max_speed": "inf"}), "max_speed: should be a finite number"),
        (led_arm({"max_speed": {"elbow": -1}}), "max_speed.elbow: should be greater"),
        (led_arm({"max_speed": [1, 2]}), "has 2 numbers for 3 joints"),
        (led_arm({"map": {"elbow": {"sign": 2}}}), "sign: should be 1 or -1"),
        (led_arm({"command_type": "Float64MultiArray"}, policy="p"), "order of its numbers"),
        (posed_arm(pose=None, **PLAIN), "pose: is required with `cartesian`"),
        (posed_arm({"controller": None}), "either `controller` or `gamepad`"),
        (posed_arm(action=["commands", GRIPPER], **PLAIN), "leader: is required to drive"),
    ],
)
def test_bad_arms_are_refused_by_key(load, arm, error):
    with pytest.raises(TeleopError) as raised:
        load(arm)
    assert error in str(raised.value)


def test_messages_read_from_a_bag_give_values_by_name():
    types = get_typestore(Stores.ROS2_JAZZY).types
    part, none = Part(topic="t"), np.zeros(0)
    state = types["sensor_msgs/msg/JointState"](None, ["b", "c", "a"], np.arange(3.0), none, none)
    assert read_part(state, part, ["a", "b"]) == {"a": 2, "b": 0}

    point = types["trajectory_msgs/msg/JointTrajectoryPoint"](
        np.ones(1), none, none, none, types["builtin_interfaces/msg/Duration"](1, 5)
    )
    trajectory = types["trajectory_msgs/msg/JointTrajectory"](None, ["b"], [point])
    assert read_points(trajectory, part, ["a", "b"]) == [(1_000_000_005, {"b": 1})]

    for label, expected in [("", {"a": 0, "b": 1}), ("b,a", {"a": 1, "b": 0})]:
        dimension = types["std_msgs/msg/MultiArrayDimension"](label, 2, 2)
        layout = types["std_msgs/msg/MultiArrayLayout"]([dimension], 0)
        array = types["std_msgs/msg/Float64MultiArray"](layout, np.arange(2.0))
        assert read_part(array, part, ["a", "b"]) == expected

    scaled = Part(topic="t", field="data[1]", scale=3, offset=1)
    assert read_part(array, scaled, ["a"]) == {"a": 4}


@pytest.mark.parametrize(
    ("message", "field", "error"),
    [
        (Bag(data=[1.0, 2.0]), None, "2 numbers for 1 joints"),
        (Bag(data="1"), None, "not a number"),
        (Bag(linear=Bag(x=1)), "linear", "not a number"),
        (Bag(linear=Bag(x=1)), "linear.w", "no field 'linear.w'"),
        (Bag(linear=Bag(x=1)), None, "say which `field`"),
    ],
)
def test_an_unreadable_message_is_named(message, field, error):
    with pytest.raises(TeleopError, match=error):
        read_part(message, Part(topic="t", field=field), ["a"])

"""Each way of driving, through `teleop record`, and what the bag then holds."""

import os
import time

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, String

from tests.arms.bench import by_name, joint_state
from tests.arms.rigs import HOME, REST, led_arm, posed_arm
from tests.operator.test_inputs import A, key
from tests.support.process import wait_until
from tests.support.studio import RIG, WRIST, Studio, frame, json_of, read_bag, show

pytestmark = pytest.mark.ros
ONLY_ENGAGE = ["you to engage the arms"]


class Cell(Studio):
    """A camera, and an arm that is wherever it was last told to be."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.feed(WRIST, frame, 30)
        self.arms = self.graph.collect_json("/teleop/arms")
        self.now = {}

    def stream(self, topic, message, rate=50):
        """Publish `now[topic]` from here on."""
        self.now[topic] = message
        self.feed(topic, lambda _: self.now[topic], rate)

    def obey(self, kind, topic, convert=lambda command: command):
        def follow(command):
            self.now[topic] = convert(command)
            return command

        self.commands = self.graph.collect(kind, "/commands", convert=follow)

    def begin(self, arm, **rig):
        self.set_rig(arms={"main": arm}, **rig)
        self.record()
        self.pedals.wait_for(where=lambda status: status.get("waiting_for") == ONLY_ENGAGE)

    def engage(self, press=None):
        def tracks():
            if self.arms[-1]["state"] in ("idle", "holding"):
                press() if press else self.pedals.press("engage", expect_mark=False)
            return self.arms[-1]["state"] == "tracking"

        wait_until(lambda: self.arms)
        wait_until(tracks, lambda: self.arms[-1])

    def reaches(self, read, value):
        def there():
            return read(self.commands[-1]) == pytest.approx(value, abs=1e-6)

        wait_until(there, lambda: f"{value}: {self.commands[-1]} {self.arms[-1]}")

    def finish(self):
        self.pedals.press("advance")
        (folder,) = self.saved()
        return show(folder), read_bag(folder)


@pytest.fixture
def cell(tmp_path, graph, spawn):
    return Cell(tmp_path / "campaign", graph, spawn)


def pose_at(x, y, z):
    message = PoseStamped()
    message.header.frame_id = "base_link"
    message.pose.position.x, message.pose.position.y, message.pose.position.z = x, y, z
    return message


def xyz(message):
    return message.pose.position.x, message.pose.position.y, message.pose.position.z


def stored(bag, topic, kind):
    return [deserialize_message(payload, kind) for payload in bag[topic]]


def test_a_gamepad_drives_to_the_edge_of_the_workspace(cell):
    cell.stream("/tool", pose_at(*HOME))
    cell.stream("/pad", Joy(axes=[0.0], buttons=[0]))
    cell.obey(PoseStamped, "/tool", lambda command: pose_at(*xyz(command)))
    clutch = {"topic": "/pad", "field": "buttons.0"}
    cell.begin(posed_arm({"gamepad": {"topic": "/pad", "x": 0}, "clutch": clutch}))
    cell.engage()
    cell.start_episode()
    cell.now["/pad"] = Joy(axes=[1.0], buttons=[1])
    cell.reaches(xyz, (0.6, 0, 0.3))
    episode, bag = cell.finish()
    targets = [xyz(each) for each in stored(bag, "/commands", PoseStamped)]
    assert (targets[0], targets[-1]) == (HOME, (0.6, 0, 0.3))
    assert episode["outcome"] == "success" and bag["/pad"] and bag["/tool"]
    assert json_of(bag["/teleop/episode"])[0]["actions"] == "native"


@pytest.mark.full_ros
def test_a_vr_controller_drives_an_arm_whose_pose_is_in_tf(cell):
    from tf2_msgs.msg import TFMessage

    def transforms(_):
        link = TransformStamped(child_frame_id="tool")
        link.header.frame_id = "base_link"
        link.header.stamp = cell.graph.node.get_clock().now().to_msg()
        place = link.transform.translation
        place.x, place.y, place.z = cell.now["tool"]
        return TFMessage(transforms=[link])

    cell.now["tool"] = HOME
    cell.feed("/tf", transforms, 50)
    cell.stream("/hand", pose_at(1.0, 1.0, 1.0))
    cell.stream("/clutch", Bool(data=True))
    cell.obey(PoseStamped, "tool", xyz)
    cell.begin(posed_arm({"scale": 0.5}, pose="tf:tool"))
    cell.engage()
    cell.start_episode()
    cell.now["/hand"] = pose_at(1.0, 1.1, 1.0)
    cell.reaches(xyz, (0.4, 0.05, 0.3))
    episode, bag = cell.finish()
    assert xyz(stored(bag, "/commands", PoseStamped)[-1]) == pytest.approx((0.4, 0.05, 0.3))
    assert episode["outcome"] == "success"
    assert all(bag[topic] for topic in ("/hand", "/clutch", "/teleop/poses/main"))


def led(cell):
    for topic in ("/leader", "/state"):
        cell.stream(topic, joint_state(REST))
    cell.obey(JointState, "/state", lambda command: joint_state(by_name(command)))


def shoulder(message):
    return by_name(message)["shoulder"]


def test_an_intervention_stores_both_commands_who_drove_and_what_was_said(cell):
    led(cell)
    cell.stream("/policy", joint_state(REST | {"shoulder": 0.2}), rate=10)
    said = cell.graph.node.create_publisher(String, "/teleop/interject", 10)
    cell.stream("/grip", Bool(data=False))
    grip = {"type": "topic", "topic": "/grip", "action": "intervene"}
    cell.begin(led_arm(policy="/policy"), inputs=[*RIG["inputs"], grip])
    cell.engage()
    cell.start_episode()
    cell.reaches(shoulder, 0.2)
    cell.now["/grip"] = Bool(data=True)
    wait_until(lambda: cell.arms[-1]["control"] == "operator")
    cell.now["/leader"] = joint_state(REST | {"shoulder": -0.3})
    cell.reaches(shoulder, -0.1)
    said.publish(String(data="no, the other cup"))
    cell.now["/grip"] = Bool(data=False)
    cell.reaches(shoulder, 0.2)
    episode, bag = cell.finish()

    (span,) = episode["interventions"]
    states = json_of(bag["/teleop/arms"])
    taken = next(each for each in states if each["control"] == "operator")
    assert span["start_ns"] <= taken["stamp_ns"] < span["end_ns"]
    assert states[0]["control"] in ("policy", "nobody") and states[-1]["control"] == "policy"
    assert {shoulder(each) for each in stored(bag, "/policy", JointState)} == {0.2}
    assert min(map(shoulder, stored(bag, "/leader", JointState))) == -0.3
    assert min(map(shoulder, stored(bag, "/commands", JointState))) == pytest.approx(-0.1)
    assert "no, the other cup" in [each.get("text") for each in json_of(bag["/teleop/markers"])]


def test_one_pedal_engages_and_runs_an_episode_with_a_failure(cell, tmp_path):
    os.mkfifo(tmp_path / "pedal")
    pedal = os.open(tmp_path / "pedal", os.O_RDWR)

    def press(seconds=0.1):
        for value, wait in ((1, seconds), (0, 0.1)):
            os.write(pedal, key(A, value, time.time_ns()))
            time.sleep(wait)

    led(cell)
    solo = {"type": "pedal", "path": str(tmp_path / "pedal"), "bindings": {"A": "solo"}}
    cell.begin(led_arm(), inputs=[solo])
    cell.engage(lambda: press(1.1))
    steps = {"ready": 0.1, "recording": 1.1, "recovering": 0.1}
    for state, seconds in [*steps.items(), ("recording", 0.1)]:
        cell.pedals.wait_for(state)
        press(seconds)
    cell.pedals.wait_for("awaiting_cause")
    cell.pass_time(0.5)  # Presses are ignored for this long after the end.
    press(1.1)
    press()
    episode = show(cell.saved()[0])
    os.close(pedal)
    assert (episode["outcome"], episode["failures"][0]["cause"]) == ("recovered", "slip")

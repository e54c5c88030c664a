import shutil
import sys

import numpy as np
import pytest

from teleop_recorder.config.shipped import shipped
from teleop_recorder.sim.bringup import sim_nodes
from teleop_recorder.sim.kinematics import HOME
from teleop_recorder.sim.optics import pinholes
from tests.support.process import wait_until

pytestmark = pytest.mark.ros


def test_the_follower_obeys_commands_and_not_the_leader(graph, spawn):
    from sensor_msgs.msg import CameraInfo, JointState

    leader, follower = (
        graph.collect(JointState, f"/sim/{name}/joint_states") for name in ("leader", "follower")
    )
    infos = graph.collect(CameraInfo, "/sim/overhead/right/camera_info")
    lost = graph.collect(CameraInfo, "/sim/wrist/camera_info")
    for node in sim_nodes(faults="wrist:drop=1"):
        spawn(*node.argv())
    wait_until(lambda: leader and np.abs(leader[-1].position - HOME).max() > 0.2, "the leader")
    wait_until(lambda: follower and len(infos) > 10, "the follower and the cameras")
    assert all(np.allclose(each.position, HOME) for each in list(follower))
    assert np.array_equal(infos[-1].p, pinholes()["overhead_right"].projection.ravel())
    assert not lost

    # Alone, it presses nothing and keeps off every topic that a real rig could have.
    names = {"sim_robot", "sim_cameras", "sim_operator"}
    wait_until(lambda: names <= set(graph.node.get_node_names()), "the nodes to be listed")
    sent = {
        topic
        for name in names
        for topic, _ in graph.node.get_publisher_names_and_types_by_node(name, "/")
    }
    assert "/sim/joy" not in sent
    assert {t for t in sent if not t.startswith("/sim/")} <= {"/rosout", "/parameter_events", "/tf"}

    commands = graph.node.create_publisher(JointState, "/sim/follower/commands", 1)

    def obeyed():
        commands.publish(JointState(name=["shoulder_pan"], position=[0.5]))
        return np.allclose(follower[-1].position, [0.5, *HOME[1:]], atol=1e-3)

    wait_until(obeyed, "the follower to move")


def test_an_operator_with_no_rig_says_so_and_ends(spawn):
    operator = spawn(*sim_nodes(episodes=1)[-1].argv(), "-p", "patience:=0.2")
    assert operator.popen.wait(30) == 2
    assert "has not started" in operator.output


@pytest.mark.full_ros
def test_the_launch_file_works_alone(graph, spawn):
    from sensor_msgs.msg import CompressedImage
    from tf2_msgs.msg import TFMessage

    images = graph.collect(CompressedImage, "/sim/head/depth/image_raw/compressedDepth")
    transforms = graph.collect(TFMessage, "/tf")
    file = shipped("").parent / "launch" / "sim.launch.py"
    launch = spawn(sys.executable, shutil.which("ros2"), "launch", file, "seed:=2")
    wait_until(lambda: images and transforms, lambda: launch.output)
    for link in transforms[-1].transforms:
        assert link.header.frame_id.startswith("sim_") and link.child_frame_id.startswith("sim_")
    children = launch.children()
    assert launch.interrupt() == 0
    assert not any(each.is_running() for each in children)

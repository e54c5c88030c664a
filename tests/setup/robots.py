"""Publishers with the topics, types and QoS that each preset's drivers have in their source."""

import time
from array import array

import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data as BEST_EFFORT
from sensor_msgs.msg import CompressedImage, Image, Imu, JointState, LaserScan
from std_msgs.msg import Float32, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from tests.cameras.footage import jpeg

SO101 = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
FR3 = [f"fr3_joint{n}" for n in range(1, 8)]
UR = [f"{n}_joint" for n in ("shoulder_pan", "shoulder_lift", "elbow")]
UR += [f"wrist_{n}_joint" for n in (1, 2, 3)]
SIX = [f"joint{n}" for n in range(1, 7)]
VIPER = ["waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper"]


def state(names):
    return JointState(name=names, position=[0.1] * len(names))


def compressed():
    return CompressedImage(format="rgb8; jpeg compressed bgr8", data=array("B", jpeg(1)))


def raw(encoding="rgb8", size=3):
    data = array("B", bytes(64 * 48 * size))
    return Image(width=64, height=48, step=64 * size, encoding=encoding, data=data)


def so101():
    return {
        "/follower/image_raw": raw(),
        "/follower/image_raw/compressed": compressed(),
        "/static_camera/image_raw/compressed": compressed(),
        "/follower/joint_states": state(sorted(SO101)),
        "/leader/joint_states": state(SO101),
        "/follower/forward_controller/commands": Float64MultiArray(data=[0.1] * 6),
    }


def franka_gello():
    fingers = ["fr3_finger_joint1", "fr3_finger_joint2"]
    return {
        "/camera/camera/color/image_raw": raw(),
        "/camera/camera/aligned_depth_to_color/image_raw": raw("16UC1", 2),
        "/franka/joint_states": state(FR3),
        "/franka_gripper/joint_states": state(fingers),
        "/joint_states": state(FR3 + fingers),
        "/gello/joint_states": state(FR3),
        "/gripper/gripper_client/target_gripper_width_percent": Float32(data=0.5),
    }


def cobot():
    return {
        "/camera/camera/color/image_raw": raw(),
        "/joint_states": state(sorted(UR)),
        "/forward_position_controller/commands": Float64MultiArray(data=[0.1] * 6),
        "/force_torque_sensor_broadcaster/wrench": WrenchStamped(),
    }


def mobile_manipulator():
    point = JointTrajectoryPoint(positions=[0.1] * 6)
    return {
        "/head/camera/color/image_raw": raw(),
        "/head/camera/aligned_depth_to_color/image_raw": raw("16UC1", 2),
        "/joint_states": state([*SIX, "left_wheel_joint", "right_wheel_joint"]),
        "/arm_controller/joint_trajectory": JointTrajectory(joint_names=SIX, points=[point]),
        "/diff_drive_controller/odom": Odometry(),
        "/diff_drive_controller/cmd_vel": TwistStamped(),
        "/scan": LaserScan(ranges=[1.0] * 360),
        "/imu_sensor_broadcaster/imu": Imu(),
    }


def handheld():
    return {
        "/gripper/image_raw/compressed": compressed(),
        "/gripper/pose": PoseStamped(),
        "/gripper/joint_states": state(["gripper_width"]),
        "/gripper/imu": Imu(),
    }


def default():
    return {
        "/wrist/image_raw/compressed": compressed(),
        "/follower/joint_states": state(["shoulder", "elbow", "gripper"]),
        "/follower/commands": state(["shoulder", "elbow", "gripper"]),
    }


def aloha():
    from interbotix_xs_msgs.msg import JointGroupCommand, JointSingleCommand

    cameras = ("cam_high", "cam_left_wrist", "cam_right_wrist")
    topics = {f"/{name}/camera/color/image_rect_raw": raw() for name in cameras}
    for side in ("left", "right"):
        topics |= {
            f"/follower_{side}/joint_states": state([*VIPER, "left_finger", "right_finger"]),
            f"/leader_{side}/joint_states": state([*VIPER, "left_finger", "right_finger"]),
            f"/follower_{side}/commands/joint_group": JointGroupCommand(name="arm", cmd=[0.1] * 6),
            f"/follower_{side}/commands/joint_single": JointSingleCommand(name="gripper", cmd=0.7),
        }
    return topics


def publish(graph, topics, late_s=None):
    """Each message at 50 Hz, freshly stamped; `late_s` puts some topics' clocks back."""
    publishers = {
        topic: graph.node.create_publisher(
            type(message), topic, BEST_EFFORT if isinstance(message, Imu | LaserScan) else 10
        )
        for topic, message in topics.items()
    }

    def run():
        while not graph.closing.wait(0.02 - time.monotonic() % 0.02):
            for topic, message in topics.items():
                if hasattr(message, "header") and not isinstance(message, JointTrajectory):
                    now_ns = time.time_ns() - (late_s or {}).get(topic, 0) * 10**9
                    stamp = message.header.stamp
                    stamp.sec, stamp.nanosec = divmod(now_ns, 10**9)
                publishers[topic].publish(message)

    graph.in_background(run)


def controller(graph, name, namespace, joints):
    """A node with a ros2_control controller's `joints` parameter."""
    node = rclpy.create_node(name, namespace=namespace, context=graph.node.context)
    node.declare_parameter("joints", joints)
    graph.node.executor.add_node(node)

"""The pictures against the rig file's extrinsics and the matrices sent as camera_info."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from teleop_recorder.sim.kinematics import base_from_tool, reach
from teleop_recorder.sim.optics import pinholes, sim_rig
from teleop_recorder.sim.render import View
from teleop_recorder.sim.world import World, cube_on_table

JOINTS = reach((0.2, 0.0, 0.12), 0, 1)
WORLD = World(0, joints=JOINTS, cube=cube_on_table(0.26, -0.045, 0.3))


def base_from_camera(name):
    mount = sim_rig().cameras[name].extrinsics
    placed = np.eye(4)
    placed[:3] = np.c_[Rotation.from_euler("xyz", mount.rpy).as_matrix(), mount.xyz]
    return base_from_tool(JOINTS) @ placed if mount.parent == "sim_tool" else placed


def project(name, points):
    inside = np.c_[points, np.ones(len(points))] @ np.linalg.inv(base_from_camera(name))[:3].T
    return (inside @ pinholes()[name].matrix.T)[:, :2] / inside[:, 2:]


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize("name", ["wrist", "head", "overhead_left", "overhead_right"])
def test_the_cube_lands_where_the_calibration_says(name):
    world = WORLD if name == "wrist" else World(0, joints=JOINTS)
    corners = np.array(np.meshgrid(*[(-0.015, 0.015)] * 3)).reshape(3, -1).T
    corners = Rotation.from_euler("z", world.cube.yaw).apply(corners) + world.cube.xyz
    outline = cv2.moments(cv2.convexHull(project(name, corners).astype(np.float32)))
    blue, green, red = cv2.split(View(pinholes()[name], world).colour().astype(np.float32))
    seen = cv2.moments(((red > 1.6 * green) & (green < 1.3 * blue)).astype(np.uint8))
    for axis in ("m10", "m01"):
        assert seen[axis] / seen["m00"] == pytest.approx(outline[axis] / outline["m00"], abs=0.5)
    assert seen["m00"] == pytest.approx(outline["m00"], rel=0.15)


def test_depth_puts_the_table_and_the_cube_at_their_heights():
    camera, world = pinholes()["head"], World(0)
    depth = View(camera, world).depth()
    points = np.array([(0.35, -0.1, 0), (0.15, -0.15, 0), (0.25, -0.1, 0.03)])
    for point, (u, v) in zip(points, np.rint(project("head", points)).astype(int), strict=True):
        inside = np.linalg.inv(camera.matrix) @ (u, v, 1) * depth[v, u] / 1000
        assert (base_from_camera("head") @ (*inside, 1))[2] == pytest.approx(point[2], abs=0.001)


def test_stereo_disparity_agrees_with_depth_and_the_projection_matrix():
    left, right = (View(pinholes()[f"overhead_{side}"], WORLD) for side in ("left", "right"))
    matcher = cv2.StereoSGBM.create(0, 128, 7, P1=400, P2=1600)
    disparity = matcher.compute(grey(left.colour()), grey(right.colour()))[:, 128:] / 16
    expected = -pinholes()["overhead_right"].projection[0, 3] / (left.depth()[:, 128:] / 1000)
    assert (np.abs(disparity - expected) < 1).mean() > 0.8


def test_two_milliseconds_show_as_sub_pixel_flow_of_the_right_size(run):
    camera = pinholes()["wrist"]
    at_ns = run.truth.episodes[0].presses[0].at_ns + 500_000_000
    times = (at_ns, at_ns + 2_000_000)
    first, second = (grey(run.image("wrist", each)) for each in times)
    starts = cv2.goodFeaturesToTrack(first[:150], 80, 0.01, 10)
    ends, _, _ = cv2.calcOpticalFlowPyrLK(first, second, starts, None)
    before, after = (
        (camera.matrix @ np.linalg.inv(camera.base_from_camera(run.history.at(each).joints))[:3])
        for each in times
    )
    on_table = [0, 1, 3]
    moved = cv2.perspectiveTransform(
        starts, after[:, on_table] @ np.linalg.inv(before[:, on_table])
    )
    assert np.median(np.linalg.norm(moved - starts, axis=2)) > 0.2
    assert np.median(np.linalg.norm(moved - ends, axis=2)) < 0.08


def test_a_still_scene_is_not_a_frozen_one():
    first, second = (View(pinholes()["head"], World(at_ns)).colour() for at_ns in (0, 1))
    assert 0 < cv2.absdiff(first, second).max() < 8

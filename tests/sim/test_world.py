import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teleop_recorder.sim.kinematics import HOME, JOINTS, LOWER, UPPER, base_from_tool, reach
from teleop_recorder.sim.offline import simulate
from teleop_recorder.sim.optics import sim_rig
from teleop_recorder.sim.sensors import read_sensors
from teleop_recorder.sim.world import CUBE_MASS, CUBE_SIZE, GRAVITY, World, advance

MS = 10**6


def after(world, command, ms=600):
    return advance(world.commanded(command), world.at_ns + ms * MS)


def lifted(grip, off=0.0):
    world = World(0)
    x, y, z = world.cube.xyz
    for height, angle in ((z, 1), (z, grip), (0.1, grip)):
        world = after(world, reach((x + off, y, height), world.cube.yaw, angle))
    return world


@given(st.floats(0.15, 0.3), st.floats(-0.16, 0.16), st.floats(0, 0.12))
def test_reach_points_the_tool_down_at_the_target(x, y, z):
    tool = base_from_tool(reach((x, y, z), 0.3, 1))
    assert tool[:3, 3] == pytest.approx((x, y, z), abs=1e-9)
    assert tool[:3, 2] == pytest.approx((0, 0, -1), abs=1e-9)


def test_the_follower_stands_still_without_commands():
    assert advance(World(0), 1000 * MS).joints == pytest.approx(HOME)


def test_only_a_firm_grip_on_the_cube_lifts_it():
    assert lifted(0.35).cube.xyz[2] == pytest.approx(0.1, abs=0.002)
    for world in (lifted(0.495), lifted(0.6), lifted(0.35, off=0.03)):
        assert not world.cube.held
        assert world.cube.xyz[2] == pytest.approx(CUBE_SIZE / 2)


def test_the_sensors_feel_gravity_and_the_cube():
    empty, loaded = read_sensors(World(0), 0), read_sensors(lifted(0.35), 0)
    assert empty.acceleration == pytest.approx((0, 0, -GRAVITY), abs=0.1)
    assert empty.force == pytest.approx((0, 0, 0), abs=0.05)
    assert loaded.force == pytest.approx((0, 0, CUBE_MASS * GRAVITY), abs=0.05)
    turning = World(0, velocity=np.array([1.0, 0, 0, 0, 0, 0]))
    assert read_sensors(turning, 0).angular_velocity == pytest.approx((0, 0, -1), abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_the_second_episode_slips_and_both_end_in_the_bowl(seed):
    run = simulate(seed, episodes=2)
    first, second = run.truth.episodes
    assert (first.outcome, first.slip_ns, second.outcome) == ("success", None, "recovered")
    assert all(run.history.at(each.presses[-1].at_ns).cube.in_bowl for each in (first, second))
    failed_ns = next(each.at_ns for each in second.presses if each.action == "fail")
    assert run.history.at(second.slip_ns - 10 * MS).cube.held
    assert run.history.at(failed_ns).cube.xyz[2] < 0.03 < run.history.at(second.slip_ns).cube.xyz[2]
    assert max(np.abs(each.velocity).max() for each in run.history.ticks) < 3.0


def test_a_seed_gives_one_run(run):
    again, other = simulate(3, 2), simulate(4, 2)
    assert again.truth == run.truth
    assert other.truth.episodes != run.truth.episodes
    at_ns = run.truth.episodes[1].slip_ns + 1234567
    assert np.array_equal(again.image("wrist", at_ns), run.image("wrist", at_ns))


def test_the_follower_trails_its_commands_by_the_stated_lag(run):
    pan = np.array([(each.command[0], each.joints[0]) for each in run.history.ticks])
    errors = [np.abs(pan[:-ticks, 0] - pan[ticks:, 1]).mean() for ticks in range(1, 12)]
    assert (np.argmin(errors) + 1) * 10 * MS == pytest.approx(
        run.truth.follower_lag_ns, abs=10 * MS
    )


def test_forgetting_old_strokes_keeps_the_motion(run):
    at_ns = run.truth.episodes[1].slip_ns
    shorter = run.leader.forgetting(at_ns)
    assert len(shorter.strokes) < len(run.leader.strokes)
    assert shorter.joints(at_ns) == pytest.approx(run.leader.joints(at_ns))


def test_the_rig_file_describes_this_arm_and_stays_under_sim():
    rig = sim_rig()
    arm = rig.arms["main"]
    assert arm.joints == JOINTS
    assert [arm.leader.limits[name] for name in JOINTS] == list(zip(LOWER, UPPER, strict=True))
    assert all(each.topic.startswith("/sim/") for each in rig.streams() if each.role != "tf")
    assert not rig.tf_poses()


def test_offline_runs_and_bring_up_need_no_ros():
    code = "import sys, teleop_recorder.sim.offline, teleop_recorder.sim.bringup;"
    subprocess.run([sys.executable, "-c", code + "sys.exit('rclpy' in sys.modules)"], check=True)

"""An episode of the simulated rig, with the streams that `teleop demo` records."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from benchmarks.corpus import streams as make
from benchmarks.corpus.cache import on_disk
from benchmarks.corpus.take import Take
from teleop_recorder.campaign.describe import stored_rig
from teleop_recorder.config.shipped import shipped
from teleop_recorder.sim import kinematics, model, optics, render, scenery
from teleop_recorder.sim.kinematics import BASE_FRAME, FRAMES, JOINTS
from teleop_recorder.sim.offline import simulate
from teleop_recorder.sim.optics import HEIGHT, WIDTH, pinholes, sim_rig
from teleop_recorder.sim.sensors import read_sensors

TASKS = yaml.safe_load(shipped("sim_campaign.yaml").read_text())["tasks"]
TASK = "cube_to_bowl"
_ROLL_NS = 10**9


@lru_cache(2)
def _run(seed):
    """Every third seed has a slip and a recovery, as a run's second episode does."""
    return simulate(seed, episodes=2 if seed % 3 == 1 else 1)


def simulated(seed: int) -> Take:
    run, random = _run(seed), np.random.default_rng([seed, 1])
    truth = run.truth.episodes[-1]
    start_ns, end_ns = truth.presses[0].at_ns, truth.presses[-1].at_ns
    span = start_ns - _ROLL_NS, end_ns + _ROLL_NS
    worlds = [world for world in run.history.ticks if span[0] <= world.at_ns < span[1]]
    streams = _cameras(seed, random, start_ns, span) | _robot(run, random, start_ns, worlds)
    marks = tuple(_marks(truth.presses))
    seconds = (end_ns - start_ns) / 1e9
    return Take(stored_rig(sim_rig()), TASK, TASKS[TASK], seconds, streams, marks, truth.outcome)


def _marks(presses):
    recovering = False
    for press in presses[1:-1]:
        at = (press.at_ns - presses[0].at_ns) / 1e9
        if press.action == "advance":
            yield at, "recovered" if recovering else "segment"
            recovering = False
        elif press.action == "fail":
            recovering, failed_at = True, at
        else:
            cause = press.action.removeprefix("cause:")
            yield failed_at if recovering else at, "failure", {"cause": cause}


def _cameras(seed, random, start_ns, span):
    run, rig, found = _run(seed), sim_rig(), {}
    last = run.history.latest.joints.tolist()
    for name, pinhole in pinholes().items():
        camera = rig.cameras[name]
        frame, times = camera.optical_frame(name), pinhole.exposures_ns(run.truth.epoch_ns, *span)
        colour = _frames(seed, name, False, times, last), make.images(frame)
        if camera.stereo_with:
            found[name] = make.beside(random, found[camera.stereo_with], *colour, delay_ms=9)
        else:
            true_ns = np.array(times) - start_ns
            found[name] = make.sent(random, true_ns, *colour, jitter_ms=0.3, delay_ms=8)
        info = [_calibration(pinhole)] * len(times), make.camera_infos(frame)
        found[f"{name}.info"] = make.beside(random, found[name], *info, delay_ms=7)
        if camera.depth:
            pack = make.images(frame, "16UC1; compressedDepth png")
            depth = _frames(seed, name, True, times, last)
            found[f"{name}.depth"] = make.beside(random, found[name], depth, pack, delay_ms=12)
            found[f"{name}.depth.info"] = make.beside(random, found[name], *info, delay_ms=11)
    return found


@on_disk(model, optics, render, scenery)
def _frames(seed, camera, depth, times, _last_joints):
    """The times and the last joints change with the script, and so renew the cache."""
    views = (render.View(pinholes()[camera], _run(seed).history.at(at_ns)) for at_ns in times)
    return [make.depth_png(v.depth()) if depth else make.jpeg(v.colour(seed)) for v in views]


def _calibration(pinhole):
    return {
        "image_width": WIDTH,
        "image_height": HEIGHT,
        "distortion_model": "plumb_bob",
        "distortion_coefficients": [0.0] * 5,
        "camera_matrix": pinhole.matrix.ravel().tolist(),
        "rectification_matrix": np.eye(3).ravel().tolist(),
        "projection_matrix": pinhole.projection.ravel().tolist(),
    }


def _robot(run, random, start_ns, worlds):
    true_ns = np.array([world.at_ns for world in worlds]) - start_ns

    def sent(rows, pack, late_ns=0):
        return make.sent(random, true_ns + late_ns, np.array(rows), pack)

    joints, tool = make.joint_states(JOINTS), FRAMES[-1]
    tools = np.array([kinematics.base_from_tool(world.joints) for world in worlds])
    read = [read_sensors(world, run.truth.seed) for world in worlds]
    links = [_rows(kinematics.parent_from_links(world.joints)) for world in worlds]
    chain = list(pairwise((BASE_FRAME, *FRAMES)))
    tree = [[(*pair, row) for pair, row in zip(chain, rows, strict=True)] for rows in links]
    mounts = [
        (camera.extrinsics.parent, camera.optical_frame(name), row)
        for name, camera in sim_rig().cameras.items()
        for row in _rows([pinholes()[name].parent_from_camera])
    ]
    wrist = tools @ pinholes()["wrist"].parent_from_camera
    return {
        "main.state": sent([np.r_[world.joints, world.velocity] for world in worlds], joints),
        "main.leader": sent([run.leader.joints(world.at_ns) for world in worlds], joints, -(10**6)),
        "main.action": sent([world.command for world in worlds], joints, -300_000),
        "main.pose": sent(_rows(tools), make.poses(BASE_FRAME)),
        "wrist.pose": sent(_rows(wrist), make.poses(BASE_FRAME)),
        "wrist_force": sent([np.r_[r.force, r.torque] for r in read], make.wrenches(tool)),
        "wrist_imu": sent(
            [np.r_[r.angular_velocity, r.acceleration] for r in read], make.imus(tool)
        ),
        "tf": make.sent(random, true_ns, tree, make.transforms),
        "tf_static": make.Stream(true_ns[:1] - 30 * 10**9, true_ns[:1], [mounts], make.transforms),
    }


def _rows(matrices):
    matrices = np.array(matrices)
    return np.c_[matrices[:, :3, 3], Rotation.from_matrix(matrices[:, :3, :3]).as_quat()]

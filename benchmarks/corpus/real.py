"""Episodes built from the public recordings in ../shared/data.

There are few recordings, so a seed picks one and varies it: where it is cut, where the joints'
zeros are, the sensor noise and, where there is only one, its pace. None has segment marks, so
these are model-labelled, from the gripper where there is one.
"""

from functools import cache
from itertools import islice

import av
import cv2
import numpy as np
import pyarrow.ipc
import pyarrow.parquet
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from benchmarks.corpus import streams as make
from benchmarks.corpus.cache import on_disk
from benchmarks.corpus.take import Take
from teleop_recorder.config.calibration import load_calibration
from tests.support.shared import DATA

KOCH = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "screwdriver"]
ALOHA = ["waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper"]
FRANKA = [f"fr3_joint{number}" for number in range(1, 8)]
_ROLL_S = 0.3


def _task(instruction, **segments):
    plans = [{"name": name, "instruction": text} for name, text in segments.items()]
    return {"instruction": instruction, "segments": plans}


TASKS = {
    "drive_screw": _task(
        "Drive the silver screw into the orange panel",
        approach="Move the bit to the silver screw",
        drive="Turn the screw until it is in",
    ),
    "sweep": _task("Sweep the tool over the table and back"),
    "insert_peg": _task(
        "Insert the peg into the socket",
        approach="Reach for the peg and the socket",
        grasp="Grasp the peg and the socket",
        insert="Push the peg into the socket",
    ),
    "cup_to_saucer": _task(
        "Put the cup on the saucer",
        approach="Move to the cup",
        grasp="Grasp the cup",
        place="Set the cup on the saucer",
    ),
    "move_piece": _task(
        "Move the chess piece to its square",
        approach="Move above the piece",
        carry="Carry the piece to its square",
    ),
}


def koch(seed: int) -> Take:
    """Five leader-follower episodes at 30 Hz, in LeRobot's units, with no video."""
    random = np.random.default_rng([seed, 2])
    file = DATA / f"teleop/koch_screwdriver_v21/data/chunk-000/episode_{seed % 5:06d}.parquet"
    table = pyarrow.parquet.read_table(file)
    # The screwdriver's channel is a speed, which has no zero to move.
    zeros = np.r_[random.normal(0, 1, 5), 0]
    state, action = (_column(table, name) + zeros for name in ("observation.state", "action"))
    true_ns = _ticks(len(state), 30)
    arm, streams = _arm(random, "main", KOCH, true_ns, state, action, jitter_ms=0.5)
    rig = {"name": "koch", "fps": 30, "arms": {"main": arm | {"units": "normalised"}}}
    turning = np.flatnonzero(action[:, -1] > 20)
    drive_s = np.clip(true_ns[turning[0]] / 1e9 - 0.2 if len(turning) else 4, 1.5, 6)
    return _take(rig, "drive_screw", true_ns, streams, [float(drive_s)])


def franka(seed: int) -> Take:
    """An FR3 follower at 1 kHz with its own stamps, torques and tool pose, and no commands."""
    random = np.random.default_rng([seed, 3])
    rows = np.load(DATA / "teleop/franka_fr3_1khz/follower.npy")
    pace = random.uniform(0.9, 1.15)
    shown = _paced(rows[:, 1:36], pace)[: len(rows)]
    true_ns = (rows[: len(shown), 0] - rows[0, 0] - _ROLL_S * 1e9).astype(np.int64)
    state = np.c_[shown[:, :7] + random.normal(0, 0.01, 7), shown[:, 7:14] * pace, shown[:, 14:21]]
    arm, streams = _arm(random, "main", FRANKA, true_ns, state, None, jitter_ms=0)
    pose = np.c_[shown[:, 28:31], Rotation.from_quat(shown[:, 31:35]).as_quat()]
    streams["main.pose"] = make.beside(random, streams["main.state"], pose, make.poses("base"), 0.5)
    arms = {"main": arm | {"pose": "/main/pose"}}
    return _take({"name": "franka", "base_frame": "base", "arms": arms}, "sweep", true_ns, streams)


def aloha(seed: int) -> Take:
    """A person's two-arm demonstration in a simulator, at 50 Hz."""
    random = np.random.default_rng([seed, 4])
    table = _arrow("aloha_sim_insertion_human")
    pace = random.uniform(0.87, 1.15)
    state, action = (_paced(_column(table, n), pace) for n in ("observation.state", "action"))
    true_ns, arms, streams = _ticks(len(state), 50), {}, {}
    for name, columns in {"left": slice(0, 7), "right": slice(7, 14)}.items():
        zeros = np.r_[random.normal(0, 0.01, 6), 0]
        both = state[:, columns] + zeros, action[:, columns] + zeros
        arms[name], more = _arm(random, name, ALOHA, true_ns, *both, jitter_ms=0.2)
        streams |= more
    marks = [at / pace - _ROLL_S for at in (3.4, 6.4)]
    return _take({"name": "aloha", "fps": 50, "arms": arms}, "insert_peg", true_ns, streams, marks)


def umi(seed: int) -> Take:
    """A hand-held gripper at 10 Hz, whose video and poses belong together."""
    random = np.random.default_rng([seed, 5])
    first, last = int(random.integers(60, 150)), int(random.integers(320, 370))
    state = _column(_arrow("umi_cup_in_the_wild"), "observation.state")[first:last]
    true_ns = _ticks(len(state), 10)
    frames = footage("teleop/umi_cup_in_the_wild/episode0.mp4", first, last, seed)
    pose = np.c_[state[:, :3], Rotation.from_rotvec(state[:, 3:6]).as_quat()]
    arm, streams = _arm(random, "gripper", ["gripper_width"], true_ns, state[:, 6:], None, 0.3)
    streams |= {
        "gripper.pose": make.sent(random, true_ns, pose, make.poses("map"), jitter_ms=0.3),
        "wrist": make.sent(
            random, true_ns, frames, make.images("wrist"), jitter_ms=0.5, delay_ms=9
        ),
    }
    rig = {
        "name": "umi",
        "source": "handheld",
        "fps": 10,
        "base_frame": "map",
        "cameras": {"wrist": {"topic": "/wrist/image_raw/compressed", "view": "wrist"}},
        "arms": {"gripper": arm | {"pose": "/gripper/pose"}},
    }
    marks = [at - first / 10 - _ROLL_S for at in (19.5, 23.5)]
    return _take(rig, "cup_to_saucer", true_ns, streams, marks)


def so101(seed: int) -> Take:
    """An SO-101's wrist camera. Its joints were not published, so they are an unrelated Koch
    episode's, and the calibration is that of another SO-101 camera. The clip itself repeats
    about a third of its frames, which deserves a warning."""
    random, take = np.random.default_rng([seed, 6]), koch(seed)
    count = len(take.streams["main.state"].stamps)
    first = int(random.integers(50, 740 - count))
    frames = footage("video/so101_wrist.mp4", first, first + count, seed)
    true_ns, frame = _ticks(count, 30) + int(random.uniform(-15e6, 15e6)), "wrist_optical_frame"
    wrist = make.sent(random, true_ns, frames, make.images(frame), jitter_ms=1, delay_ms=15)
    lens = load_calibration(DATA / "calib/so101_cam_overhead.yaml").model_dump(mode="json")
    info = make.beside(random, wrist, [lens] * count, make.camera_infos(frame), 14)
    camera = {
        "topic": "/wrist/image_raw/compressed",
        "view": "wrist",
        "extrinsics": {"parent": "gripper_link", "xyz": [0, 0.05, -0.03], "rpy": [-2.7, 0, 0]},
    }
    rig = take.rig | {"name": "so101", "cameras": {"wrist": camera}}
    take = take.but(rig=rig, task="move_piece", plan=TASKS["move_piece"])
    return take.with_streams({"wrist": wrist, "wrist.info": info})


def _take(rig, task, true_ns, streams, segments_s=()):
    marks = tuple((at, "segment") for at in segments_s)
    return Take(rig, task, TASKS[task], int(true_ns[-1]) / 1e9 - _ROLL_S, streams, marks)


def _arm(random, name, joints, true_ns, state, action, jitter_ms):
    arm, pack = {"joints": joints, "state": f"/{name}/joint_states"}, make.joint_states(joints)
    streams = {f"{name}.state": make.sent(random, true_ns, state, pack, jitter_ms=jitter_ms)}
    if action is not None:
        arm["action"] = f"/{name}/commands"
        # These loops read the follower, and then send it the leader's joints.
        sent_ns = true_ns + 2_000_000
        streams[f"{name}.action"] = make.sent(random, sent_ns, action, pack, jitter_ms=jitter_ms)
    return arm, streams


def _ticks(count, rate):
    return ((np.arange(count) / rate - _ROLL_S) * 1e9).astype(np.int64)


def _paced(rows, pace):
    return CubicSpline(np.arange(len(rows)), rows)(np.arange(0, len(rows) - 1, pace))


def _column(table, name):
    return np.array(table[name].to_pylist())


@cache
def _arrow(name):
    return pyarrow.ipc.open_stream(DATA / "teleop" / name / "episode0.arrow").read_all()


@on_disk()
def footage(file, first, last, seed):
    """JPEGs, with the sensor noise (σ = 2) that the video's compression took out."""
    random, frames = np.random.default_rng([seed, 7]), []
    sheet = random.normal(0, 2, (1000, 1200, 3)).round().astype(np.int16)
    with av.open(str(DATA / file)) as video:
        for frame in islice(video.decode(video=0), first, last):
            row, column = random.integers(500, size=2)
            noise = sheet[row : row + frame.height, column : column + frame.width]
            noisy = cv2.add(frame.to_ndarray(format="bgr24"), noise, dtype=cv2.CV_8U)
            frames.append(make.jpeg(noisy, 90))
    return frames

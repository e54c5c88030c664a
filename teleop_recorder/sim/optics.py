"""The simulated cameras: ideal pinholes, mounted where the shipped rig file says."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from teleop_recorder.config.rig import Rig, load_rig
from teleop_recorder.config.shipped import shipped
from teleop_recorder.sim.kinematics import BASE_FRAME, Array, base_from_tool

WIDTH, HEIGHT = 480, 360
RATES = (30, 15, 10)
"""Frames a second: the shipped rig's, and those left by taking every second or third."""
_FOCAL_PX = {"wrist": 300.0, "egocentric": 420.0, "overhead": 520.0}
_PHASE = {"wrist": 0.0, "egocentric": 0.37, "overhead": 0.71}
# No two free-running cameras have quite the same rate, so their phases wander.
_RATE_ERROR = {"wrist": 0.0, "egocentric": 4e-4, "overhead": -3e-4}


@dataclass(frozen=True, eq=False)
class Pinhole:
    name: str
    matrix: Array
    """3×3, with pixel centres at whole numbers."""
    parent_from_camera: Array
    on_tool: bool
    baseline: float
    """Metres to the right of its stereo mate, or 0."""
    period_ns: int
    phase_ns: int

    @property
    def projection(self) -> Array:
        return self.matrix @ np.c_[np.eye(3), (-self.baseline, 0, 0)]

    def base_from_camera(self, joints: Array) -> Array:
        if self.on_tool:
            return base_from_tool(joints) @ self.parent_from_camera
        return self.parent_from_camera

    def exposures_ns(self, epoch_ns: int, start_ns: int, end_ns: int) -> range:
        first_ns = start_ns + (epoch_ns + self.phase_ns - start_ns) % self.period_ns
        return range(first_ns, end_ns, self.period_ns)


def rig_path() -> Path:
    return shipped("rigs/sim.yaml")


@cache
def sim_rig() -> Rig:
    return load_rig(rig_path())


@cache
def pinholes() -> dict[str, Pinhole]:
    rig = sim_rig()
    mounts = {name: each.extrinsics for name, each in rig.cameras.items() if each.extrinsics}
    found = {}
    for name, mount in mounts.items():
        camera = rig.cameras[name]
        placed = np.eye(4)
        placed[:3] = np.c_[Rotation.from_euler("xyz", mount.rpy).as_matrix(), mount.xyz]
        focal = _FOCAL_PX[camera.view]
        mate = mounts[camera.stereo_with or name]
        period_ns = round(1e9 / rig.fps * (1 + _RATE_ERROR[camera.view]))
        found[name] = Pinhole(
            name,
            np.array([[focal, 0, (WIDTH - 1) / 2], [0, focal, (HEIGHT - 1) / 2], [0, 0, 1]]),
            placed,
            on_tool=mount.parent != BASE_FRAME,
            baseline=float(np.linalg.norm(np.subtract(mount.xyz, mate.xyz))),
            period_ns=period_ns,
            phase_ns=round(period_ns * _PHASE[camera.view]),
        )
    return found

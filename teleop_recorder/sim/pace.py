"""How many frames a second this machine can render beside the rest of the demo."""

import time

import cv2

from teleop_recorder.sim.optics import RATES, pinholes, sim_rig
from teleop_recorder.sim.render import View
from teleop_recorder.sim.world import World
from teleop_recorder.workers.pool import cores


def affordable_fps(frame_s: float, cores: int) -> int:
    """`frame_s` is the CPU time for one frame of every camera."""
    # Rendering has one thread, and is about a third of the work.
    spare = min(0.8 * cores / 3, 0.75)
    return next((fps for fps in RATES if frame_s * fps <= spare), RATES[-1])


def measured_fps() -> int:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return affordable_fps(min(_frame_s() for _ in range(4)), cores())
    finally:
        cv2.setNumThreads(threads)


def _frame_s() -> float:
    began_s = time.thread_time()
    for name, camera in pinholes().items():
        view = View(camera, World(0))
        view.jpeg(0)
        if sim_rig().cameras[name].depth:
            view.depth_png()
    return time.thread_time() - began_s

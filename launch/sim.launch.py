"""The simulated rig. Its topics are under /sim, so it cannot move or mark a real one."""

from pathlib import Path

from launch import LaunchDescription

from teleop_recorder.capture.bringup.launching import Given, launch_description
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.sim.bringup import sim_nodes
from teleop_recorder.sim.faults import SYNTAX

ARGUMENTS = {
    "episodes": ("Episodes for the scripted operator to record; 0 presses no button.", "0"),
    "seed": ("Seeds the scenes, the motion, the noise and the drops.", "0"),
    "faults": (f"Drops, latency, drift and freezes, separated by commas: {SYNTAX}.", ""),
    "fps": ("The cameras' rate: 30, or 15 or 10, which slow every stream alike.", "30"),
    "truth": ("A new file for the ground truth, as JSON.", ""),
}


def nodes(given: Given) -> list[NodeSpec]:
    truth = Path(given["truth"]) if given["truth"] else None
    episodes, seed, fps = map(given.whole, ("episodes", "seed", "fps"))
    return sim_nodes(episodes, seed, given["faults"], truth, fps)


def generate_launch_description() -> LaunchDescription:
    return launch_description(ARGUMENTS, nodes)

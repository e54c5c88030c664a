"""The simulation's nodes, for sim.launch.py and `teleop demo`."""

import os
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.sim.faults import parse_faults
from teleop_recorder.sim.optics import RATES

MAX_EPISODES = 10_000
MAX_SEED = 2**31 - 1


def sim_nodes(
    episodes: int = 0,
    seed: int = 0,
    faults: str = "",
    truth: Path | None = None,
    fps: int = RATES[0],
) -> list[NodeSpec]:
    """With `episodes`, the scripted operator records that many and then ends everything.

    With none it only moves the leader, and presses nothing.
    """
    parse_faults(faults)
    for name, value, most in (("episodes", episodes, MAX_EPISODES), ("seed", seed, MAX_SEED)):
        if not 0 <= value <= most:
            raise TeleopError(f"{name} should be from 0 to {most}, not {value}")
    if fps not in RATES:
        raise TeleopError(f"fps should be one of {', '.join(map(str, RATES))}, not {fps}")
    if truth:
        truth = truth.expanduser().absolute()
        if os.path.lexists(truth):
            raise TeleopError(f"{truth} exists already: name a new file for the ground truth")
        if not truth.parent.is_dir() or not os.access(truth.parent, os.W_OK):
            raise TeleopError(f"cannot write {truth}: {truth.parent} is not a writable folder")

    def node(name: str, **more: object) -> NodeSpec:
        parameters = {"seed": seed, "faults": faults, **more}
        module = f"teleop_recorder.sim.nodes.{name}"
        # None is started again: a new world in the middle of an episode would be a false record.
        return NodeSpec(f"sim_{name}", module=module, parameters=parameters, final=True)

    return [
        node("robot", fps=fps),
        node("cameras", fps=fps),
        node("operator", episodes=episodes, truth=str(truth or "")),
    ]

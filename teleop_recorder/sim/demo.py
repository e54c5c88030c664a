"""The campaign and the rig of `teleop demo`."""

import shutil
from pathlib import Path

import yaml

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.capture.bringup.plan import Session
from teleop_recorder.capture.seams import frames_library
from teleop_recorder.config.files import load
from teleop_recorder.config.protocol import Protocol
from teleop_recorder.config.shipped import shipped
from teleop_recorder.sim.kinematics import FRAMES
from teleop_recorder.sim.optics import RATES, rig_path

OPERATOR = "scripted"
TASK = "cube_to_bowl"


def demo_session(root: Path, scratch: Path, screen: bool, fps: int) -> Session:
    campaign = demo_campaign(root)
    return Session.load(
        campaign.root, _rig(scratch, fps), TASK, OPERATOR, ["object=red cube"], screen
    )


def demo_campaign(root: Path) -> Campaign:
    """Make it, or open one that an earlier demo made. Anything else is left untouched."""
    root, template = root.expanduser(), shipped("sim_campaign.yaml")
    elsewhere = "give the demo a new or empty folder"
    if not (root / "campaign.yaml").exists():
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise TeleopError(f"{root} exists and is not a demo campaign; {elsewhere}")
        root.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(template, root / "campaign.yaml")
    campaign, ours = Campaign(root), load(template, Protocol)
    known = consent.consents(campaign)
    if campaign.protocol.name != ours.name or known.keys() - {OPERATOR}:
        raise TeleopError(f"{root} is a real campaign, not one for simulated episodes; {elsewhere}")
    task, scripted = campaign.protocol.tasks.get(TASK), ours.tasks[TASK]
    if not task or (task.instruction, task.segments) != (scripted.instruction, scripted.segments):
        raise TeleopError(f"{campaign.file}: {TASK} is not the task in the script; {elsewhere}")
    # A withdrawal stands.
    if OPERATOR not in known:
        consent.grant(campaign, OPERATOR)
    return campaign


def _rig(scratch: Path, fps: int) -> Path:
    """The shipped rig, with its poses looked up through tf2_ros where there is one."""
    rig = yaml.safe_load(rig_path().read_text()) | {"fps": fps}
    for sensor in rig["sensors"].values():
        sensor["rate"] *= fps / RATES[0]
    if frames_library():
        wrist = rig["cameras"]["wrist"]
        wrist["pose"] = f"tf:{wrist['frame']}"
        rig["arms"]["main"]["pose"] = f"tf:{FRAMES[-1]}"
    path = scratch / "sim.yaml"
    path.write_text(yaml.safe_dump(rig, sort_keys=False))
    return path

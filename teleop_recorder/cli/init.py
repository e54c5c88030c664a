"""`teleop init`."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from segment_marker.errors import TeleopError
from teleop_recorder.cli.options import CampaignFolder

_PRESETS = "default, so101, aloha, franka_gello, cobot, mobile_manipulator or handheld."


def init(
    campaign: CampaignFolder,
    rig: Annotated[str | None, Option(metavar="PRESET", help=_PRESETS)] = None,
    discover: Annotated[
        bool, Option("--discover", help="Draft the rig from the topics that are live now.")
    ] = False,
) -> None:
    """Write a commented campaign.yaml and rig.yaml. Never overwrites."""
    from teleop_recorder.campaign import scaffold

    if discover and rig is not None:
        raise TeleopError("give --rig or --discover, not both")
    root = campaign.expanduser()
    scaffold.check_free(root, rig_chosen=discover or rig is not None)
    text = _discovered() if discover else scaffold.preset_text("default" if rig is None else rig)
    for path in scaffold.write_files(root, text):
        print(f"wrote {path}")
    print("\nEdit the files to suit, start your robot's drivers, and run:\n")
    for command in _next_commands(root, root / scaffold.RIG_FILE):
        print(f"  {shlex.join(command)}")


def _discovered() -> str:
    if not find_spec("rclpy"):
        raise TeleopError("--discover needs ROS 2; `teleop doctor` says how to get it")
    from teleop_recorder.capture.discover.draft import draft_rig
    from teleop_recorder.capture.discover.survey import survey

    return draft_rig(survey())


def _next_commands(root: Path, rig: Path) -> list[list[str]]:
    from teleop_recorder.campaign.campaign import Campaign

    try:
        protocol = Campaign(root).protocol
        task = ["--task", next(iter(protocol.tasks))]
        for key, values in protocol.conditions.items():
            task += ["--condition", f"{key}={values[0]}"]
    except TeleopError:  # A campaign.yaml that was there before; doctor says what is wrong.
        task = ["--task", "TASK"]
    return [
        ["teleop", "consent", "grant", str(root), "OPERATOR"],
        ["teleop", "doctor", str(root)],
        ["teleop", "record", str(root), "--rig", str(rig), "--operator", "OPERATOR", *task],
    ]

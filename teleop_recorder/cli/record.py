"""`teleop record` and `teleop replay`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from teleop_recorder.cli.options import (
    CampaignFolder,
    Conditions,
    ConsoleHost,
    ConsolePort,
    EpisodeFolder,
    NoConsole,
    NoPanel,
    OperatorId,
    RigFile,
    TaskName,
)


def record(
    campaign: CampaignFolder,
    rig: RigFile,
    task: TaskName,
    operator: OperatorId,
    condition: Conditions = None,
    no_console: NoConsole = False,
    console_host: ConsoleHost = "127.0.0.1",
    console_port: ConsolePort = None,
    no_panel: NoPanel = False,
    namespace: Annotated[str, Option(help="Namespace of the nodes and relative topics.")] = "",
) -> None:
    """Bring up the rig and record episodes until Ctrl-C."""
    from teleop_recorder.capture.bringup.plan import Session, placed, record_nodes
    from teleop_recorder.capture.bringup.run import run

    session = Session.load(campaign, rig, task, operator, condition or (), not no_panel)
    console = None if no_console else (console_host, console_port)
    raise Exit(run(placed(record_nodes(session, console=console), namespace)))


def replay(
    episode: EpisodeFolder,
    segment: Annotated[str | None, Option(metavar="NAME", help="Play only this segment.")] = None,
    rate: Annotated[float, Option(help="Speed; 1 is real time.")] = 1,
    loop: Annotated[bool, Option("--loop", help="Play it again and again.")] = False,
    layouts: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write its RViz and Foxglove layouts there, and play nothing."),
    ] = None,
) -> None:
    """Play an episode through rosbag2, with every topic under /replay."""
    from teleop_recorder.capture.bringup.replay import replay_nodes
    from teleop_recorder.capture.bringup.run import run

    if layouts:
        from teleop_recorder.capture.layouts.write import write_layouts

        return print(write_layouts(episode, layouts))
    raise Exit(run(replay_nodes(episode, segment, rate, loop)))

"""`teleop demo`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from teleop_recorder.cli.options import CampaignFolder, NoConsole
from teleop_recorder.cli.show import print_timeline

_FAULT = "Inject a fault: wrist:latency=80, head:drop=0.1, head:drift=75 or wrist:freeze@2-3."
_SEED = "Seeds the scenes and motion. By default, the number of episodes in the campaign."


def demo(
    campaign: CampaignFolder = Path("demo_campaign"),
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to record.")] = 3,
    no_console: NoConsole = False,
    seed: Annotated[int | None, Option(metavar="N", help=_SEED)] = None,
    fault: Annotated[list[str] | None, Option(metavar="STREAM:KIND", help=_FAULT)] = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="Write the ground truth there, as JSON.")
    ] = None,
) -> None:
    """Record a simulated robot and a scripted operator, on a private ROS domain."""
    import shlex
    from tempfile import TemporaryDirectory

    from teleop_recorder.capture.bringup.plan import record_nodes
    from teleop_recorder.capture.bringup.run import run
    from teleop_recorder.capture.bringup.transport import private_domain
    from teleop_recorder.sim.bringup import sim_nodes
    from teleop_recorder.sim.demo import demo_session

    faults = ",".join(fault or ())
    # Bad options are refused before anything is made.
    sim_nodes(episodes, seed or 0, faults, truth)
    with TemporaryDirectory() as scratch, private_domain() as environment:
        session = demo_session(campaign, Path(scratch), screen=not no_console)
        earlier = {each.id for each in session.campaign.episodes()}
        simulation = sim_nodes(episodes, len(earlier) if seed is None else seed, faults, truth)
        code = run([*record_nodes(session), *simulation], environment)
    new = [each for each in session.campaign.episodes() if each.id not in earlier]
    for episode in new:
        print()
        print_timeline(episode)
    if new:
        print(f"\nTo see one again: teleop show {shlex.quote(str(new[-1].folder))}")
    raise Exit(code)

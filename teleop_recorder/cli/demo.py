"""`teleop demo`."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from segment_marker.errors import TeleopError
from teleop_recorder.cli.check import check
from teleop_recorder.cli.export import export
from teleop_recorder.cli.options import CampaignFolder, ConsoleHost, ConsolePort, NoConsole, NoPanel
from teleop_recorder.cli.show import print_timeline

_FAULT = "Inject a fault: wrist:latency=80, head:drop=0.1, head:drift=75 or wrist:freeze@2-3."
_FPS = "The cameras' rate: 30, 15 or 10. By default, the highest that this machine can render."
_SEED = "Seeds the scenes and motion. By default, the number of episodes in the campaign."


def demo(
    campaign: CampaignFolder = Path("demo_campaign"),
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to record.")] = 3,
    no_console: NoConsole = False,
    console_host: ConsoleHost = "127.0.0.1",
    console_port: ConsolePort = None,
    no_panel: NoPanel = False,
    seed: Annotated[int | None, Option(metavar="N", help=_SEED)] = None,
    fault: Annotated[list[str] | None, Option(metavar="STREAM:KIND", help=_FAULT)] = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="Write the ground truth there, as JSON.")
    ] = None,
    fps: Annotated[int | None, Option(metavar="N", help=_FPS)] = None,
) -> None:
    """Record a simulated robot and a scripted operator on a private domain; check and export."""
    import shlex
    from tempfile import TemporaryDirectory

    from teleop_recorder.capture.bringup.plan import record_nodes
    from teleop_recorder.capture.bringup.run import require_ros, run
    from teleop_recorder.capture.bringup.transport import private_domain
    from teleop_recorder.sim.bringup import sim_nodes
    from teleop_recorder.sim.demo import demo_session
    from teleop_recorder.sim.optics import RATES
    from teleop_recorder.sim.pace import measured_fps

    faults = ",".join(fault or ())
    # Bad options are refused before anything is made.
    sim_nodes(episodes, seed or 0, faults, truth, RATES[0] if fps is None else fps)
    require_ros()
    if (fps := fps or measured_fps()) < RATES[0]:
        print(f"The simulated rig is slowed to {fps} fps; --fps changes that.", flush=True)
    with TemporaryDirectory() as scratch, private_domain() as environment:
        session = demo_session(campaign, Path(scratch), not no_panel, fps)
        console = None if no_console else (console_host, console_port)
        earlier = {each.id for each in session.campaign.episodes()}
        seed = len(earlier) if seed is None else seed
        simulation = sim_nodes(episodes, seed, faults, truth, fps)
        code = run([*record_nodes(session, console=console), *simulation], environment)
    new = [each for each in session.campaign.episodes() if each.id not in earlier]
    for episode in new:
        print()
        print_timeline(episode)
    if new:
        _check(session.campaign.root, [each.id for each in new])
        print(f"\nTo see one again: teleop show {shlex.quote(str(new[-1].folder))}")
        print(f"To review them:   teleop review {shlex.quote(str(session.campaign.root))}")
    if new and not code:
        _export(session.campaign.root)
    raise Exit(code)


def _check(campaign: Path, ids: list[str]) -> None:
    print()
    # A failing verdict is what an injected fault should get, and no failure of the demo.
    with suppress(Exit):
        check(campaign, ids)


def _export(campaign: Path) -> None:
    """Each run makes a new dataset, of all the campaign's episodes so far."""
    folders = (campaign / "datasets" / f"lerobot-{number}" for number in count(1))
    print()
    try:
        export(campaign, next(each for each in folders if not each.exists()))
    except TeleopError as error:
        # Injected faults can spoil every episode, and the demo has then done what was asked.
        print(f"No dataset: {error}")

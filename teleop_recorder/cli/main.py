"""The entry point: the list of commands, and errors as one message and an exit code."""

import io
import sys
from typing import Annotated

import typer

from segment_marker.errors import TeleopError
from teleop_recorder.cli.annotate import annotate_app
from teleop_recorder.cli.bind import bind
from teleop_recorder.cli.check import check
from teleop_recorder.cli.consent import consent_app
from teleop_recorder.cli.demo import demo
from teleop_recorder.cli.doctor import doctor
from teleop_recorder.cli.export import export
from teleop_recorder.cli.importing import import_bags
from teleop_recorder.cli.info import info
from teleop_recorder.cli.init import init
from teleop_recorder.cli.latency import latency
from teleop_recorder.cli.preflight import preflight
from teleop_recorder.cli.record import record, replay
from teleop_recorder.cli.recover import recover
from teleop_recorder.cli.releases import diff, verify
from teleop_recorder.cli.review import review
from teleop_recorder.cli.show import show
from teleop_recorder.cli.status import status

app = typer.Typer(
    help="Record marked, synchronised robot teleoperation episodes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name, command, summary in (
    ("demo", demo, "Record, check and export a simulated rig."),
    ("init", init, "Start a campaign: write campaign.yaml and rig.yaml."),
    ("doctor", doctor, "Check ROS, devices, topics, clocks and the disk."),
    ("bind", bind, "Learn a pedal's or a controller's buttons."),
    ("record", record, "Bring up the rig and record episodes."),
    ("recover", recover, "Turn what a crash left into whole episodes."),
    ("info", info, "List a bag's topics, and see that it is whole."),
    ("import", import_bags, "Copy bags into a campaign as episodes."),
    ("status", status, "Show what is recorded, usable and missing."),
    ("show", show, "Print an episode's timeline."),
    ("replay", replay, "Play an episode under /replay."),
    ("check", check, "Find what would poison training."),
    ("latency", latency, "Measure how late each camera stamps its frames."),
    ("preflight", preflight, "Export one episode, and check every field."),
    ("review", review, "Watch, correct and judge episodes in a browser."),
    ("export", export, "Write a versioned dataset to train on."),
    ("verify", verify, "Find any changed file in a release."),
    ("diff", diff, "Compare two releases."),
):
    app.command(name, short_help=summary)(command)
app.add_typer(annotate_app, name="annotate", short_help="Correct or explain an episode.")
app.add_typer(consent_app, name="consent", short_help="Note who agrees to be recorded.")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"teleop_recorder {version('teleop_recorder')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text in an ASCII terminal
    try:
        app()
    except (TeleopError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

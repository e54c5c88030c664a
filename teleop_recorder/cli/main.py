"""The entry point: the list of commands, and errors as one message and an exit code."""

import io
import sys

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
app.add_typer(annotate_app, name="annotate")
app.add_typer(consent_app, name="consent")
app.command()(demo)
app.command()(init)
app.command()(doctor)
app.command()(bind)
app.command()(record)
app.command()(status)
app.command()(show)
app.command()(replay)
app.command()(recover)
app.command()(info)
app.command("import")(import_bags)
app.command()(check)
app.command()(preflight)
app.command()(review)
app.command()(latency)
app.command()(export)
app.command()(verify)
app.command()(diff)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text in an ASCII terminal
    try:
        app()
    except (TeleopError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

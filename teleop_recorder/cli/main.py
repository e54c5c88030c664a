"""The entry point: the list of commands, and errors as one message and an exit code."""

import sys

import typer

from segment_marker.errors import TeleopError

app = typer.Typer(
    help="Record marked, synchronised robot teleoperation episodes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except (TeleopError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

"""`teleop annotate`."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer
from typer.core import TyperGroup

from segment_marker.errors import TeleopError
from teleop_recorder.cli.options import EpisodeFolder
from teleop_recorder.cli.show import print_timeline


class _Annotate(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Takes `--by` after the kind too, where it would be read as the kind's own option."""
        for at, word in enumerate(takewhile(lambda word: word != "--", args)):
            if word.partition("=")[0] == "--by":
                end = at + 1 + (word == "--by")
                return super().parse_args(ctx, [*args[at:end], *args[:at], *args[end:]])
        return super().parse_args(ctx, args)


annotate_app = Typer(cls=_Annotate, no_args_is_help=True, subcommand_metavar="KIND [ARGS]...")

Seconds = Annotated[float, Argument(metavar="SECONDS", help="As `teleop show` counts them.")]
Segment = Annotated[str, Argument(metavar="SEGMENT", help="Its name, or its number from 1.")]
InSegment = Annotated[str | None, Option(metavar="S", help="Its name, or its number from 1.")]
Number = Annotated[int | None, Option(metavar="N", help="Which failure, from 1.")]
Words = Annotated[str, Argument(metavar="TEXT")]
AtSeconds = Annotated[float | None, Option(metavar="SECONDS")]


@dataclass(frozen=True)
class _Subject:
    episode: Path
    author: str | None


@annotate_app.callback()
def annotate(
    context: Context,
    episode: EpisodeFolder,
    by: Annotated[
        str | None, Option(metavar="ID", envvar="TELEOP_REVIEWER", help="Your pseudonym.")
    ] = None,
) -> None:
    """Correct or explain an episode: teleop annotate EPISODE KIND ... --by ID"""
    context.obj = _Subject(episode, by)


def _add(context: Context, *arguments: Any) -> None:
    """Call the annotator's method that has the command's name."""
    from teleop_recorder.campaign.annotator import Annotator
    from teleop_recorder.campaign.episode import Episode

    subject: _Subject = context.obj
    if subject.author is None:
        raise TeleopError("say who annotates: give --by ID, or set TELEOP_REVIEWER")
    annotator = Annotator(Episode.at(subject.episode), subject.author)
    getattr(annotator, str(context.info_name).replace("-", "_"))(*arguments)
    print_timeline(annotator.episode)


@annotate_app.command()
def boundary(context: Context, segment: Segment, at: Seconds) -> None:
    """Move the start of a segment."""
    _add(context, segment, at)


@annotate_app.command()
def split(context: Context, at: Seconds, name: str, instruction: str) -> None:
    """Begin a new segment."""
    _add(context, at, name, instruction)


@annotate_app.command()
def merge(context: Context, segment: Segment) -> None:
    """Join a segment to the one before it."""
    _add(context, segment)


@annotate_app.command()
def language(
    context: Context,
    text: Words,
    segment: InSegment = None,
    name: Annotated[str | None, Option(help="The segment's new name.")] = None,
) -> None:
    """Correct the episode's instruction, or a segment's."""
    _add(context, text, segment, name)


@annotate_app.command()
def outcome(context: Context, outcome: str) -> None:
    """Set it: success, recovered, failure, interrupted or discarded."""
    _add(context, outcome)


@annotate_app.command()
def failure(
    context: Context,
    at: Seconds,
    cause: str | None = None,
    recovered: AtSeconds = None,
    number: Number = None,
) -> None:
    """Add a failure, or with --number give one new times."""
    _add(context, at, cause, recovered, number)


@annotate_app.command()
def remove_failure(context: Context, number: Number = None) -> None:
    """Say that a marked failure was none."""
    _add(context, number)


@annotate_app.command()
def cause(context: Context, cause: str, number: Number = None) -> None:
    """Correct a failure's cause."""
    _add(context, cause, number)


@annotate_app.command()
def trim(context: Context, start: AtSeconds = None, end: AtSeconds = None) -> None:
    """Keep only this time. It replaces an earlier trim."""
    _add(context, start, end)


@annotate_app.command()
def rationale(context: Context, segment: Segment, text: Words) -> None:
    """Say why a phase was done as it was."""
    _add(context, segment, text)


@annotate_app.command("reason", help="Say why the attempt worked or failed.")
@annotate_app.command("counterfactual", help="Say what would have changed the outcome.")
@annotate_app.command("override", help="Export it even if the gate fails it, and say why.")
def _with_words(context: Context, text: Words) -> None:
    _add(context, text)


@annotate_app.command("accept", help="Close the review; the gate's verdict stands.")
@annotate_app.command("reject", help="Close the review, and keep it out of every export.")
def _decide(context: Context, text: Words = "") -> None:
    _add(context, text)


@annotate_app.command()
def grasp(context: Context, text: Words, segment: InSegment = None) -> None:
    """Name the type of grasp."""
    _add(context, text, segment)


@annotate_app.command()
def golden(context: Context, off: Annotated[bool, Option("--off")] = False) -> None:
    """Flag an exemplary episode."""
    _add(context, not off)


@annotate_app.command()
def prefer(
    context: Context,
    other: Annotated[Path, Argument(help="The other episode's id or folder.")],
    criterion: Annotated[str, Argument(help="smoother, safer or better.")] = "better",
    tie: Annotated[bool, Option("--tie", help="Neither is.")] = False,
) -> None:
    """Say that this episode is smoother, safer or better than another."""
    _add(context, other.name, criterion, tie)


@annotate_app.command()
def undo(
    context: Context, annotation: Annotated[str | None, Argument(metavar="[ID]")] = None
) -> None:
    """Take back an annotation, by default your last."""
    _add(context, annotation)

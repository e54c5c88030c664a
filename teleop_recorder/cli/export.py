"""`teleop export`."""

import json
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from teleop_recorder.cli.options import AsJson, CampaignFolder
from teleop_recorder.export.options import DEFAULT_CACHE_GB, Options

_FORMAT = "lerobot (v3.0), lerobot-v2, rlds or hdf5."
_VIDEO = "h264 (LeRobot's default here), av1, or copy to keep the recorded JPEGs."
_RECIPE = "imitation: successes, without what must not be imitated. all: all but discarded."
_CAUSAL = "Use only what existed at each row's time."
_DEPTH = "In the lerobot format, make depth a policy input and not a file beside the data."
_GATE = "Do not judge episodes by their quality. This version never does."
_CACHE = "The most that CAMPAIGN/.cache may hold."


def export(
    campaign: CampaignFolder,
    out: Annotated[Path, Argument(metavar="OUT", help="A folder that does not exist yet.")],
    form: Annotated[str, Option("--format", metavar="NAME", help=_FORMAT)] = "lerobot",
    video: Annotated[str | None, Option(metavar="CODEC", help=_VIDEO)] = None,
    recipe: Annotated[str, Option(metavar="NAME", help=_RECIPE)] = "imitation",
    split: Annotated[str, Option(metavar="NAME", help="train or eval.")] = "train",
    causal: Annotated[bool, Option("--causal", help=_CAUSAL)] = False,
    trim_idle: Annotated[bool, Option("--trim-idle", help="Drop the still start and end.")] = False,
    depth_images: Annotated[bool, Option("--depth-images", help=_DEPTH)] = False,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Neither read nor fill the cache.")
    ] = False,
    no_gate: Annotated[bool, Option("--no-gate", help=_GATE)] = False,
    cache_gb: Annotated[float, Option(min=0, metavar="GB", help=_CACHE)] = DEFAULT_CACHE_GB,
    workers: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="By default, one for each core.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a campaign's episodes as a dataset to train on."""
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.export import run
    from teleop_recorder.export.summary import as_text

    options = Options(form, video, recipe, split, causal, trim_idle, depth_images)
    limit = 0 if no_cache else cache_gb
    try:
        with _Progress() as progress:
            summary = run.export(
                Campaign(campaign), out, options, cache_gb=limit, workers=workers, progress=progress
            )
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        raise Exit(130) from None
    print(json.dumps(asdict(summary), indent=1) if as_json else as_text(summary.lines()))


class _Progress(ExitStack):
    """On standard error: a bar at a terminal, and elsewhere a line every few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._bar: Any = None
        self._stage, self._due = "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        is_new, self._stage = stage != self._stage, stage
        if sys.stderr.isatty():
            self._bar = self._bar or self._start_bar()
            (task,) = self._bar.task_ids
            show = self._bar.reset if is_new else self._bar.update
            show(task, description=stage, completed=done, total=total)
        elif is_new or time.monotonic() >= self._due:
            self._due = time.monotonic() + 5
            print(f"{stage}: {done} of {total}", file=sys.stderr, flush=True)

    def _start_bar(self) -> Any:
        from rich import progress
        from rich.console import Console

        columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
        bar.add_task("")
        return self.enter_context(bar)

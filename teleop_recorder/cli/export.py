"""`teleop export`."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from segment_marker.errors import TeleopError
from teleop_recorder.cli import options as shared
from teleop_recorder.cli.progress import Progress
from teleop_recorder.export.options import DEFAULT_CACHE_GB, Options

_FORMAT = "lerobot (v3.0), lerobot-v2, rlds or hdf5."
_VIDEO = "h264 (LeRobot's default here), av1, or copy to keep the recorded JPEGs."
_RECIPE = (
    "imitation: successes, without what must not be imitated. pretrain: balanced, with failures. "
    "golden: the best successes, ranked. all: all but discarded."
)
_TOP = "With golden, how many episodes of each task. By default the best quarter."
_CAUSAL = "Use only what existed at each row's time."
_DEPTH = "In the lerobot format, make depth a policy input and not a file beside the data."
_GATE = "Take episodes that fail the quality checks too. A reviewer's reject still holds."
_CACHE = "The most that the cache of encoded images may hold."
_RAY = "Run on this Ray cluster, whose nodes see the campaign and OUT at the same paths."
_DRY = "List what would be taken, and why not the rest. OUT is not needed."
_PARENT = "A release's id or folder, or none. By default the last of this recipe, split and format."


def export(
    campaign: shared.CampaignFolder,
    out: Annotated[
        Path | None, Argument(metavar="OUT", help="A folder that does not exist yet.")
    ] = None,
    form: Annotated[str, Option("--format", metavar="NAME", help=_FORMAT)] = "lerobot",
    video: Annotated[str | None, Option(metavar="CODEC", help=_VIDEO)] = None,
    recipe: Annotated[str, Option(metavar="NAME", help=_RECIPE)] = "imitation",
    top: Annotated[int | None, Option(metavar="N", help=_TOP)] = None,
    split: Annotated[str, Option(metavar="NAME", help="train or eval.")] = "train",
    tasks: shared.Tasks = None,
    conditions: shared.OnlyConditions = None,
    sources: shared.Sources = None,
    rigs: shared.Rigs = None,
    since: shared.Since = None,
    until: shared.Until = None,
    no_gate: Annotated[bool, Option("--no-gate", help=_GATE)] = False,
    dry_run: Annotated[bool, Option("--dry-run", help=_DRY)] = False,
    parent: Annotated[str | None, Option(metavar="RELEASE", help=_PARENT)] = None,
    causal: Annotated[bool, Option("--causal", help=_CAUSAL)] = False,
    trim_idle: Annotated[bool, Option("--trim-idle", help="Drop the still start and end.")] = False,
    depth_images: Annotated[bool, Option("--depth-images", help=_DEPTH)] = False,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Neither read nor fill the cache of encoded images.")
    ] = False,
    cache_gb: Annotated[float, Option(min=0, metavar="GB", help=_CACHE)] = DEFAULT_CACHE_GB,
    workers: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="By default, one for each core.")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help=_RAY)] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Write a campaign's episodes as a versioned dataset to train on."""
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.export.plan import Plan, plan
    from teleop_recorder.export.summary import Summary, as_text

    options = Options(
        form,
        video,
        recipe,
        split,
        causal,
        trim_idle,
        depth_images,
        gate=not no_gate,
        top=top,
        tasks=tuple(tasks or ()),
        conditions=tuple(conditions or ()),
        sources=tuple(sources or ()),
        rigs=tuple(rigs or ()),
        since=since,
        until=until,
    )
    result: Plan | Summary
    try:
        with Progress() as progress:
            if dry_run:
                gc.disable()  # it would walk every entry once more, and free nothing
                result = plan(
                    Campaign(campaign), options, workers=workers, ray=ray, progress=progress
                )
            elif out is None:
                raise TeleopError("name OUT, a new folder for the dataset, or give --dry-run")
            else:
                from teleop_recorder.export import run

                result = run.export(
                    Campaign(campaign),
                    out,
                    options,
                    parent=parent,
                    cache_gb=0 if no_cache else cache_gb,
                    workers=workers,
                    ray=ray,
                    progress=progress,
                )
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        raise Exit(130) from None
    print(json.dumps(result.as_json()) if as_json else as_text(result.lines()))

"""`teleop import`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from typer import Argument, Exit, Option

from segment_marker.errors import printable
from teleop_recorder.cli.options import (
    AsJson,
    CampaignFolder,
    Conditions,
    OperatorId,
    RigFile,
    TaskName,
)

Bags = Annotated[
    list[Path], Argument(metavar="BAG...", help="rosbag2 folders, or MCAP or SQLite files.")
]
OutcomeName = Annotated[
    str | None,
    Option(
        "--outcome",
        metavar="O",
        help="Of bags with no marks: success (the default), recovered, failure, discarded or "
        "interrupted.",
    ),
]


def import_bags(
    campaign: CampaignFolder,
    bags: Bags,
    rig: RigFile,
    task: TaskName,
    operator: OperatorId,
    outcome: OutcomeName = None,
    condition: Conditions = None,
    as_json: AsJson = False,
) -> None:
    """Copy bags into a campaign as episodes. One with marks is cut at them. Needs no ROS."""
    from segment_marker.errors import TeleopError
    from segment_marker.marks import Outcome
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.campaign.importing.planning import Labels
    from teleop_recorder.campaign.importing.run import import_bag
    from teleop_recorder.config.protocol import choose
    from teleop_recorder.config.rig import load_rig

    target = Campaign(campaign)
    labels = Labels(
        load_rig(rig),
        choose("task", task, target.protocol.tasks),
        consent.require(target, operator),
        None if outcome is None else cast(Outcome, choose("outcome", outcome, get_args(Outcome))),
        target.protocol.read_conditions(condition or ()),
    )
    report: dict[str, list[dict[str, Any]]] = {"episodes": [], "notes": [], "errors": []}

    def tell(kind: str, bag: Path, message: str) -> None:
        report[f"{kind}s"].append({"bag": str(bag), "message": message})
        named = message if message.startswith(str(bag)) else f"{bag}: {message}"
        print(*map(printable, f"{kind}: {named}".split("\n")), sep="\n", file=sys.stderr)

    for bag in bags:
        try:
            episodes, notes = import_bag(target, bag, labels)
        except (TeleopError, OSError) as error:
            tell("error", bag, str(error))
            continue
        for each in episodes:
            report["episodes"].append({**asdict(each), "bag": str(bag)})
            if not as_json:
                result = "was already there" if each.result == "present" else each.result
                facts = f"{each.task}, {each.outcome or 'no outcome'}, from {bag}"
                print(printable(f"{each.id} {result}: {facts}"), flush=True)
        for note in notes:
            tell("note", bag, note)
    if as_json:
        print(json.dumps(report, indent=1))
    raise Exit(2 if report["errors"] else 0)

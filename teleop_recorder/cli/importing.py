"""`teleop import`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Exit, Option

from segment_marker.errors import TeleopError
from teleop_recorder.cli.info import say
from teleop_recorder.cli.options import (
    AsJson,
    CampaignFolder,
    Conditions,
    OperatorId,
    RigFile,
    TaskName,
)


def import_bags(
    campaign: CampaignFolder,
    bags: Annotated[list[Path], Argument(metavar="BAG...", help="ROS 2 bags: folders or files.")],
    rig: RigFile,
    task: TaskName,
    operator: OperatorId,
    outcome: Annotated[
        str | None, Option(metavar="O", help="Of a bag with no marks. The default is success.")
    ] = None,
    condition: Conditions = None,
    as_json: AsJson = False,
) -> None:
    """Copy bags into a campaign as episodes. A bag with markers is cut into its episodes."""
    from segment_marker.marks import Outcome
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.config.protocol import choose
    from teleop_recorder.config.rig import load_rig
    from teleop_recorder.importing.cuts import Request
    from teleop_recorder.importing.run import import_bag

    target = Campaign(campaign)
    protocol, loaded = target.protocol, load_rig(rig)
    ending: Any = outcome and choose("outcome", outcome, get_args(Outcome))
    task, conditions = (
        choose("task", task, protocol.tasks),
        protocol.read_conditions(condition or ()),
    )
    request = Request(protocol, task, consent.require(target, operator), conditions, ending)
    done, failed = [], False
    for bag in bags:
        try:
            for each in import_bag(target, bag, loaded, request):
                done.append({"bag": str(bag), **asdict(each)})
                if not as_json:
                    what = "is in the campaign already" if each.result == "present" else each.result
                    say("; ".join([f"{bag}: {each.id or 'some marks'} {what}", *each.notes]))
        except TeleopError as error:
            failed = True
            text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(error))
            print(f"error: {'' if str(bag) in text else f'{bag}: '}{text}", file=sys.stderr)
    if as_json:
        print(json.dumps({"episodes": done}, indent=1))
    if failed:
        raise Exit(2)

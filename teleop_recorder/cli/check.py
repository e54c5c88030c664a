"""`teleop check`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from segment_marker.errors import TeleopError, printable
from teleop_recorder.cli.options import AsJson, CampaignFolder
from teleop_recorder.cli.progress import Progress

if TYPE_CHECKING:
    from teleop_recorder.campaign.campaign import Campaign

_EPISODES = "Ids or folders. By default, all."
_RAY = "Run on this Ray cluster, whose nodes see the campaign at the same path."
_CACHE = "Check everything again, and keep only the verdicts."


def check(
    campaign: CampaignFolder,
    episodes: Annotated[list[str] | None, Argument(metavar="[EPISODE]...", help=_EPISODES)] = None,
    workers: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="By default, one for each core.")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help=_RAY)] = None,
    no_cache: Annotated[bool, Option("--no-cache", help=_CACHE)] = False,
    as_json: AsJson = False,
) -> None:
    """Find what would poison training. Exits with 1 if an episode fails."""
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.campaign.catalog import Catalog, Filter
    from teleop_recorder.quality import gate
    from teleop_recorder.quality.text import lines_of
    from teleop_recorder.workers.choose import open_pool

    found = Campaign(campaign)
    ids = [episode_id_in(found, each) for each in episodes] if episodes else None
    present = found.episode_ids(ids)
    try:
        with ExitStack() as stack:
            pool = stack.enter_context(open_pool(workers, ray, [found.root]))
            catalog, progress = stack.enter_context(Catalog(found)), stack.enter_context(Progress())
            reports = gate.check(
                found, ids, pool=pool, catalog=catalog, progress=progress, use_cache=not no_cache
            )
            decided = {each.id: each.decision for each in catalog.entries(Filter(reviewed=True))}
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        raise Exit(130) from None
    skipped = sorted(found.episode_ids(set(present) - {each.id for each in reports}))
    if as_json:
        listed = [each.summary() | {"decision": decided.get(each.id)} for each in reports]
        print(json.dumps({"episodes": listed, "recording": skipped}))
    else:
        print("\n".join(map(printable, lines_of(reports, skipped, decided))))
    raise Exit(1 if any(each.verdict == "fail" for each in reports) else 0)


def episode_id_in(campaign: "Campaign", given: str) -> str:
    if "/" not in given and given != ".":
        return given
    path = Path(given).expanduser().absolute()
    folder = path.parent if path.is_file() else path
    if folder.parent.resolve() != campaign.episodes_folder.resolve():
        raise TeleopError(f"{given} is not in {campaign.episodes_folder}")
    return folder.name

"""Which release another follows."""

from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.releases import past_releases
from teleop_recorder.export import manifest
from teleop_recorder.export.options import Options

NO_PARENT = "none"


def kind_of(options: Options) -> dict[str, str]:
    return {"recipe": options.recipe, "split": options.split, "format": options.format}


def named_parent(campaign: Campaign, given: str) -> str:
    """The id of the release that a user names by its id or its folder, or NO_PARENT."""
    if given.casefold() == NO_PARENT:
        return NO_PARENT
    if any(each.id == given for each in past_releases(campaign)):
        return given
    if not given or not Path(given).expanduser().exists():
        raise TeleopError(
            f"the parent {given!r} is not a release of this campaign: give an id from its "
            f"releases.jsonl, a release's folder, or {NO_PARENT}"
        )
    return manifest.load(Path(given)).id


def parent_of(
    campaign: Campaign, release_id: str, options: Options, named: str | None
) -> str | None:
    """A release that is made again keeps its parent, so it is never its own ancestor."""
    if named and named != release_id:
        return None if named == NO_PARENT else named
    notes = past_releases(campaign)
    for each in notes:
        if each.id == release_id:
            return each.parent
    return next((each.id for each in reversed(notes) if each.kind == kind_of(options)), None)

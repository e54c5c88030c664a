"""One episode through the real export, for trying a rig out. It is not a release."""

from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.export.build import write_dataset
from teleop_recorder.export.cache import Cache
from teleop_recorder.export.grouping import group
from teleop_recorder.export.options import Options, checked
from teleop_recorder.export.prepare import Job, Prepared, prepare
from teleop_recorder.export.recipes import RECIPES, Recipe
from teleop_recorder.export.staging import Staging, refuse_existing
from teleop_recorder.workers.pool import Inline

_EVERY_ROW = Recipe(RECIPES["all"].outcomes | {"discarded"}, cuts=False)


def export_episode(
    campaign: Campaign, episode_id: str, out: Path, options: Options | None = None
) -> Prepared:
    """Write the new folder `out` in the caller's thread, whatever the episode's outcome.

    Consent, the gate and the splits are not consulted, and nothing is written to the campaign, so
    the result is for inspection and not for training. Raises TeleopError with the episode's fault.
    """
    options, out = checked(options or Options()), out.expanduser().absolute()
    refuse_existing(out)
    folder = campaign.episode(episode_id).folder.absolute()
    if not folder.is_dir():
        raise TeleopError(f"{campaign.root} has no episode {episode_id!r}")
    with Staging(out) as staging:
        no_cache = Cache(staging.scratch, 0)
        episode = prepare(Job(folder, options, _EVERY_ROW, staging.scratch, no_cache))
        if not isinstance(episode, Prepared):
            raise TeleopError(episode.reason)
        (members,) = group([episode])
        write_dataset(campaign.protocol.name, members, options, staging, Inline(), out)
        staging.publish()
    return episode

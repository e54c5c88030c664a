"""`teleop preflight`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from segment_marker.errors import TeleopError, printable
from teleop_recorder.cli.check import episode_id_in
from teleop_recorder.cli.options import AsJson, CampaignFolder

_EPISODE = "An id or a folder. By default, the newest."
_AGAIN = "Try nothing, and allow three more episodes: for after a fix that changed no file."


def preflight(
    campaign: CampaignFolder,
    episode: Annotated[str | None, Argument(metavar="[EPISODE]", help=_EPISODE)] = None,
    again: Annotated[bool, Option("--again", help=_AGAIN)] = False,
    as_json: AsJson = False,
) -> None:
    """Export one episode and check every field that training reads. Exits with 1 if it fails."""
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.export import preflight as trials

    found = Campaign(campaign)
    if again:
        if episode is not None:
            raise TeleopError("--again tries no episode: give one or the other")
        trials.start_again(found)
        said = "Recording may go on. The next episode is the trial."
        print(json.dumps({"again": True}) if as_json else said)
        return
    trial = trials.preflight(found, None if episode is None else episode_id_in(found, episode))
    if as_json:
        print(json.dumps(asdict(trial)))
    else:
        lines = [f"Trial episode {trial.episode}: {'passed' if trial.passed else 'FAILED'}"]
        lines += [f"  fix   {each}" for each in trial.problems]
        lines += [f"  warn  {each}" for each in trial.warnings]
        print("\n".join(map(printable, lines)))
    raise Exit(0 if trial.passed else 1)

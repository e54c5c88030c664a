"""`teleop recover`."""

import json
from dataclasses import asdict

from typer import Exit

from teleop_recorder.cli.options import AsJson, CampaignFolder


def recover(campaign: CampaignFolder, as_json: AsJson = False) -> None:
    """Turn what a crash or a power cut left into whole episodes. `record` does it too."""
    from teleop_recorder.campaign import recovery
    from teleop_recorder.campaign.campaign import Campaign

    results = []
    for each in recovery.recover(Campaign(campaign)):
        results.append(each)
        if not as_json:
            print(f"{each.id} {each.result}: {each.detail}", flush=True)
    if as_json:
        print(json.dumps({"episodes": [asdict(each) for each in results]}, indent=1))
    elif not results:
        print("Nothing to recover.")
    raise Exit(1 if any(each.result == "failed" for each in results) else 0)

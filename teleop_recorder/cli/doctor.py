"""`teleop doctor`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from segment_marker.errors import printable
from teleop_recorder.cli.options import AsJson


def doctor(
    campaign: Annotated[
        Path | None, Argument(metavar="[CAMPAIGN]", help="Check its files and its disk.")
    ] = None,
    rig: Annotated[
        Path | None, Option(metavar="FILE", help="The rig file; by default CAMPAIGN/rig.yaml.")
    ] = None,
    as_json: AsJson = False,
    namespace: Annotated[str, Option(help="Namespace of the rig's relative topics.")] = "",
) -> None:
    """Check ROS, the transport, devices, topics, clocks and disk, and give each fix."""
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.campaign.scaffold import RIG_FILE
    from teleop_recorder.capture.doctor.examine import examine
    from teleop_recorder.config.rig import load_rig

    folder = Path()
    if campaign:
        loaded = Campaign(campaign)
        folder, _ = loaded.root, loaded.protocol
        if rig is None and (folder / RIG_FILE).exists():
            rig = folder / RIG_FILE
    rig_path = (rig or folder).expanduser()
    findings = []
    for finding in examine(folder, load_rig(rig_path) if rig else None, rig_path, namespace):
        findings.append(finding)
        if not as_json:
            _say(f"{finding.status.upper():<5}{finding.check:<10}{finding.message}")
            if finding.fix:
                _say(f"{'':<15}fix: {finding.fix}")
    statuses = [each.status for each in findings]
    if as_json:
        report = {"ok": "fail" not in statuses, "findings": [asdict(each) for each in findings]}
        print(json.dumps(report, indent=2))
    else:
        print(f"\nFailed: {statuses.count('fail')}. Warnings: {statuses.count('warn')}.")
    raise Exit(int("fail" in statuses))


def _say(line: str) -> None:
    print(printable(line), flush=True)

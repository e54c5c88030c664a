"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CampaignFolder = Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign's folder.")]
EpisodeFolder = Annotated[Path, Argument(metavar="EPISODE", help="CAMPAIGN/episodes/ID.")]
RigFile = Annotated[Path, Option("--rig", metavar="FILE", help="The rig file.")]
TaskName = Annotated[str, Option("--task", metavar="T", help="A task in campaign.yaml.")]
OperatorId = Annotated[str, Option("--operator", metavar="ID", help="The operator's id.")]
Conditions = Annotated[
    list[str] | None,
    Option("--condition", metavar="K=V", help="A condition as set up; give it once for each."),
]
NoConsole = Annotated[bool, Option("--no-console", help="Serve no console to a browser.")]
NoPanel = Annotated[
    bool, Option("--no-panel", help="Print plain lines in place of the terminal's large prompt.")
]
ConsoleHost = Annotated[
    str,
    Option(metavar="HOST", help="Any but loopback needs a token: $TELEOP_TOKEN, or one is made."),
]
ConsolePort = Annotated[
    int | None,
    Option(min=0, max=65535, metavar="P", help="By default the usual one, or the next free."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON only.")]

Tasks = Annotated[list[str] | None, Option("--task", metavar="T", help="Only these tasks.")]
OnlyConditions = Annotated[
    list[str] | None, Option("--condition", metavar="K=V", help="Only under these conditions.")
]
Sources = Annotated[
    list[str] | None, Option("--source", metavar="S", help="Only these sources, such as teleop.")
]
Rigs = Annotated[list[str] | None, Option("--rig", metavar="NAME", help="Only these rigs.")]
Since = Annotated[str | None, Option(metavar="DAY", help="From this UTC day, as 2027-01-31.")]
Until = Annotated[str | None, Option(metavar="DAY", help="Up to and including this UTC day.")]

"""`teleop verify` and `teleop diff`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from teleop_recorder.cli.options import AsJson
from teleop_recorder.cli.progress import Progress

_RELEASE = "A release's folder, or its release.json."


def verify(
    out: Annotated[Path, Argument(metavar="OUT", help="A folder that teleop export wrote.")],
    as_json: AsJson = False,
) -> None:
    """Find any file of a release that was changed, removed or added."""
    from teleop_recorder.export import verify as verifying
    from teleop_recorder.export.summary import as_text

    with Progress() as progress:
        found = verifying.verify(out, progress)
    facts = {"ok": not found.problems, **vars(found), "problems": list(map(vars, found.problems))}
    print(json.dumps(facts, indent=1) if as_json else as_text(found.lines()))
    raise Exit(1 if found.problems else 0)


def diff(
    a: Annotated[Path, Argument(metavar="A", help=_RELEASE)],
    b: Annotated[Path, Argument(metavar="B", help=_RELEASE)],
    as_json: AsJson = False,
) -> None:
    """Compare two releases: their episodes, options and software."""
    from teleop_recorder.export import diff as comparing
    from teleop_recorder.export.manifest import load
    from teleop_recorder.export.summary import as_text

    found = comparing.diff(load(a), load(b))
    print(json.dumps(vars(found), indent=1) if as_json else as_text(found.lines()))

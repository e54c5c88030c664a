"""`teleop latency`."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from segment_marker.errors import TeleopError, printable
from teleop_recorder.cli.options import AsJson
from teleop_recorder.cli.progress import Progress

if TYPE_CHECKING:
    from teleop_recorder.align.latency.estimate import Estimate
    from teleop_recorder.align.latency.pooling import Pooled
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.campaign.episode import Episode
    from teleop_recorder.campaign.latency import LatencyCalibration

Paths = Annotated[
    list[Path],
    Argument(metavar="EPISODE... | CAMPAIGN", help="Episodes of one rig, or a campaign."),
]
Save = Annotated[bool, Option("--save", help="Store the result for the rig; export applies it.")]
Since = Annotated[
    str | None,
    Option(metavar="ID", help="With --save: the first episode after a change of hardware."),
]
RigName = Annotated[
    str | None,
    Option("--rig", metavar="NAME", help="Of a campaign: by default --since's, or the newest's."),
]
Last = Annotated[int, Option(min=1, max=1000, metavar="N", help="Of a campaign: the newest N.")]
Range = Annotated[
    int,
    Option(min=100, max=1000, metavar="MS", help="How far from the rig's latency_ms to search."),
]


def latency(
    paths: Paths,
    as_json: AsJson = False,
    save: Save = False,
    since: Since = None,
    rig: RigName = None,
    last: Last = 5,
    range_ms: Range = 500,
) -> None:
    """Measure how late each camera stamps its frames, and how far each arm trails its commands."""
    from teleop_recorder.align.latency.choosing import campaign_of, episodes_of
    from teleop_recorder.align.latency.pooling import NotSaved
    from teleop_recorder.campaign.latency import save_calibration

    if since and not save:
        raise TeleopError("--since says where a saved calibration begins, so it needs --save")
    since = Path(since).absolute().name if since else None
    episodes = episodes_of(paths, rig, last, since)
    campaign = campaign_of(episodes) if save else None
    pooled, saved, refusal = _measured(episodes, range_ms), None, None
    if campaign:
        try:
            saved = pooled.calibration(since)
            save_calibration(campaign.root, saved)
        except NotSaved as error:
            refusal = f"nothing was saved: {error}"
    if as_json:
        print(json.dumps(pooled.summary() | {"saved": saved and saved.model_dump()}, indent=1))
    else:
        lines = _report(pooled) + (_stored(campaign, saved, pooled) if campaign and saved else [])
        print("\n".join(map(printable, lines)))
    if refusal:
        print(printable(refusal), file=sys.stderr)
        raise Exit(1)


def _measured(episodes: list["Episode"], range_ms: int) -> "Pooled":
    from teleop_recorder.align.latency.measure import measure
    from teleop_recorder.align.latency.pooling import Pooled
    from teleop_recorder.workers.choose import open_pool

    if len(episodes) == 1:
        return Pooled([measure(episodes[0], range_ms)])
    found = []
    with open_pool() as pool, Progress() as progress:
        for each in pool.map(partial(measure, range_ms=range_ms), episodes):
            found.append(each)
            progress("Measuring", len(found), len(episodes))
    return Pooled(found)


def _said(estimate: "Estimate") -> str:
    if estimate.lag_ms is None:
        return f"unknown: {estimate.why}"
    text = f"{round(estimate.lag_ms, 1) + 0.0:6.1f} ± {estimate.uncertainty_ms:.1f} ms"
    text += f", confidence {min(estimate.confidence, 0.99):.2f}"
    return text + (f", drifting {estimate.drift_ppm:+.0f} ppm" if estimate.drift_ppm else "")


def _report(pooled: "Pooled") -> list[str]:
    episodes, facts = pooled.episodes, pooled.summary()["cameras"]
    width = max(map(len, [*pooled.cameras, *pooled.arms]), default=0)
    lines = [f"Rig {pooled.rig}, {len(episodes)} episode{'s' * (len(episodes) > 1)}"]
    lines.append("Cameras, stamped late by:" if facts else "It has no cameras.")
    for name, estimate in pooled.cameras.items():
        applied = f"{facts[name]['applied_ms']:g} ms"
        if drift_ppm := facts[name]["clock_drift_ppm"]:
            applied += f" and {drift_ppm} ppm"
        lines.append(f"  {name:{width}}  {_said(estimate)}  (corrected so far: {applied})")
        for each in episodes if len(episodes) > 1 else ():
            if name in each.cameras:
                lines.append(f"    {each.header.id}  {_said(each.cameras[name])}")
    lines += ["Arms, behind their commands by:"] * bool(pooled.arms)
    return lines + [f"  {name:{width}}  {_said(each)}" for name, each in pooled.arms.items()]


def _stored(campaign: "Campaign", saved: "LatencyCalibration", pooled: "Pooled") -> list[str]:
    from teleop_recorder.campaign.latency import FILE_NAME, calibrations

    stored = ", ".join(f"{n} {each.latency_ns / 1e6:g} ms" for n, each in saved.cameras.items())
    lines = [f"Saved in {campaign.root / FILE_NAME}: {stored}."]
    if left := [name for name in pooled.cameras if name not in saved.cameras]:
        lines.append(f"Left as they were: {', '.join(left)}.")
    others = [each for each in calibrations(campaign.root)[:-1] if each.rig == saved.rig]
    if saved.since:
        replacing = ", in place of those saved before" * bool(others)
        lines.append(f"It holds from {saved.since} on{replacing}, and for no earlier episode.")
    elif any(each.since or each.first < saved.first or each.last > saved.last for each in others):
        lines.append(
            f"It holds from {saved.first} until the next calibration. Episodes before that keep "
            "their own; if the rig changed earlier, save again with --since."
        )
    else:
        lines.append(f"It holds for all episodes of rig {saved.rig}, earlier ones too.")
    return lines

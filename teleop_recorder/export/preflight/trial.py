"""Send one episode through the real export, judge what was written, and remember the result."""

import errno
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import consents
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.latency import calibrations
from teleop_recorder.campaign.trials import TrialNote, note_trial
from teleop_recorder.export.preflight.due import CUT_OFF
from teleop_recorder.export.preflight.findings import Findings
from teleop_recorder.export.preflight.setups import setup_of


@dataclass(frozen=True)
class Trial:
    episode: str
    passed: bool
    problems: list[str]
    """Each names a field, and says what to fix."""
    warnings: list[str]


def preflight(campaign: Campaign, episode_id: str | None = None) -> Trial:
    """Try an episode, by default the newest. What is no fault of the rig's is raised instead."""
    from teleop_recorder.align.recording import rig_of

    episode = _newest(campaign) if episode_id is None else _named(campaign, episode_id)
    header, rig = rig_of(episode)
    calibrations(campaign.root)  # A bad line there must not be noted against the rig.
    found = _judge(campaign, episode)
    setup = setup_of(rig, header.protocol, header.task, campaign.protocol.require)
    note = TrialNote(at_ns=time.time_ns(), episode=episode.id, setup=setup, problems=found.problems)
    try:
        note_trial(campaign, note)
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES):
            raise
        found.warnings.append("the campaign is read-only, so this result is not remembered")
    return Trial(episode.id, not found.problems, found.problems, found.warnings)


def _judge(campaign: Campaign, episode: Episode) -> Findings:
    from teleop_recorder.export.preflight.fields import judge_fields
    from teleop_recorder.export.preflight.written import Written
    from teleop_recorder.export.single import export_episode
    from teleop_recorder.quality.subject import Subject

    found = Findings(campaign.protocol.require)
    with TemporaryDirectory(prefix="teleop-preflight-") as folder:
        out = Path(folder) / "dataset"
        try:
            prepared = export_episode(campaign, episode.id, out)
        except TeleopError as error:
            advice = "`teleop check` says more, and `teleop doctor` tests the rig"
            found.problems.append(f"it cannot be exported: {error}. {advice}.")
            return found
        judge_fields(Written(out), Subject.of(episode, campaign.protocol.quality), prepared, found)
    return found


def _named(campaign: Campaign, episode_id: str) -> Episode:
    if not campaign.episode_ids([episode_id]):
        raise TeleopError(f"{campaign.root} has no episode {episode_id[:100]!r}")
    episode = campaign.episode(episode_id)
    if episode.header and not (given := consents(campaign).get(episode.header.operator)):
        reason = "has not given consent" if given is None else "has withdrawn consent"
        raise TeleopError(f"the operator of episode {episode_id} {reason}")
    return episode


def _newest(campaign: Campaign) -> Episode:
    """One that was cut off only if there is no other."""
    agreed, cut_off = consents(campaign), None
    for episode in map(campaign.episode, sorted(campaign.episode_ids(), reverse=True)):
        with suppress(TeleopError):
            if episode.header and agreed.get(episode.header.operator):
                if episode.timeline.outcome not in CUT_OFF:
                    return episode
                cut_off = cut_off or episode
    if cut_off is None:
        raise TeleopError(
            f"{campaign.root} has no finished episode of a consenting operator: record one first"
        )
    return cut_off

"""Add to an episode's annotations. Nothing is ever changed or removed: an undo is a line too."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator

from segment_marker.errors import TeleopError
from segment_marker.machine import OTHER_CAUSE
from teleop_recorder.campaign import edits, journal
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import operator_id
from teleop_recorder.campaign.edits import Annotation, Edit
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.config.protocol import choose

MAX_LINES = 5000


class Conflict(TeleopError):
    """`theirs` changed the same thing after the revision that the author saw."""

    def __init__(self, theirs: Annotation) -> None:
        super().__init__(f"{theirs.author} has just changed this; look again before you do")
        self.theirs = theirs


def annotate(
    episode: Episode, edit: Edit, author: str, seen: int | None = None, own: Collection[str] = ()
) -> Annotation:
    """`seen` is the episode's `revision` as the author saw it; `own`, the ids they added since."""
    edit = _spelled(episode, edit)
    return _append(episode, lambda _: edit, author, seen, own)


def undo(
    episode: Episode,
    author: str,
    target: str | None = None,
    seen: int | None = None,
    own: Collection[str] = (),
) -> Annotation:
    """Take back the annotation with the id `target`, or else the author's last."""

    def last_of_author(now: Episode) -> Edit:
        made = [each for each in now.standing_edits if each.author == operator_id(author)]
        if not (target or made):
            raise TeleopError(f"{author} has nothing to undo in {now.id}")
        return edits.parse_edit({"kind": "undo", "target": target or made[-1].id})

    return _append(episode, last_of_author, author, seen, own)


def _append(
    episode: Episode,
    make: Callable[[Episode], Edit],
    author: str,
    seen: int | None,
    own: Collection[str],
) -> Annotation:
    author, made = operator_id(author), []
    if episode.header is None:
        raise TeleopError(f"{episode.id} has no episode header: add bags with teleop import")

    def under_the_lock() -> Iterator[Annotation]:
        now = episode.again()
        fields = {"id": secrets.token_hex(4), "author": author, "at_ns": time.time_ns()}
        made.append(Annotation(edit=make(now), **fields))
        _check(now, made[0], seen, own)
        yield made[0]

    journal.append(episode.annotations_file, under_the_lock())
    return made[0]


def _check(now: Episode, new: Annotation, seen: int | None, own: Collection[str]) -> None:
    if now.revision >= MAX_LINES:
        raise TeleopError(f"{now.id} has reached the limit of {MAX_LINES} annotations")
    by_id = {each.id: each for each in now.annotations}

    def changed_by(line: Annotation) -> Edit | None:
        if isinstance(line.edit, edits.Undo):
            line = by_id.get(line.edit.target, line)
        return line.edit

    if isinstance(new.edit, edits.Undo) and by_id.get(new.edit.target) not in now.standing_edits:
        raise TeleopError(f"{now.id} has no annotation {new.edit.target!r} that can be undone")
    for theirs in reversed(now.annotations[seen:] if seen is not None else []):
        one, other = changed_by(theirs), changed_by(new)
        if theirs.id not in own and one and other and one.conflicts_with(other):
            raise Conflict(theirs)
    for line_id, why in now.corrected_by(new).review.lapsed.items():
        if line_id == new.id:
            raise TeleopError(why)
        if line_id not in now.review.lapsed and (later := by_id[line_id]).edit:
            raise TeleopError(
                f"the later {later.edit.kind} by {later.author} depends on it: undo {line_id} first"
            )


def _spelled(episode: Episode, edit: Edit) -> Edit:
    """Checked against the campaign, so that one cause never gets two labels."""
    if isinstance(edit, edits.Prefer):
        if edit.other == episode.id:
            raise TeleopError("an episode cannot be compared with itself")
        if not episode.folder.with_name(edit.other).is_dir():
            raise TeleopError(f"the campaign has no episode {edit.other}")
    if isinstance(edit, edits.Cause | edits.SetFailure) and edit.cause and episode.header:
        then = episode.header.protocol.get("failure_causes", ())
        causes = [*Campaign(episode.folder.parent.parent).protocol.failure_causes, *then]
        known = dict.fromkeys([*causes, OTHER_CAUSE])
        return edit.model_copy(update={"cause": choose("failure cause", edit.cause, known)})
    return edit

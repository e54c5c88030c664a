"""Where splits are kept: in the campaign's journal, and as a tag that travels with each episode."""

import errno
import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from segment_marker.errors import TeleopError
from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.export.splits import Record, Split, Splits

FILE_NAME = "splits.jsonl"
_SPLITS: tuple[Split, ...] = ("train", "eval")
READ_ONLY = errno.EROFS, errno.EACCES, errno.EPERM


class Assignment(Message):
    """One line of splits.jsonl."""

    TOPIC = FILE_NAME

    by: str
    group: str
    split: Split


def read_splits(campaign: Campaign, entries: Sequence[Entry]) -> Splits:
    """Writes nothing."""
    record = Record()
    for file in (campaign.root / FILE_NAME, _spare_file(campaign)):
        with suppress(*[PermissionError, NotADirectoryError] * (file.parent != campaign.root)):
            record.add((e.by, e.group, e.split) for e in journal.read(file, Assignment))
    return Splits(entries, campaign.protocol.eval, record, _tags(campaign, entries, record))


def settle(
    campaign: Campaign, entries: Sequence[Entry], released: Collection[str], split: str
) -> Path | None:
    """Record the splits, before a dataset that names the `released` episodes can be seen.

    Gives the file that was used instead, if the campaign is read-only.
    """
    decided: list[Splits] = []

    def under_the_lock() -> Iterator[Assignment]:
        decided.append(splits := read_splits(campaign, entries))
        for name in released:
            if splits.of[name] != split:
                raise TeleopError(
                    f"another export has just taken {name} out of the {split} split: "
                    "run the command again"
                )
        for by, group, its_split in splits.new_lines(released):
            yield Assignment(by=by, group=group, split=its_split)

    try:
        journal.append(campaign.root / FILE_NAME, under_the_lock())
    except OSError as error:
        if error.errno not in READ_ONLY:
            raise
        return _settle_elsewhere(campaign, under_the_lock())
    for entry, its_split in decided[0].settled(released):
        # The journal has it, so a folder that cannot be written to need not stop the export.
        with (
            suppress(OSError),
            Path(campaign.episodes_folder, _tag(entry, its_split)).open("x") as f,
        ):
            f.write(f"{decided[0].held_by(entry)}\n" if its_split == "eval" else "")
    return None


def _settle_elsewhere(campaign: Campaign, lines: Iterator[Assignment]) -> Path:
    file = _spare_file(campaign)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        journal.append(file, lines)
    except OSError as error:
        raise TeleopError(
            f"{campaign.root} is read-only, and its splits cannot be recorded in {file} either "
            f"({error.strerror}): set XDG_STATE_HOME to a folder that lasts"
        ) from None
    return file


def _spare_file(campaign: Campaign) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    name = hashlib.sha256(os.fsencode(campaign.root.resolve())).hexdigest()[:16]
    return Path(state, "teleop_recorder", f"splits-{name}.jsonl")


def _tag(entry: Entry, split: Split) -> str:
    return f"{entry.id}/split.{split}"


def _tags(
    campaign: Campaign, entries: Sequence[Entry], record: Record
) -> dict[str, dict[Split, str]]:
    """Only those that say something new."""
    found: dict[str, dict[Split, str]] = {}
    folder = str(campaign.episodes_folder)
    for split in _SPLITS:
        known = record.episodes[split]
        for each in entries:
            if each.recorded_id not in known and os.access(
                path := f"{folder}/{_tag(each, split)}", os.F_OK
            ):
                by = Path(path).read_text("utf-8", "replace").strip() if split == "eval" else ""
                found.setdefault(each.recorded_id, {})[split] = by
    return found

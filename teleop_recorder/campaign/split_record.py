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
from teleop_recorder.campaign.splits import Line, Record, Split, Splits

FILE_NAME = "splits.jsonl"
_SPLITS: tuple[Split, ...] = ("train", "eval")
_PER_LINE = 500
READ_ONLY = errno.EROFS, errno.EACCES, errno.EPERM


class Assignment(Message):
    """One line of splits.jsonl."""

    TOPIC = FILE_NAME

    by: str
    split: Split
    groups: list[str]
    """Values of `by`; for `episode`, ids. Many to a line, since each export reads them all."""


def read_splits(campaign: Campaign, entries: Sequence[Entry]) -> Splits:
    """Writes nothing."""
    record = Record()
    record.add(_lines(campaign.root / FILE_NAME))
    with suppress(PermissionError, NotADirectoryError):
        record.add(_lines(_spare_file(campaign)))
    return Splits(entries, campaign.protocol.eval, record, _tags(campaign, entries, record))


def tag_files(episode_folder: Path) -> list[Path]:
    """What must go with an episode into another campaign."""
    return [path for split in _SPLITS if (path := episode_folder / f"split.{split}").is_file()]


def _lines(file: Path) -> Iterator[Line]:
    return ((e.by, group, e.split) for e in journal.read(file, Assignment) for group in e.groups)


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
        new: dict[tuple[str, Split], list[str]] = {}
        for by, group, its_split in splits.new_lines(released):
            new.setdefault((by, its_split), []).append(group)
        for (by, its_split), groups in new.items():
            for start in range(0, len(groups), _PER_LINE):
                yield Assignment(by=by, split=its_split, groups=groups[start : start + _PER_LINE])

    try:
        journal.append(campaign.root / FILE_NAME, under_the_lock())
    except OSError as error:
        if error.errno not in READ_ONLY:
            raise
        return _settle_elsewhere(campaign, under_the_lock())
    for entry, its_split in decided[0].settled(released):
        tag = campaign.episodes_folder / _tag(entry, its_split)
        # The journal has it, so a folder that cannot be written to need not stop the export.
        with suppress(OSError), tag.open("x", encoding="utf-8") as file:
            file.write(f"{decided[0].held_by(entry)}\n" if its_split == "eval" else "")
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
    folder = os.open(campaign.episodes_folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for split in _SPLITS:
            known = record.episodes[split]
            for each in (each for each in entries if each.recorded_id not in known):
                if os.access(tag := _tag(each, split), os.F_OK, dir_fd=folder):
                    by = (campaign.episodes_folder / tag).read_text("utf-8", "replace").strip()
                    found.setdefault(each.recorded_id, {})[split] = by
    finally:
        os.close(folder)
    return found

"""Whether the bag holds all that it should. Duplicates are found in `duplicates`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from teleop_recorder.bags import metadata
from teleop_recorder.bags.mcap_records import ENTRY, McapLayout, damage_named, load_block
from teleop_recorder.bags.repair import mcap_files
from teleop_recorder.quality.duplicates import fingerprints
from teleop_recorder.quality.finding import Finding, Severity
from teleop_recorder.quality.subject import Subject

_RESTORE = "Copy the episode again from where it was recorded."


def inspect(subject: Subject) -> Iterator[Finding]:
    subject.measures["integrity"] = fingerprints(subject)
    yield from _counts(subject, _stored(subject))
    yield from _recovery(subject)


def _stored(subject: Subject) -> Counter[str]:
    """Messages by topic. It checks the chunks that reading the streams has not, and may raise."""
    shelf = next((each.frames.shelf for each in subject.tracks() if each.frames is not None), None)
    checked = set(shelf.blocks if shelf else ())
    counts = Counter[str]()
    for number, path in enumerate(mcap_files(subject.episode.folder)):
        with path.open("rb") as file, damage_named(path):
            layout = McapLayout(file)
            for block, entries in layout.blocks():
                if (number, block) not in checked:
                    load_block(file, block)
                for channel, index in entries.items():
                    counts[layout.channels[channel].topic] += len(index) // ENTRY.size
    return counts


def _declared(folder: Path) -> tuple[list[str], int, dict[str, int]]:
    """Files, the total, and messages by topic."""
    told = metadata.read_metadata(folder / metadata.FILE_NAME)
    topics = told["topics_with_message_count"]
    counts = {str(each["topic_metadata"]["name"]): int(each["message_count"]) for each in topics}
    files = [Path(each).name for each in told["relative_file_paths"]]
    return files, int(told["message_count"]), counts


def _counts(subject: Subject, stored: Counter[str]) -> Iterator[Finding]:
    folder, check = subject.episode.folder, "integrity.counts"
    try:
        files, total, declared = _declared(folder)
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        text = f"its {metadata.FILE_NAME} cannot be read, so `ros2 bag` cannot open it"
        yield Finding(check, "warn", None, text, advice="Delete that file; run `teleop recover`.")
        return
    if gone := [name for name in files if not (folder / name).is_file()]:
        text = f"{metadata.FILE_NAME} lists {', '.join(gone[:5])}, which is missing"
        yield Finding(check, "fail", None, text, value=len(gone), advice=_RESTORE)
        return
    wrong = {t: declared.get(t, 0) - stored[t] for t in sorted({*declared, *stored})}
    wrong = {topic: excess for topic, excess in wrong.items() if excess}
    if not wrong and total == stored.total():
        return
    name, said, held, where = None, total, stored.total(), ""
    if wrong:
        topic = max(wrong, key=wrong.__getitem__)
        records = subject.recording.header.streams.items()
        name = next((n for n, r in records if topic in (r.topic, r.compressed_topic)), None)
        said, held, where = declared.get(topic, 0), stored[topic], f" on {topic}"
    text = f"{metadata.FILE_NAME} declares {said} messages{where}, and the bag holds {held}"
    text += f"; {len(wrong) - 1} more topics differ" * (len(wrong) > 1)
    # Messages are missing, and nothing says from when.
    severity: Severity = "fail" if said > held else "warn"
    yield Finding(check, severity, name, text, value=said - held, advice=_RESTORE)


def _recovery(subject: Subject) -> Iterator[Finding]:
    check, (first_ns, last_ns) = "integrity.recovered", subject.span
    for fault in subject.timeline.faults:
        if fault.kind == "damaged" and fault.at_ns < last_ns:
            text = "recovery skipped damage in its bag, so messages and marks may be missing"
            advice = f"{_RESTORE} Or trim that part off in review."
            severity: Severity = "fail" if fault.at_ns >= first_ns else "warn"
            yield Finding(check, severity, None, text, fault.at_ns, fault.at_ns, advice=advice)
            return
    for mark in subject.episode.marks:
        if mark.kind == "cut" and mark.stamp_ns <= (subject.timeline.end_ns or 0):
            advice = "What it holds is sound, but the task may be unfinished."
            text, at_ns = f"it was cut short: {mark.text}", mark.stamp_ns
            yield Finding(check, "warn", None, text, at_ns - 1, at_ns, advice=advice)
            return

"""Whether the marks and the language can be right."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from segment_marker.timeline import Segment, build_timeline, standing
from teleop_recorder.quality.finding import Finding, Severity
from teleop_recorder.quality.subject import Subject

_UNFILLED = re.compile(r"\{[^{}]*\}|<[\w ]+>|\b(TODO|TBD|FIXME)\b|(?i:lorem ipsum)")
_STAND_INS = {"todo", "tbd", "fixme", "xxx", "placeholder", "changeme", "change me", "fill me in"}
_SLOT = "(task|instruction|description|prompt|text)"
_TEMPLATE = re.compile(
    rf"((insert|enter|describe|add|write) )?((your|the|a) )?({_SLOT} ){{1,2}}(goes )?here"
    rf"|(insert|enter|describe) ((your|the) )?{_SLOT}( {_SLOT})?|task description"
)
_NOTHING = {"n a", "na", "none", "null", "nan", "unknown", "untitled", "default", "dummy", "asdf"}
_NOTHING |= {"test", "testing", "task", "instruction", "segment", "step", "episode", "foo", "demo"}
_REVIEW = "in `teleop review`"


def inspect(subject: Subject) -> Iterator[Finding]:
    yield from _language(subject)
    yield from _uncovered(subject)
    yield from _short(subject)
    yield from _failures(subject)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", text.casefold()))


def language_problem(text: str, placeholders: Iterable[str] = ()) -> tuple[Severity, str] | None:
    """What `text` is, if it is no instruction."""
    words = _words(text)
    is_listed = words and words in {*_STAND_INS, *map(_words, placeholders)}
    if is_listed or _UNFILLED.search(text) or _TEMPLATE.fullmatch(words):
        return "fail", f"a placeholder for an instruction: {text[:80]!r}"
    if not text.strip():
        return "warn", "no instruction"
    if words in _NOTHING or (len(words) < 2 and words.isascii()):
        return "warn", f"an instruction that says nothing: {text[:80]!r}"
    return None


def _language(subject: Subject) -> Iterator[Finding]:
    header = subject.episode.header
    assert header
    texts: dict[str, Segment | None] = {header.instruction: None}
    for each in subject.timeline.segments:
        texts.setdefault(each.instruction, each)
    advice = f"Say what the robot should do: in campaign.yaml, and for this episode {_REVIEW}."
    for text, segment in texts.items():
        if not (problem := language_problem(text, subject.limits.labels.placeholders)):
            continue
        whose = f"segment {segment.name!r}" if segment else "the task"
        start_ns = segment.start_ns if segment else None
        end_ns = (segment.end_ns or subject.span[1]) if segment else None
        severity, message = problem[0], f"{whose} has {problem[1]}"
        yield Finding("labels.language", severity, None, message, start_ns, end_ns, None, advice)


def _uncovered(subject: Subject) -> Iterator[Finding]:
    header, timeline, check = subject.recording.header, subject.timeline, "labels.uncovered"
    advice = f"Split it into its segments {_REVIEW}."
    planned = header.protocol.get("tasks", {}).get(header.task, {}).get("segments", ())
    needed = [each["name"] for each in planned if not each.get("optional")]
    segments = subject.episode.untrimmed.segments
    names = {each.name for each in segments}
    recorded = {each.name for each in build_timeline(subject.episode.marks).segments}
    if len(needed) > 1 and not header.marked and len(segments) == 1:
        text = f"it had no marks, so none of its time has one of the {len(needed)} segments' labels"
        yield Finding(check, "warn", None, text, advice=advice)
    # A reviewer, or another tool's marks, may have names of their own.
    elif timeline.outcome in ("success", "recovered") and recorded == names < set(needed):
        skipped = [name for name in needed if name not in names]
        text = f"it is done, yet no time is labelled {', '.join(map(repr, skipped))}"
        yield Finding(check, "warn", None, text, advice=advice)
    for each, end_ns in _reversed_segments(subject):
        seconds = (each.start_ns - end_ns) / 1e9
        text = f"segment {each.name!r} ends {seconds:.2f} s before it begins, so its time has "
        text += "another's label"
        advice = "A clock was stepped between two presses. Record it again."
        yield Finding(check, "fail", None, text, end_ns, each.start_ns, seconds, advice)


def _reversed_segments(subject: Subject) -> list[tuple[Segment, int]]:
    """Each with the stamp of its end. The timeline has made it empty, so only the marks tell."""
    marks = standing(subject.episode.marks)
    edges = (mark for mark in marks if mark.kind in ("start", "segment", "end"))
    ends = {str(first.seq): second.stamp_ns for first, second in pairwise(edges)}
    return [
        (each, ends[each.key])
        for each in subject.timeline.segments
        if ends.get(each.key, each.start_ns) < each.start_ns == each.end_ns
    ]


def _short(subject: Subject) -> Iterator[Finding]:
    limits, whole, check = subject.limits.labels, subject.episode.untrimmed, "labels.short"
    is_done = subject.timeline.outcome in ("success", "recovered")
    if is_done and (seconds := (subject.span[1] - subject.span[0]) / 1e9) < limits.min_episode_s:
        text = f"it is marked as done, and lasts {seconds:.2f} s"
        yield Finding(check, "warn", None, text, *subject.span, seconds, f"Reject it {_REVIEW}.")
        return
    # Whatever stops an episode early can come at once, and a trim can leave any sliver.
    reported = {each.key for each, _ in _reversed_segments(subject)}
    for each in whole.segments if is_done else whole.segments[:-1]:
        seconds = ((each.end_ns or each.start_ns) - each.start_ns) / 1e9
        kept = subject.span[0] <= each.start_ns <= subject.span[1]
        if kept and seconds < limits.min_segment_s and each.key not in reported:
            text = f"segment {each.name!r} lasts {seconds:.2f} s"
            advice = f"A double press puts the later labels out of step: move the marks {_REVIEW}."
            yield Finding(check, "warn", None, text, each.start_ns, each.end_ns, seconds, advice)


def _failures(subject: Subject) -> Iterator[Finding]:
    timeline, advice = subject.timeline, f"Name its cause {_REVIEW}."
    for each in timeline.unexplained:
        times = each.at_ns, each.recovered_ns or each.at_ns
        yield Finding("labels.cause", "warn", None, "a failure has no cause", *times, None, advice)
    if timeline.outcome == "failure" and not subject.episode.untrimmed.failures:
        yield Finding("labels.cause", "warn", None, "it failed, with no cause given", advice=advice)
    if timeline.outcome in ("success", "recovered"):
        for each in (each for each in timeline.failures if each.recovered_ns is None):
            text = f"its outcome is {timeline.outcome}, yet a failure is never recovered from"
            times, advice = (each.at_ns, subject.span[1]), f"Correct one of them {_REVIEW}."
            yield Finding("labels.outcome", "warn", None, text, *times, None, advice)

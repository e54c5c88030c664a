"""The timing checks, stream by stream."""

from collections.abc import Iterator

import numpy as np

from teleop_recorder.align.result import AlignmentError
from teleop_recorder.align.sampling import MAX_GAP_NS
from teleop_recorder.align.series import split
from teleop_recorder.align.track import Track
from teleop_recorder.config.streams import Stream
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject
from teleop_recorder.quality.timing import clocks, flow, marks, stamps
from teleop_recorder.quality.timing.common import gravest

_LATE_COMMAND_NS = 10**9
_LEFT_OUT = "The rows do without it. Mend it before recording more."


def inspect(subject: Subject) -> Iterator[Finding]:
    found: list[Finding] = []
    for name, stream in subject.recording.streams.items():
        if track := subject.recording.tracks.get(name):
            found += _of_track(subject, track)
        elif stream.role != "policy":
            found.append(_absent(stream, f"nothing was recorded on {stream.topic}"))
    # After a jump or a stall, a stream's stamps say nothing more about its clock.
    failed = {each.stream for each in found if each.severity == "fail"}
    found += clocks.inspect(subject, [t for t in subject.tracks() if t.stream.name not in failed])
    found += stamps.stereo(subject, {each.stream for each in found if each.severity == "fail"})
    found += _partial(subject)
    yield from marks.joined(subject, found)


def _of_track(subject: Subject, track: Track) -> Iterator[Finding]:
    stream, rows = track.stream, subject.rows
    try:
        group = split(track, subject.span)
    except AlignmentError as error:
        group = []
        if jump := stamps.jump_back(track, error):
            yield jump
            return
    for series in group:
        faults = [*stamps.repeats(subject, series), *stamps.disorder(subject, series)]
        yield from faults
        if series.steady:
            # Stamps that stand still leave a hole where they should have been.
            for each in flow.inspect(subject, series):
                if not any(fault.explains(each) for fault in faults):
                    yield each
    # A sensor may be sound or a point cloud, which is recorded and never exported.
    has_values = track.numbers is None or track.numbers.names
    if rows and has_values and stream.role not in ("leader", "policy"):
        for note in rows.notes:
            if note.startswith((f"left out {stream.name}:", f"left out {stream.name} at")):
                yield Finding("timing.absent", "warn", stream.name, note, advice=_LEFT_OUT)


def _absent(stream: Stream, text: str) -> Finding:
    advice = "Check the topic's name and its driver with `teleop doctor`."
    return Finding("timing.absent", gravest(stream), stream.name, text, advice=advice)


def _partial(subject: Subject) -> Iterator[Finding]:
    """Streams that shorten the rows."""
    rows, marked = subject.rows, subject.recording.header.marked
    steady = [each for each in subject.tracks() if each.stream.steady and each.stream.required]
    steady = [each for each in steady if each.stream.role != "leader"]
    advice = "The rows lack that time. If the task was under way in it, reject the episode."
    start_ns, end_ns = subject.timeline.start_ns, subject.timeline.end_ns
    if steady and not marked and start_ns is not None and end_ns is not None:
        first_ns = max(min(int(each.times_ns.min()) for each in steady), start_ns)
        last_ns = min(max(int(each.times_ns.max()) for each in steady), end_ns)
        for track in steady:
            own = int(track.times_ns.min()), int(track.times_ns.max())
            for words, since_ns, until_ns in (
                ("begins {:.2f} s after", first_ns, own[0]),
                ("ends {:.2f} s before", own[1], last_ns),
            ):
                if (seconds := (until_ns - since_ns) / 1e9) > 2 * MAX_GAP_NS / 1e9:
                    text = f"it {words.format(seconds)} the other streams"
                    times = since_ns, until_ns
                    name = track.stream.name
                    yield Finding("timing.partial", "warn", name, text, *times, seconds, advice)
    if not rows or rows.timeline.start_ns is None:
        return
    if (lost_ns := subject.span[0] - rows.timeline.start_ns) > _LATE_COMMAND_NS:
        for track in subject.tracks("action"):
            assert track.numbers
            firsts_ns = track.times_ns[np.argmax(track.numbers.given, axis=0)]
            if firsts_ns.max() - rows.timeline.start_ns > _LATE_COMMAND_NS:
                text = f"some joint has no command for the first {lost_ns / 1e9:.2f} s"
                times, name = (rows.timeline.start_ns, subject.span[0]), track.stream.name
                yield Finding("timing.partial", "warn", name, text, *times, lost_ns / 1e9, advice)

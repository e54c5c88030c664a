"""The time that the rows of a bag with no marks run over."""

from dataclasses import replace

from segment_marker.timeline import Timeline
from teleop_recorder.align.recording import Recording
from teleop_recorder.align.result import AlignmentError
from teleop_recorder.align.sampling import MAX_GAP_NS
from teleop_recorder.align.series import extents

_CUT_SHORT_NS = 10**9


def covered(timeline: Timeline, recording: Recording, notes: list[str]) -> tuple[Timeline, bool]:
    """The time that all streams cover, within any trim, and whether that ends early.

    Commands hold, so are left.
    """
    tracks = list(recording.tracks.values())
    steady = [each for each in tracks if each.stream.steady and each.stream.required] or tracks
    if not steady or not timeline.segments or timeline.start_ns is None or timeline.end_ns is None:
        return timeline, False
    spans = [(a, b + 1, each.stream.name) for each in steady for a, b in extents(each)]
    firsts, ends, _ = zip(*spans, strict=True)
    # The bag's own ends are times of receipt, which stamps may lie outside; only a trim is kept to.
    whole = recording.span or (timeline.start_ns, timeline.end_ns)
    from_ns = max(min(firsts), timeline.start_ns) if timeline.start_ns > whole[0] else min(firsts)
    until_ns = min(max(ends), timeline.end_ns) if timeline.end_ns < whole[1] else max(ends)
    for first_ns, last_ns, name in spans:
        if (late_ns := first_ns - from_ns) > MAX_GAP_NS:
            notes.append(f"{name} begins {late_ns / 1e9:.1f} s late, and the rows with it")
        if (early_ns := until_ns - last_ns) > MAX_GAP_NS:
            notes.append(f"{name} ends {early_ns / 1e9:.1f} s early, and the rows with it")
    start_ns, end_ns = max(from_ns, *firsts), min(until_ns, *ends)
    if end_ns <= start_ns:
        where = " within its trim" if max(firsts) < min(ends) else ""
        raise AlignmentError(f"there is no time{where} that all of its streams cover")
    inner = [min(max(each.start_ns, start_ns), end_ns) for each in timeline.segments[1:]]
    bounds = zip(timeline.segments, [start_ns, *inner], [*inner, end_ns], strict=True)
    segments = [replace(each, start_ns=a, end_ns=b) for each, a, b in bounds if a < b]
    kept = replace(timeline, start_ns=start_ns, end_ns=end_ns, segments=segments)
    return kept, until_ns - end_ns > _CUT_SHORT_NS

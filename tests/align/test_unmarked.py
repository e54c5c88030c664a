from dataclasses import replace

import pytest

from teleop_recorder.align.recording import load_recording
from teleop_recorder.align.rows import AlignmentError, align
from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.edits import Trim
from tests.support import synthetic as s


def rows_of(campaign, trim, drop):
    """Of 6 s in three segments, in which the head camera sends nothing during `drop`."""
    episode = s.add_episode(campaign, seconds=6, streams={"head": s.camera(drop=drop)})
    start_ns, end_ns = (None if at is None else s.START_NS + s.ns(at) for at in trim)
    if start_ns or end_ns:
        annotate(episode, Trim(start_ns=start_ns, end_ns=end_ns), "reviewer")
    recording = load_recording(episode := episode.again())
    recording = replace(recording, header=recording.header.model_copy(update={"marked": False}))
    return align(episode.id, recording, episode.timeline)


@pytest.mark.parametrize(
    ("trim", "drop", "bounds", "cut_short"),
    [
        ((1, 5), [], [1, 2, 4, 5], False),
        ((2.5, None), [], [2.5, 4, 6.5], False),
        ((None, 3), [(3.51, 9)], [-0.5, 2, 3], False),
        ((1, 5.5), [(3.51, 9)], [1, 2, 3.5], True),
        ((None, None), [(-1, 2.49), (3.51, 9)], [2.5, 3.5], True),
    ],
)
def test_rows_keep_to_the_trim_and_to_what_is_covered(campaign, trim, drop, bounds, cut_short):
    rows = rows_of(campaign, trim, drop)
    segments = rows.timeline.segments
    edges = [segments[0].start_ns, *(each.end_ns for each in segments)]
    assert [(each - s.START_NS) / 1e9 for each in edges] == pytest.approx(bounds, abs=1e-6)
    assert [each.start_ns for each in segments] == edges[:-1]
    assert len(rows.true_ns) == pytest.approx((bounds[-1] - bounds[0]) * 30, abs=1.01)
    assert set(rows.labels.segment) == set(range(len(segments)))
    assert rows.cut_short == cut_short == any("ends" in note for note in rows.notes)


def test_a_trim_outside_what_is_covered_is_refused(campaign):
    with pytest.raises(AlignmentError, match="no time within its trim"):
        rows_of(campaign, (4, 5), [(3, 9)])

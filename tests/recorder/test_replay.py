import pytest

from segment_marker.marks import Mark
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.capture.bringup.replay import log_time_ns, replay_nodes
from tests.support.synthetic import START_NS, add_episode, make_campaign, ns


def test_a_moment_between_marks_is_found_under_simulation_time():
    marks = [
        Mark(episode="e", seq=seq, kind="failure", stamp_ns=stamp_ns, wall_ns=wall_ns)
        for seq, (stamp_ns, wall_ns) in enumerate([(10, 1000), (20, 1040), (20, 1040), (30, 1050)])
    ]
    found = [log_time_ns(marks, stamp_ns) for stamp_ns in (10, 15, 20, 25, 30)]
    assert found == [1000, 1020, 1040, 1045, 1050]


@pytest.mark.full_ros
def test_a_segment_is_played_as_a_reviewer_corrected_it(tmp_path):
    episode = add_episode(make_campaign(tmp_path / "campaign"), seconds=3)
    Annotator(episode, "r1").boundary("grasp", 1.25)
    (node,) = replay_nodes(episode.folder, "grasp")
    span = node.parameters["start_ns"], node.parameters["end_ns"]
    assert span == (START_NS + ns(1.25), START_NS + ns(2))

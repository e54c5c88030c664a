import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.export.options import Options
from teleop_recorder.export.single import export_episode
from tests.export import readers
from tests.support import synthetic as made


@pytest.mark.parametrize("form", readers.READERS)
def test_any_episode_is_exported_whole_and_the_campaign_is_untouched(campaign, out, form):
    episode = made.add_episode(campaign, seconds=1, outcome="failure")
    before = sorted(campaign.root.rglob("*"))
    export_episode(campaign, episode.id, out, Options(form))
    (seen,) = readers.READERS[form](out)
    assert [made.number_of(each) for each in seen["image.wrist"]] == list(range(15, 45))
    assert sorted(campaign.root.rglob("*")) == before and not (out / "release.json").exists()


def test_its_fault_is_raised(campaign, out):
    episode = made.add_episode(campaign, streams={"wrist": made.camera(drop=((0.3, 0.7),))})
    with pytest.raises(TeleopError, match="wrist"):
        export_episode(campaign, episode.id, out)
    assert not out.exists()

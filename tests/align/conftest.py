import pytest

from teleop_recorder.align.rows import align_episode
from tests.support import synthetic as s


@pytest.fixture
def campaign(tmp_path):
    return s.make_campaign(tmp_path / "campaign")


@pytest.fixture
def rows_of(campaign):
    def rows_of(streams=None, rig=s.RIG, causal=False, trim_idle=False, **options):
        episode = s.add_episode(campaign, rig, streams=streams, start_ns=s.START_NS, **options)
        return align_episode(episode, causal, trim_idle)

    return rows_of

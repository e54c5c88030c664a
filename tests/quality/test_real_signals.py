"""Good recordings, real and simulated, do not fail the image and motion checks."""

import av
import pytest

from benchmarks import corpus
from teleop_recorder.quality.examine import examine
from tests.quality import scenes
from tests.support.shared import DATA, needs_data
from tests.support.synthetic import camera, make_campaign

pytestmark = needs_data


@pytest.mark.parametrize(
    ("source", "seed"),
    [*(("koch", seed) for seed in range(5)), ("franka", 0), ("aloha", 0), ("umi", 0), ("sim", 1)],
)
def test_good_episodes(tmp_path, source, seed):
    episode = corpus.make(source, seed).write(corpus.new_campaign(tmp_path / "campaign"))
    found = [(each.check, each.severity) for each in scenes.signals(examine(episode))]
    # In this one the leader does leap, by 6 units between two messages.
    assert found == [("motion.jump", "warn")] * ((source, seed) == ("koch", 1))


def test_the_dim_so101_clip_only_stutters(tmp_path):
    with av.open(str(DATA / "video/so101_wrist.mp4")) as video:
        frames = [
            scenes.jpeg(each.to_ndarray(format="bgr24"), 85) for each in video.decode(video=0)
        ]
    campaign = make_campaign(tmp_path / "campaign")
    found = scenes.judged(campaign, scenes.arm() | {"wrist": camera(payloads=frames)}, seconds=24.8)
    assert {each[:2] for each in found} == {("images.frozen", "warn")}

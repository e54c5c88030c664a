import numpy as np
from numpy.testing import assert_allclose

from teleop_recorder import Observer, open_campaign
from teleop_recorder.align.deployment import deployment_of
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.bags.types import standard_types
from tests.support import synthetic as made


def test_a_live_pose_loses_its_sign_flips_as_the_rows_do(campaign):
    def flipping(number, at, stamp_ns):
        turn = np.array([0, 0, np.sin(at / 2), np.cos(at / 2)]) * (-1 if number > 45 else 1)
        return made.pose_stamped(stamp_ns, made.position(at), turn)

    rig = made.RIG | {"source": "handheld", "arms": {"hand": {"pose": "/pose"}}}
    episode = made.add_episode(
        campaign, rig, seconds=1, streams={"/pose": made.Source(flipping, 50)}
    )
    clip = open_campaign(campaign.root).episode(episode.id).align(causal=True)
    observer, now_ns = Observer(deployment_of(clip.rows)), int(clip.rows.grid_ns[-1])
    for topic, log_ns, payload in read_topics(episode.folder, observer.topics):
        observer.add(
            topic, standard_types().deserialize_cdr(payload, observer.topics[topic]), log_ns
        )
    assert_allclose(
        observer.observe(now_ns).features["observation.state"], clip.state[-1], atol=1e-6
    )

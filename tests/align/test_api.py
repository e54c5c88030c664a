import numpy as np
import pytest
from numpy.testing import assert_allclose

import teleop_recorder as teleop
from teleop_recorder.align.deployment import deployment_of
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.bags.types import standard_types
from teleop_recorder.campaign import consent
from tests.support import synthetic as s


def test_segments_chunks_and_consent(campaign):
    s.add_episode(campaign, seconds=3)
    s.add_episode(campaign, marks=[(1, "discard")])
    (episode,) = teleop.open_campaign(campaign.root)
    _, grasp, place = episode.segments()
    assert (grasp.instruction, len(grasp)) == ("Grasp the red cube", 30)
    chunks, padding = place.action_chunks(4)
    assert (chunks[0] == place.action[:4]).all()
    assert padding[-2].tolist() == [False, False, True, True]
    assert s.number_of(next(grasp.frames("wrist").rgb())) == 45
    consent.withdraw(campaign, "op1")
    assert not list(teleop.open_campaign(campaign.root))


@pytest.mark.parametrize(("causal", "rate"), [(False, 30), (True, 30), (True, 22)])
def test_live_observations_equal_training_rows(campaign, tmp_path, causal, rate):
    cameras = s.RIG["cameras"] | {"wrist": {"topic": "/wrist/compressed", "latency_ms": 40}}
    streams = {
        "wrist": s.camera(rate=rate, phase=0.004, stamp=lambda t: t + s.ns(0.04), delay=0.05),
        "head": s.camera(phase=0.015, delay=0.02),
    }
    episode = s.add_episode(campaign, s.RIG | {"cameras": cameras}, streams=streams)
    clip = next(iter(teleop.open_campaign(campaign.root))).align(causal=causal)
    (tmp_path / "deployment.json").write_text(deployment_of(clip.rows).to_json())
    observer = teleop.Observer(tmp_path)
    waiting = list(read_topics(episode.folder, observer.topics))
    pixels = {name: list(clip.frames(name).rgb()) for name in cameras}
    for row, now_ns in enumerate(clip.rows.grid_ns if causal else clip.times_ns + s.ns(0.06)):
        while waiting[0][1] <= now_ns:
            topic, log_ns, payload = waiting.pop(0)
            observer.add(
                topic, standard_types().deserialize_cdr(payload, observer.topics[topic]), log_ns
            )
        seen = observer.observe(int(now_ns))
        assert seen.time_ns == clip.times_ns[row]
        assert_allclose(seen.features["observation.state"], clip.state[row], atol=1e-7)
        for name in cameras:
            assert np.array_equal(seen.features[f"observation.images.{name}"], pixels[name][row])
    with pytest.raises(teleop.NotReady, match="silent"):
        observer.observe(int(now_ns) + s.ns(0.3))

import json

import h5py
import numpy as np
import pytest

from teleop_recorder.align.latency.choosing import episodes_of
from teleop_recorder.align.latency.measure import measure
from teleop_recorder.align.latency.pooling import Pooled
from teleop_recorder.campaign.latency import (
    FILE_NAME,
    calibrations,
    save_calibration,
    saved_latencies,
)
from teleop_recorder.quality import latency
from teleop_recorder.quality.subject import Subject
from tests.latency import scenes
from tests.latency.test_saved import saved
from tests.support import synthetic as s
from tests.support.process import teleop


def run(*arguments, **options):
    return json.loads(teleop("latency", *arguments, "--json", **options).stdout)


def applied_ms(campaign):
    found = (saved_latencies(campaign.root, each.header) for each in campaign.episodes())
    return [each["wrist"] / 1e6 for each in found]


def test_one_episode_as_json(campaign):
    found = run(scenes.add(campaign, 80, rig=s.RIG, streams={"head": None}).folder)
    wrist, head = found["cameras"].values()
    assert wrist["latency_ms"] == pytest.approx(80, abs=2)
    assert wrist["confidence"] > 0.9
    assert (head["latency_ms"], head["confidence"], head["reason"]) == (None, 0, "it has no frames")
    assert found["arms"]["main"]["lag_ms"] == pytest.approx(100, abs=1)
    assert not (campaign.root / FILE_NAME).exists()


def test_saving_gives_an_earlier_episodes_rows_the_state_that_their_frames_show(campaign, tmp_path):
    def stamped(joints):
        pixels = scenes.blob(joints)
        pixels[:8, :8] = round(128 + 90 * joints[0])
        return pixels

    def mismatch(out):
        teleop("export", campaign.root, out, "--format", "hdf5")
        with h5py.File(next(out.rglob("episode_0.hdf5"))) as file:
            corners = file["observations/images/wrist"][:, 3, 3, 0]
            return np.abs((corners - 128.0) / 90 - file["observations/qpos"][:, 0]).max()

    scenes.add(campaign, 100, stamped, seconds=4, noise=0)
    assert mismatch(tmp_path / "before") > 0.15
    later = scenes.add(campaign, 100, seconds=4)
    assert "earlier ones too" in teleop("latency", later.folder, "--save").stdout
    assert mismatch(tmp_path / "after") < 0.03


def test_a_change_of_hardware_is_refused_together_and_saved_apart(campaign):
    episodes = [scenes.add(campaign, ms, scenes.blob, seconds=4) for ms in (60, 61, 140, 140)]
    refused = teleop("latency", campaign.root, "--save", code=1)
    assert "wrist: the episodes disagree, from 60 to 140 ms" in refused.stderr
    assert not calibrations(campaign.root)

    found = run(episodes[1].folder, episodes[0].folder, "--save")
    assert found["saved"]["episodes"] == [each.id for each in episodes[:2]]
    assert applied_ms(campaign) == pytest.approx([60.5] * 4, abs=1)
    found = run(campaign.root, "--last", "1", "--save", "--since", episodes[2].id)
    assert found["cameras"]["wrist"]["latency_ms"] == pytest.approx(140, abs=1)
    assert applied_ms(campaign) == pytest.approx([60.5, 60.5, 140, 140], abs=1)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"motion": scenes.still, "seconds": 3}, "no camera's latency is known"),
        ({"drift_ppm": 2000, "seconds": 16}, "drifts by"),
    ],
)
def test_nothing_is_saved_that_is_not_known_and_steady(campaign, options, why):
    episode = scenes.add(campaign, scene=scenes.blob, **options)
    result = teleop("latency", episode.folder, "--save", "--json", code=1)
    assert why in result.stderr
    assert json.loads(result.stdout)["saved"] is None
    assert not (campaign.root / FILE_NAME).exists()


def test_a_stereo_pair_stays_in_step_when_only_one_half_is_known(campaign):
    mate = {"topic": "/right/compressed", "stereo_with": "wrist"}
    rig = scenes.RIG | {"cameras": scenes.RIG["cameras"] | {"right": mate}}
    episode = scenes.add(campaign, 70, rig=rig, seconds=4, streams={"right": None})
    cameras = Pooled([measure(episode)]).calibration().cameras
    assert cameras["right"].latency_ns == cameras["wrist"].latency_ns == pytest.approx(7e7, abs=2e6)


def test_bad_input_is_named(campaign):
    assert "no usable episode" in teleop("latency", campaign.root, code=2).stderr
    one = s.add_episode(campaign, seconds=0.5).folder
    other = s.add_episode(campaign, s.RIG | {"name": "spare"}, seconds=0.5).folder
    for arguments, text in [
        ([campaign.root / "absent"], "is not an episode"),
        ([one, other], "one rig at a time"),
        ([campaign.root, "--rig", "bnech"], "bench"),
        ([one, "--save", "--since", other.name], "is after"),
    ]:
        assert text in teleop("latency", *arguments, code=2).stderr
    assert run(campaign.root)["rig"] == "spare"


def test_a_first_calibration_since_an_episode_leaves_those_before_it_to_their_own(campaign):
    before, after = (scenes.add(campaign, ms, seconds=4) for ms in (60, 140))
    said = teleop("latency", after.folder, "--save", "--since", after.id).stdout
    assert saved_latencies(campaign.root, before.header) == {}
    assert f"It holds from {after.id} on" in said
    (finding,) = latency.inspect(Subject.of(before))
    assert f"`teleop latency CAMPAIGN/episodes/{before.id} --save`" in finding.advice
    teleop("latency", before.folder, "--save")
    assert applied_ms(campaign) == pytest.approx([60, 140], abs=3)


def test_the_gates_advice_works_with_one_episode_since_the_change(campaign):
    before, after = (scenes.add(campaign, ms, seconds=4) for ms in (60, 140))
    s.add_episode(campaign, s.RIG | {"name": "spare"}, seconds=0.5)
    save_calibration(campaign.root, saved(60, before.id))
    (finding,) = latency.inspect(Subject.of(after))
    assert "`teleop latency CAMPAIGN --save --since ID`" in finding.advice
    assert run(campaign.root, "--save", "--since", after.id)["saved"]["episodes"] == [after.id]
    assert not list(latency.inspect(Subject.of(after)))

    last = s.add_episode(campaign, seconds=0.5, outcome="discarded").id
    refused = teleop("latency", campaign.root, "--save", "--since", last, code=2)
    assert f"no usable episode to measure from {last} on" in refused.stderr


def test_only_episodes_of_consenting_operators_are_chosen(campaign):
    consenting = s.add_episode(campaign, seconds=0.5)
    s.add_episode(campaign, seconds=0.5, operator="stranger")
    assert [each.id for each in episodes_of([campaign.root], None, 5)] == [consenting.id]

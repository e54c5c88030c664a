import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from segment_marker.errors import TeleopError
from teleop_recorder.export.formats import lerobot, lerobot_common, rlds
from teleop_recorder.export.options import Options
from tests.export import cases, readers
from tests.export.cases import export
from tests.export.readers import READERS, load
from tests.support import synthetic as made

WAYS = [
    ("lerobot", None),
    ("lerobot", "av1"),
    ("lerobot", "copy"),
    ("lerobot-v2", None),
    ("rlds", None),
    ("hdf5", None),
    ("hdf5", "copy"),
]


@pytest.mark.parametrize(("form", "video"), WAYS)
def test_every_row_has_its_own_frames_joints_and_labels(mixed, out, form, video):
    export(mixed, out, Options(form, video))
    cases.check_mixed(READERS[form](out))


@pytest.mark.parametrize(("form", "video"), WAYS)
def test_colours_sizes_and_float_depth_survive(colours, out, form, video):
    export(colours, out, Options(form, video))
    cases.check_colours(READERS[form](out))


@pytest.mark.parametrize("form", READERS)
def test_a_second_export_from_the_cache_is_as_right(mixed, tmp_path, form):
    export(mixed, tmp_path / "first", Options(form))
    assert export(mixed, tmp_path / "second", Options(form)).images["reused"]
    cases.check_mixed(READERS[form](tmp_path / "second"))


def test_episodes_are_found_across_files(mixed, out, monkeypatch):
    monkeypatch.setattr(lerobot, "DATA_BYTES", 1)
    monkeypatch.setattr(lerobot, "GROUP_ROWS", 7)
    monkeypatch.setattr(lerobot_common, "MAX_SECONDS", 2.6)
    export(mixed, out)
    assert len(list(out.glob("data/*/*"))) == 3
    assert len(list(out.glob("videos/*wrist/*/*"))) == 2
    cases.check_mixed(readers.lerobot(out))


def test_rlds_shards_are_declared(mixed, out, monkeypatch):
    monkeypatch.setattr(rlds, "SHARD_BYTES", 1)
    export(mixed, out, Options("rlds"))
    assert load(out / "dataset_info.json")["splits"][0]["shardLengths"] == ["1", "1", "1"]
    episodes = readers.rlds(out)
    cases.check_mixed(episodes)
    assert [each["is_terminal"][-1] for each in episodes] == [1, 0, 1]


def test_recipe_all_keeps_every_row_with_masks(mixed, out):
    export(mixed, out, Options(recipe="all"))
    success, recovered, failure = readers.lerobot(out)
    rows = np.arange(60)
    assert_array_equal(recovered["failure_lead_up"], (rows >= 15) & (rows < 30))
    assert_array_equal(recovered["imitate"], (rows < 15) | (rows >= 30))
    assert_array_equal(recovered["recovering"], (rows >= 30) & (rows < 39))
    assert_array_equal(success["next.success"], rows == 59)
    assert_array_equal(failure["next.done"], rows == 59)
    assert not any(failure["next.reward"]) and set(failure["outcome"]) == {"failure"}


def test_only_state_action_and_cameras_feed_a_policy(mixed, out):
    export(mixed, out)
    features = load(out / "meta/info.json")["features"]
    assert {name for name in features if name.startswith(("observation", "action"))} == {
        "observation.state",
        "action",
        "observation.images.wrist",
        "observation.images.head",
    }
    assert features["observation.state"]["names"] == list(made.JOINTS)
    facts = readers.table(out, "meta/episodes").to_pylist()[2]
    assert json.loads(facts["conditions"]) == {"object": "sponge"}
    assert (facts["first_row"], facts["outcome"], facts["source"]) == (30, "recovered", "teleop")


def test_language_is_in_lerobots_own_columns(mixed, out):
    export(mixed, out)
    last = readers.lerobot(out)[2]
    *subtasks, filler = last["language_persistent"][0]
    assert (filler["style"], filler["content"]) == ("task_aug", "Put the sponge in the bowl")
    said = [(each["timestamp"], each["content"]) for each in subtasks]
    assert said == [(0, "Grasp the sponge"), (last["timestamp"][15], "Put it in the bowl")]
    events = {row: each[0]["content"] for row, each in enumerate(last["language_events"]) if each}
    assert events == {12: "Gently, it's «wet»"}


def test_an_absent_sensor_is_masked_and_not_in_the_statistics(mixed, out):
    export(mixed, out)
    with_sensor, without, _ = readers.lerobot(out)
    assert np.all(with_sensor["valid.sensor.force"]) and not np.any(without["valid.sensor.force"])
    assert_allclose(with_sensor["sensor.force"], made.position(np.arange(60) / 30, 6), atol=5e-3)
    assert_allclose(with_sensor["pose.main"][30][:3], made.position(1), atol=1e-6)
    mean = load(out / "meta/stats.json")["sensor.force"]["mean"]
    assert_allclose(mean, np.mean(with_sensor["sensor.force"], axis=0))


def test_statistics_are_of_the_whole_dataset(mixed, out):
    export(mixed, out)
    stats, episodes = load(out / "meta/stats.json"), readers.lerobot(out)
    state = np.concatenate([each["state"] for each in episodes])
    assert_allclose(stats["observation.state"]["std"], state.std(axis=0))
    assert_allclose(stats["observation.state"]["q90"], np.quantile(state, 0.9, axis=0))
    pixels = np.concatenate([each["image.wrist"] for each in episodes]) / 255
    image = stats["observation.images.wrist"]
    assert_allclose(image["mean"], pixels.mean(axis=(0, 1, 2)).reshape(3, 1, 1), atol=0.05)


def test_gr00t_finds_joints_videos_and_language(mixed, out):
    export(mixed, out, Options("lerobot-v2"))
    modality = load(out / "meta/modality.json")
    slices = {name: (each["start"], each["end"]) for name, each in modality["action"].items()}
    assert slices == {"main": (0, 2), "main_gripper": (2, 3)}
    assert modality["video"]["head"] == {"original_key": "observation.images.head"}
    tasks = [each["task"] for each in readers.lines(out / "meta/tasks.jsonl")]
    first = readers.lerobot_v2(out)[0]
    column = first[modality["annotation"]["human.subtask"]["original_key"]]
    assert [tasks[each] for each in column] == first["subtask"]
    assert {len(each) for each in load(out / "meta/stats.json")["action"].values()} == {3}
    assert b"huggingface" not in (pq.read_schema(next(out.glob("data/*/*"))).metadata or {})


def test_depth_can_be_a_policy_input(mixed, out):
    export(mixed, out, Options(depth_images=True))
    images = readers.lerobot(out)[2]["observation.images.head.depth"]
    wanted = [made.numbered_depth(number, cases.SIZE) for number in range(45, 75)]
    assert_array_equal([readers.decode(each["bytes"]) for each in images], wanted)
    assert not (out / "depth").exists()


def test_act_gets_a_velocity_where_the_arm_gives_none(campaign, out):
    made.add_episode(campaign, streams={"main.state": made.joints()})
    export(campaign, out, Options("hdf5"))
    assert_allclose(readers.hdf5(out)[0]["qvel"], [[0.1, 0.2, 0.3]] * 60, atol=1e-4)


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize(
    "rig",
    [
        {"name": "blind", "arms": {"a": {"joints": ["j"], "state": "/s", "action": "/a"}}},
        {"name": "head camera", "source": "egocentric", "cameras": {"c": "/c/compressed"}},
        {"name": "gripper", "cameras": {"c": "/c"}, "arms": {"a": {"pose": "/p"}}, "fps": 29.97},
    ],
    ids=lambda rig: rig["name"],
)
def test_a_rig_needs_no_camera_arm_or_action(campaign, out, rig, form):
    made.add_episode(campaign, rig, seconds=1)
    made.add_episode(campaign, rig, seconds=1)
    (dataset,) = export(campaign, out, Options(form)).datasets
    assert (dataset.episodes, dataset.frames) == (2, 60)
    assert load(out / "deployment.json")["fps"] == rig.get("fps", 30)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (Options("lerobt"), "did you mean 'lerobot'"),
        (Options("rlds", "av1"), "choose from copy"),
        (Options(recipe="best"), "choose from imitation, pretrain, golden, all"),
        (Options(top=3), "for the golden recipe"),
        (Options(recipe="golden", top=0), "1 or more"),
        (Options(tasks=("cube",)), "unknown task"),
        (Options(since="monday"), "should be a day"),
        (Options(split="dev"), "unknown split"),
        (Options("hdf5", depth_images=True), "for the lerobot format"),
    ],
)
def test_bad_options_are_refused(mixed, out, options, words):
    with pytest.raises(TeleopError, match=words):
        export(mixed, out, options)
    assert not list(out.parent.iterdir())

"""One known defect at a time in a good episode, and the look-alikes that are legitimate."""

import json

import cv2
import numpy as np
import pytest

from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.edits import parse_edit
from teleop_recorder.export import single
from teleop_recorder.export.preflight import preflight
from tests.preflight.rigs import edited, plain, record, rig_with
from tests.support import synthetic as made
from tests.support.synthetic import JOINTS, RIG, camera, joints, position

LENS = {"image_width": 64, "image_height": 48, "camera_matrix": [61, 0, 31, 0, 60, 25, 0, 0, 1]}
MOUNT = {"parent": "base_link", "xyz": [0.1, 0, 0.4]}
EQUIPPED = rig_with(
    arm={"pose": "/tool"},
    wrist={"calibration": LENS, "extrinsics": MOUNT},
    head={"calibration": LENS, "extrinsics": MOUNT, "depth": "/head/depth"},
    sensors={"force": {"topic": "/wrench"}},
)
SIX = [f"j{n}" for n in range(6)]
TWO_ARMS = rig_with(
    arms={n: {"joints": SIX, "state": f"/{n}/state", "action": f"/{n}/action"} for n in "ab"}
)


def tried(campaign, rig=RIG, **options):
    return preflight(campaign, record(campaign, rig, **options))


def fields(lines):
    return [line.partition(":")[0] for line in lines]


def constant(value, names=JOINTS):
    return joints(names, motion=lambda _: np.full(len(names), float(value)))


def test_a_good_episode_passes_and_absent_calibration_only_warns(campaign):
    trial = tried(campaign)
    assert (trial.passed, trial.problems) == (True, [])
    assert fields(trial.warnings) == [
        f"{kind}.{name}" for name in ("wrist", "head") for kind in ("calibration", "extrinsics")
    ]


def test_a_fully_equipped_rig_meets_every_requirement(campaign):
    wanted = ["state", "action", "velocity", "images", "depth.head", "calibration", "extrinsics"]
    trial = tried(edited(campaign, require=[*wanted, "pose.main", "sensor.force"]), EQUIPPED)
    assert (trial.problems, trial.warnings) == ([], [])


NAN = joints(motion=lambda at: position(at) * [1, np.nan, 1])
DEFECTS = {
    "lens cap": ({"wrist": plain(4)}, "observation.images.wrist", "black"),
    "white": ({"head": plain(255)}, "observation.images.head", "white"),
    "grey": ({"head": plain(128)}, "observation.images.head", "blank"),
    "no image": ({"head": camera(payloads=[b"not a picture"])}, "it cannot be exported", "head"),
    "silent camera": ({"head": None}, "it cannot be exported", "/head/image_raw"),
    "no commands": ({"main.action": None}, "it cannot be exported", "/follower/commands"),
    "zero state": ({"main.state": constant(0)}, "observation.state", "zero throughout"),
    "still state": ({"main.state": constant(1)}, "observation.state", "never changes"),
    "zero action": ({"main.action": constant(0)}, "action", "/follower/commands"),
    "still action": ({"main.action": constant(1)}, "action", "never changes"),
    "not a number": ({"main.state": NAN}, "it cannot be exported", "elbow"),
    "relayed state": ({"main.action": joints(rate=20)}, "action", "copy of the state"),
}


@pytest.mark.parametrize(("streams", "field", "words"), DEFECTS.values(), ids=DEFECTS)
def test_a_default_blocks_and_is_named(campaign, streams, field, words):
    trial = tried(campaign, streams=streams)
    assert (trial.passed, fields(trial.problems)) == (False, [field])
    assert words in trial.problems[0]


def test_the_state_topic_given_as_the_action_is_a_copy(campaign):
    (problem,) = tried(campaign, rig_with(arm={"action": "/follower/joint_states"})).problems
    assert "copy of the state" in problem


def retracing(at):
    return np.round(np.sin(at * 9) * np.array([1, 2, 3]), 1)


ONE_PICTURE = camera(payloads=[cv2.imencode(".jpg", made.numbered(5))[1].tobytes()])
LEGITIMATE = {
    "a joint that never moved": {
        "streams": {
            name: joints(motion=lambda at: position(at) * [1, 1, 0], lead=lead)
            for name, lead in (("main.state", 0), ("main.action", 0.1))
        }
    },
    "a follower one tick behind": {"streams": {"main.action": joints(lead=0.01)}},
    "a path retraced in coarse steps": {
        "streams": {
            "main.state": joints(motion=retracing),
            "main.action": joints(motion=retracing, lead=0.03),
        }
    },
    "kinesthetic": {"rig": rig_with(arm={"action": None}, source="kinesthetic")},
    "hand-held": {"rig": rig_with(source="handheld", arms={"hand": {"pose": "/hand/pose"}})},
    "cameras alone": {"rig": rig_with(source="egocentric", arms={})},
    "no camera": {"rig": rig_with(cameras={})},
    "a failed attempt": {"outcome": "failure", "marks": [(0.1, "failure", {"cause": "slip"})]},
    "an optional camera": {"rig": rig_with(head={"required": False}), "streams": {"head": None}},
    "a still scene": {"streams": {"head": ONE_PICTURE}},
    "plain walls": {"streams": {"head": plain(60, 120, 180)}},
    "a silent sensor": {"rig": EQUIPPED, "streams": {"force": None}},
    "one arm at rest": {
        "rig": TWO_ARMS,
        "streams": {"b.state": constant(1, SIX), "b.action": constant(1, SIX)},
    },
}


@pytest.mark.parametrize("options", LEGITIMATE.values(), ids=LEGITIMATE)
def test_what_is_legitimate_does_not_block(campaign, options):
    assert tried(campaign, **options).problems == []


@pytest.mark.parametrize(
    ("streams", "field"),
    [
        ({"b.state": constant(1, SIX)}, "observation.state"),
        ({"b.action": constant(0, SIX)}, "action"),
        ({"b.state": constant(0, SIX), "b.action": constant(0, SIX)}, "observation.state"),
    ],
)
def test_a_dead_arm_is_not_hidden_by_a_live_one(campaign, streams, field):
    (problem,) = tried(campaign, TWO_ARMS, streams=streams).problems
    assert problem.startswith(f"{field}: for b ")
    assert "/b/" in problem


@pytest.mark.parametrize(
    ("task", "field"),
    [
        ({"instruction": "TODO"}, "task"),
        ({"instruction": "test"}, "task"),
        ({"instruction": "Lift it", "segments": [{"name": "a", "instruction": "tbd"}]}, "subtask"),
    ],
)
def test_placeholder_language_blocks(campaign, task, field):
    trial = tried(edited(campaign, tasks={"lift": task}))
    assert fields(trial.problems) == [field]
    assert "tasks.lift in campaign.yaml" in trial.problems[0]


def test_mending_one_episodes_words_does_not_pass_the_protocol(campaign):
    campaign = edited(campaign, tasks={"lift": {"instruction": "TODO"}})
    episode = campaign.episode(record(campaign))
    mended = {"kind": "language", "instruction": "Lift the cube"}
    annotate(episode, parse_edit(mended), "ann")
    annotate(
        episode.again(), parse_edit(mended | {"segment": episode.timeline.segments[0].key}), "ann"
    )
    assert fields(preflight(campaign, episode.id).problems) == ["task"]


NO_DEPTH = made.Source(lambda _, __, at: made.raw_image(at, np.zeros((48, 64), "u2"), "16UC1"))
AT_ORIGIN = made.Source(lambda _, __, at: made.pose_stamped(at, (0, 0, 0), (0, 0, 0, 1)))
LACKING = {
    "calibration.head": {},
    "calibration.wrist": {"rig": rig_with(wrist={"calibration": LENS | {"image_width": 128}})},
    "extrinsics.head": {},
    "extrinsics.wrist": {"rig": rig_with(wrist={"extrinsics": {"parent": "tool"}})},
    "depth": {},
    "depth.head": {"rig": EQUIPPED, "streams": {"head.depth": NO_DEPTH}},
    "images.side": {},
    "sensor.force": {"rig": EQUIPPED, "streams": {"force": None}},
    "sensor.touch": {"rig": EQUIPPED},
    "pose": {},
    "pose.main": {"rig": EQUIPPED, "streams": {"main.pose": AT_ORIGIN}},
    "velocity": {"streams": {"main.state": joints()}},
    "action": {"rig": rig_with(arm={"action": None}, source="kinesthetic")},
}


@pytest.mark.parametrize("field", LACKING)
def test_a_further_field_blocks_only_when_required(campaign, field):
    assert tried(campaign, **LACKING[field]).problems == []
    (problem,) = preflight(edited(campaign, require=[field])).problems
    assert problem.startswith(f"{field}: ")
    assert problem.endswith("campaign.yaml requires it.")


def without_statistics(out):
    stats = json.loads((path := out / "meta/stats.json").read_text())
    del stats["action"]["q99"]
    path.write_text(json.dumps(stats))


def with_a_cut_video(out):
    (path,) = (out / "videos/observation.images.head").rglob("*.mp4")
    path.write_bytes(path.read_bytes()[:900])


@pytest.mark.parametrize(
    ("damage", "words"), [(without_statistics, "lacks its q99"), (with_a_cut_video, "for 30 rows")]
)
def test_it_judges_the_files_that_the_export_wrote(campaign, monkeypatch, damage, words):
    export_episode = single.export_episode

    def export_and_damage(campaign, episode_id, out):
        prepared = export_episode(campaign, episode_id, out)
        damage(out)
        return prepared

    monkeypatch.setattr(single, "export_episode", export_and_damage)
    (problem,) = tried(campaign).problems
    assert words in problem


@pytest.mark.parametrize(("step", "passes"), [(4, True), (0, False)])
def test_a_small_thing_on_a_black_ground_is_a_picture_if_it_moves(campaign, step, passes):
    frames = np.zeros((30, 120, 160, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[50:58, 9 + step * number :][:, :8] = 255
    wrist = camera(payloads=[cv2.imencode(".jpg", each)[1].tobytes() for each in frames])
    assert tried(campaign, streams={"wrist": wrist}).passed == passes

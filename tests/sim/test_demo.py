import json
import re

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.bags.cdr import decode_string
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.capture.seams import frames_library
from teleop_recorder.sim.demo import demo_campaign
from teleop_recorder.sim.pace import affordable_fps
from teleop_recorder.sim.truth import Truth
from tests.support.process import teleop

MARK_NS = 2_000_000


def payloads(episode, topic):
    return [payload for _, _, payload in read_topics(episode.folder, [topic])]


@pytest.mark.ros
def test_the_demo_records_what_really_happened(tmp_path):
    from rclpy.serialization import deserialize_message
    from rclpy.time import Time
    from sensor_msgs.msg import CompressedImage

    done = teleop("demo", "--episodes", 2, "--no-console", "--truth", "truth.json", cwd=tmp_path)
    truth = Truth.model_validate_json((tmp_path / "truth.json").read_text())
    campaign = Campaign(tmp_path / "demo_campaign")
    assert [each.id for each in campaign.episodes()] == [each.id for each in truth.episodes]
    # A starved simulation leaves gaps, for which export rightly refuses an episode.
    if "cannot keep up" not in done.stdout + done.stderr:
        (release,) = campaign.root.glob("datasets/*/release.json")
        assert truth.episodes[-1].id in release.read_text()
        assert re.search(f"{truth.episodes[-1].id}  (PASS|WARN)", done.stdout)
    # On a busy machine the arms may hold, and that episode is done again.
    finished = [each for each in truth.episodes if each.outcome != "interrupted"]
    assert [each.outcome for each in finished] == ["success", "recovered"]

    for real in finished:
        episode = campaign.episode(real.id)
        timeline = episode.timeline
        assert f"{real.id}  {real.outcome}" in done.stdout
        assert [each.name for each in timeline.segments] == ["approach", "grasp", "place"]
        marked = [each.start_ns for each in timeline.segments]
        for failure in timeline.failures:
            assert failure.cause == "slip"
            assert timeline.segments[-1].start_ns < real.slip_ns < failure.at_ns
            marked += [failure.at_ns, failure.recovered_ns]
        pressed = [each.at_ns for each in real.presses if each.action in ("advance", "fail")]
        for mark_ns, press_ns in zip([*marked, timeline.end_ns], pressed, strict=True):
            assert abs(mark_ns - press_ns) <= MARK_NS

        frames = {
            Time.from_msg(deserialize_message(each, CompressedImage).header.stamp).nanoseconds
            for each in payloads(episode, "/sim/wrist/image_raw/compressed")
        }
        sets = [json.loads(decode_string(each)) for each in payloads(episode, "/teleop/sync")]
        assert min(frames) < timeline.start_ns and timeline.end_ns < max(frames)
        assert len(frames & {each["stamps"]["wrist"] for each in sets}) >= 0.97 * len(frames)

        poses = ("/sim/follower/tool_pose", "/sim/wrist/pose")
        if frames_library():
            poses = ("/teleop/poses/main", "/teleop/poses/wrist")
        for topic in (*poses, "/sim/wrist/wrench", "/sim/wrist/imu", "/sim/follower/commands"):
            assert len(payloads(episode, topic)) >= 0.9 * len(frames), topic


def test_a_demo_campaign_is_opened_again_as_it_stands(tmp_path):
    campaign = demo_campaign(tmp_path)
    campaign.file.write_text(campaign.file.read_text() + "# edited\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    demo_campaign(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert consent.consents(campaign) == {"scripted": True}


@pytest.mark.parametrize("name", ["campaign.yaml", "notes.txt"])
def test_any_other_folder_is_left_untouched(tmp_path, name):
    (tmp_path / name).write_text("name: kitchen\ntasks: {cube_to_bowl: {instruction: Go}}\n")
    assert "new or empty folder" in teleop("demo", tmp_path, code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_demo_campaign_that_people_record_in_is_a_real_one(tmp_path):
    consent.grant(demo_campaign(tmp_path), "op1")
    with pytest.raises(TeleopError, match="real campaign"):
        demo_campaign(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        ("--fault", "wrist:drop=7"),
        ("--seed", -1),
        ("--episodes", 0),
        ("--fps", 20),
        ("--truth", "."),
    ],
)
def test_bad_options_make_nothing(tmp_path, options):
    teleop("demo", *options, code=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("frame_s", "cores", "fps"), [(0.015, 2, 30), (0.025, 2, 15), (0.045, 2, 10), (0.045, 8, 15)]
)
def test_a_slow_machine_gets_fewer_frames(frame_s, cores, fps):
    assert affordable_fps(frame_s, cores) == fps

"""From `teleop init` to a first episode, beside publishers that behave like the drivers."""

import json
import shlex

import pytest

from teleop_recorder.config.rig import load_rig
from tests.support.process import TELEOP, teleop, wait_until

pytestmark = pytest.mark.ros
robots = pytest.importorskip("tests.setup.robots")


def record_one(root, printed, graph, spawn):
    """Run the commands that init printed, and check that the bag holds each stream."""
    from mcap.reader import make_reader
    from std_srvs.srv import Trigger

    consent, _, record = (shlex.split(line)[1:] for line in printed.splitlines()[-3:])
    teleop(*consent)
    statuses = graph.collect_json("/teleop/status")
    marks = graph.collect_json("/teleop/markers")
    process = spawn(TELEOP, *record, "--no-console")
    advance = graph.node.create_client(Trigger, "/teleop/advance")
    wait_until(lambda: statuses and statuses[-1]["state"] == "ready", lambda: statuses[-1:])
    wait_until(advance.service_is_ready, "the advance service")
    for _ in range(4):
        before = len(marks)
        advance.call_async(Trigger.Request())
        wait_until(lambda before=before: len(marks) > before, "a mark")
    wait_until(lambda: list(root.glob("episodes/*/metadata.yaml")), "the bag to close")
    assert process.interrupt() == 0

    (episode,) = (root / "episodes").glob("[!.]*")
    assert json.loads(teleop("show", episode, "--json").stdout)["outcome"] == "success"
    with next(episode.glob("*.mcap")).open("rb") as file:
        messages = [(c.topic, m.data) for _, c, m in make_reader(file).iter_messages()]
    topics = {topic.removesuffix("/compressed") for topic, _ in messages}
    rig = load_rig(root / "rig.yaml")
    wanted = {s.topic for s in rig.streams() if s.role not in ("info", "tf")}
    assert {topic.removesuffix("/compressed") for topic in wanted} <= topics
    header = json.loads(dict(messages)["/teleop/episode"][8:].rstrip(b"\0"))
    assert (header["source"], header["actions"]) == (rig.source, rig.actions)
    return rig


@pytest.mark.parametrize("preset", ["aloha", "franka_gello", "mobile_manipulator", "handheld"])
def test_a_preset_records(tmp_path, graph, spawn, preset):
    if preset == "aloha":
        pytest.importorskip("interbotix_xs_msgs")
    robots.publish(graph, getattr(robots, preset)())
    printed = teleop("init", tmp_path / "c", "--rig", preset).stdout
    record_one(tmp_path / "c", printed, graph, spawn)


def test_a_discovered_rig_records(tmp_path, graph, spawn):
    robots.publish(graph, robots.so101())
    robots.controller(graph, "forward_controller", "/follower", robots.SO101)
    printed = teleop("init", tmp_path / "c", "--discover").stdout
    rig = record_one(tmp_path / "c", printed, graph, spawn)

    assert [camera.topic for camera in rig.cameras.values()] == [
        "/follower/image_raw/compressed",
        "/static_camera/image_raw/compressed",
    ]
    (arm,) = rig.arms.values()
    assert (list(arm.action[0].joints), rig.actions, rig.driven) == (robots.SO101, "native", False)

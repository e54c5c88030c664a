"""The RViz and Foxglove layouts of `teleop replay`."""

import json
import re

import pytest
import yaml

from segment_marker.errors import TeleopError
from teleop_recorder.capture.layouts.write import write_layouts
from teleop_recorder.config.rig import load_rig
from teleop_recorder.config.shipped import shipped
from tests.support import synthetic
from tests.support.process import teleop


def panels(tree):
    return [tree] if isinstance(tree, str) else panels(tree["first"]) + panels(tree["second"])


def curves(folder, title):
    configs = json.loads((folder / "replay.foxglove.json").read_text())["configById"].values()
    (plot,) = [each for each in configs if each["foxglovePanelTitle"] == title]
    return {path["label"]: path["value"] for path in plot["paths"]}


@pytest.fixture
def add(tmp_path):
    campaign = synthetic.make_campaign(tmp_path / "campaign")
    return lambda *rig, **more: synthetic.add_episode(campaign, *rig, seconds=0.3, **more).folder


def test_an_episodes_own_cameras_and_joints_are_laid_out(add, tmp_path):
    permuted = synthetic.joints(("gripper", "shoulder", "elbow"))
    episode, out = add(streams={"main.state": permuted}), tmp_path / "my layouts"
    assert "-r /tf:=/replay/tf " in teleop("replay", episode, "--layouts", out).stdout

    assert curves(out, "main.state")["shoulder"] == "/replay/follower/joint_states.position[1]"
    assert curves(out, "main.action")["shoulder"] == "/replay/follower/commands.position[0]"
    layout = json.loads((out / "replay.foxglove.json").read_text())
    assert sorted(panels(layout["layout"])) == sorted(layout["configById"])
    rviz = yaml.safe_load((out / "replay.rviz").read_text())["Visualization Manager"]
    assert [each["Topic"]["Value"] for each in rviz["Displays"] if "Topic" in each] == [
        "/replay/wrist/image_raw/compressed",
        "/replay/head/image_raw/compressed",
    ]
    assert [tool["Class"] for tool in rviz["Tools"]] == ["rviz_default_plugins/MoveCamera"]
    with pytest.raises(TeleopError, match="will not overwrite"):
        write_layouts(episode, out)


def test_joints_that_change_places_are_not_named(add, tmp_path):
    def make(number, _, stamp_ns):
        return synthetic.joint_state(stamp_ns, synthetic.JOINTS[:: 1 - number % 2 * 2], [0, 1, 2])

    write_layouts(add(streams={"main.state": synthetic.Source(make, 50)}), tmp_path)
    assert list(curves(tmp_path, "main.state")) == ["position[0]", "position[1]", "position[2]"]


@pytest.mark.parametrize("name", ["replay.rviz", "replay.foxglove.json"])
def test_the_shipped_layouts_are_those_of_the_simulated_rig(add, tmp_path, name):
    write_layouts(add(load_rig(shipped("rigs/sim.yaml")), streams={"wrist_imu": None}), tmp_path)
    text = (tmp_path / name).read_text()
    assert text == shipped(f"sim_{name}").read_text()
    assert not re.search(r"(?<!/replay)/sim/", text)

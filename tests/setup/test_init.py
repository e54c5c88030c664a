import shlex

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import scaffold
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.capture.discover.draft import draft_rig
from teleop_recorder.capture.discover.facts import Seen
from teleop_recorder.config.rig import Rig, load_rig
from tests.support.process import teleop


@pytest.mark.parametrize("preset", scaffold.presets())
def test_each_preset_loads_and_drives_nothing(tmp_path, preset):
    scaffold.write_files(tmp_path, scaffold.preset_text(preset.upper()))
    rig = load_rig(tmp_path / "rig.yaml")
    assert not rig.driven
    assert rig.actions == ("absent" if preset == "handheld" else "native")
    assert Rig.model_validate(rig.model_dump(mode="json")) == rig


def test_init_prints_commands_that_fit_and_never_overwrites(tmp_path):
    root = tmp_path / "no: 'é' #1"
    output = teleop("init", root, "--rig", "SO-101").stdout
    consent, doctor, record = (shlex.split(line) for line in output.splitlines()[-3:])
    assert consent == ["teleop", "consent", "grant", str(root), "OPERATOR"]
    assert doctor == ["teleop", "doctor", str(root)]
    assert {str(root / "rig.yaml"), "cube_to_bowl", "object=red cube"} <= set(record)
    assert Campaign(root).protocol.name == root.name

    (root / "campaign.yaml").write_text("mine")
    assert "already exists" in teleop("init", root, code=2).stderr
    (root / "rig.yaml").unlink()
    teleop("init", root)
    assert (root / "campaign.yaml").read_text() == "mine"
    assert load_rig(root / "rig.yaml").name == "bench"


def test_an_unknown_preset_writes_nothing(tmp_path):
    assert "did you mean 'aloha'" in teleop("init", tmp_path / "c", "--rig", "aloa", code=2).stderr
    assert not (tmp_path / "c").exists()


@pytest.fixture
def draft(tmp_path):
    def draft(*graph):
        (tmp_path / "rig.yaml").write_text(draft_rig(graph))
        return load_rig(tmp_path / "rig.yaml")

    return draft


def seen(topic, kind, node="/driver", **facts):
    return Seen(topic, f"any/msg/{kind}", (node,), **{"heard": True, "rate": 29.9} | facts)


def test_a_draft_pairs_stereo_and_depth_but_not_two_wrists(draft):
    rig = draft(
        seen("/zed/zed_node/left/color/rect/image", "Image"),
        seen("/zed/zed_node/right/color/rect/image", "Image"),
        seen("/zed/zed_node/depth/depth_registered", "Image", encoding="32FC1"),
        seen("/left_wrist/image_raw", "Image"),
        seen("/right_wrist/image_raw", "Image", wrong_clock="count from this machine's boot"),
    )
    assert rig.fps == 30
    assert {n: c.stereo_with for n, c in rig.cameras.items() if c.stereo_with} == {
        "zed_right": "zed_left"
    }
    assert [name for name, camera in rig.cameras.items() if camera.depth] == ["zed_left"]
    assert rig.cameras["right_wrist"].clock == "receive"


def test_a_draft_never_guesses_the_order_of_a_bare_array(draft):
    names = ("no", "007", "a: b #c")
    rig = draft(
        seen("/joint_states", "JointState", joints=names),
        seen("/arm/commands", "Float64MultiArray", length=3),
        seen("/joy", "Joy"),
    )
    assert (rig.arms["main"].joints, rig.actions, rig.inputs) == (names, "absent", ())
    assert rig.sensors["arm_commands"].topic == "/arm/commands"


def test_an_empty_graph_is_refused():
    with pytest.raises(TeleopError, match="ROS_DOMAIN_ID"):
        draft_rig([seen("/rosout", "Log")])

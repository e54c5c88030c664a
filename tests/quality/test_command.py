import re
import shutil

import pytest

from teleop_recorder.config.checks import ALWAYS_FAIL, CHECKS
from teleop_recorder.config.quality import Quality
from tests.importing.conftest import bring, teleop  # noqa: F401 - fixtures
from tests.quality import good
from tests.support import synthetic as s
from tests.support.shared import DATA, ROOT, needs_data

# ruff: noqa: F811


@pytest.fixture
def campaign(tmp_path):
    return good.new_campaign(tmp_path / "campaign", checks={"integrity.copy": "off"})


def test_json_and_exit_codes(campaign, teleop):
    assert teleop("check", campaign.root, "--json").json["episodes"] == []
    fine = good.add(campaign, seconds=1)
    bad = good.add(campaign, seconds=2, streams={"head": s.camera(drop=[(1, 1.5)])})
    result = teleop("check", campaign.root, "--json", "--workers", 2)
    verdicts = [(each["id"], each["verdict"]) for each in result.json["episodes"]]
    assert (result.code, verdicts) == (1, [(fine.id, "pass"), (bad.id, "fail")])
    (finding,) = result.json["episodes"][1]["findings"]
    assert finding.keys() >= {"check", "severity", "stream", "message", "start_ns", "end_ns"}
    assert teleop("check", campaign.root, fine.folder, "--no-cache").code == 0
    assert teleop("check", campaign.root, bad.id).code == 1
    for wrong in ("nothing", "..", campaign.root):
        assert teleop("check", campaign.root, wrong).code == 2


def test_the_report_says_each_thing_once(campaign, teleop):
    rig = good.rig_with(top={"calibration": None})
    good.add(campaign, rig, seconds=2, streams={"head": s.camera(drop=[(1, 1.5)])})
    marks = [(1, "segment", {"segment": "x", "instruction": "TODO \x1b[2J"})]
    good.add(campaign, rig, seconds=2, marks=marks)
    recording = good.add(campaign, seconds=1)
    (recording.folder / "metadata.yaml").unlink()
    with next(recording.folder.glob("*.mcap")).open("ab"):
        out = teleop("check", campaign.root).out
    assert "fail  timing.gap  0.97 to 1.50 s  head: a gap of 533 ms" in out
    assert out.count("calibration.missing") == 1 and "\x1b" not in out
    assert f"{recording.id}  skipped: it is being recorded" in out
    assert out.endswith("2 episodes: 0 pass, 0 warn, 2 fail\n")


def test_an_import_with_a_camera_that_stops_early(campaign, teleop, bring, tmp_path):
    rig = s.Rig.model_validate(good.RIG)
    sources = s.default_sources(rig) | {"top": s.camera(drop=[(2, 9)])}
    by_topic = {each.topic: sources[each.name] for each in rig.streams() if each.name in sources}
    bring(s.write_bag(tmp_path / "bag", s.source_bursts(by_topic, s.START_NS, 3)), rig=good.RIG)
    (episode,) = teleop("check", campaign.root, "--json").json["episodes"]
    found = [(each["check"], each["severity"], each["stream"]) for each in episode["findings"]]
    assert found == [("timing.partial", "warn", "top"), ("labels.uncovered", "warn", None)]


def speed(robot):
    return {"topic": f"/{robot}/cmd_vel", "field": "linear.x", "joints": ["x"]}


ABITOBOT = {"joints": ["arm_2_link_joint", "arm_1_link_joint"], "state": "/joint_states"}
NEATO = {"joints": ["x"], "state": speed("robot2")}


@needs_data
@pytest.mark.parametrize(("bag", "arm"), [("abitobot_jazzy", ABITOBOT), ("neato_fleet", NEATO)])
def test_real_bags_warn_at_most_until_one_comes_twice(tmp_path, teleop, bring, campaign, bag, arm):
    campaign.file.write_text(s.yaml.safe_dump(s.PROTOCOL))
    assert bring(DATA / "bags" / bag, rig={"name": "real", "arms": {"main": arm}}).code == 0
    (episode,) = campaign.episodes()
    shutil.copytree(episode.folder, f"{episode.folder}-again")
    first, second = teleop("check", campaign.root, "--json").json["episodes"]
    assert first["verdict"] == "warn", first
    assert second["findings"][0]["check"] == "integrity.duplicate"


def test_the_manual_lists_every_check_and_setting():
    named = set(re.findall(r"[\w.]+", (ROOT / "docs/quality.md").read_text()))
    groups = [each for each in Quality().model_dump().values() if isinstance(each, dict)]
    assert {*CHECKS, *ALWAYS_FAIL, *(key for each in groups for key in each)} - named == set()

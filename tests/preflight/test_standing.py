"""When a trial is due, when recording stops, and every way to go on."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.config.rig import Rig
from teleop_recorder.export.preflight import Standing, preflight, standing
from tests.preflight.rigs import capped, edited, record, rig_with
from tests.support.process import TELEOP
from tests.support.synthetic import PROTOCOL, RIG, add_episode

TASK = "cube_to_bowl"
PLAN = PROTOCOL["tasks"][TASK]
PASSED, FRESH = Standing(), Standing(left=3)


def stands(campaign, rig=RIG, task=TASK, catalog=None):
    return standing(campaign, catalog, Rig.model_validate(rig), task)


def run(*arguments):
    return subprocess.run([TELEOP, "preflight", *arguments], capture_output=True, text=True)


@pytest.fixture
def passed(campaign):
    assert preflight(campaign, record(campaign)).passed
    return campaign


@pytest.fixture
def blocked(campaign):
    for _ in range(3):
        preflight(campaign, capped(campaign))
    assert stands(campaign).blocked
    return campaign


def test_each_episode_is_tried_until_one_passes(campaign):
    assert stands(campaign) == FRESH
    first = capped(campaign)
    assert stands(campaign) == Standing(due=first, left=2)
    preflight(campaign, first)
    now = stands(campaign)
    assert (now.due, now.blocked, now.left) == (None, [], 2)
    assert "lens cap" in now.alerts[0]
    assert "after 2 more episodes" in now.alerts[1]
    second = record(campaign)
    assert stands(campaign).due == second
    preflight(campaign, second)
    preflight(campaign, capped(campaign))
    assert stands(campaign) == PASSED


def test_a_slow_trial_cannot_be_outrun(campaign):
    good, *_ = record(campaign), capped(campaign), capped(campaign)
    while (now := stands(campaign)).due:
        assert now.left == 0
        assert now.due in now.blocked[-1]
        last = preflight(campaign, now.due)
    assert (last.episode, now) == (good, PASSED)


def test_the_block_says_what_to_fix_and_its_command_lets_recording_go_on(blocked):
    now = stands(blocked)
    assert (now.due, now.left) == (None, 0)
    assert "observation.images.wrist" in now.blocked[0]
    command = shlex.split(now.blocked[-1].rpartition("run: ")[2])
    assert run(*command[2:]).returncode == 0
    assert stands(blocked) == FRESH
    for _ in range(3):
        preflight(blocked, capped(blocked))
    assert stands(blocked).blocked


def test_a_passing_trial_by_hand_unblocks(blocked):
    record(blocked)
    assert run(blocked.root).returncode == 0
    assert stands(blocked) == PASSED


def test_an_edit_that_could_be_the_fix_unblocks(blocked):
    assert stands(blocked, rig_with(wrist={"topic": "/other/compressed"})) == FRESH
    assert stands(blocked, rig_with(wrist={"latency_ms": 40})) == FRESH
    assert stands(edited(blocked, tasks={TASK: PLAN | {"instruction": "Bin it"}})) == FRESH
    assert stands(edited(blocked, tasks={TASK: PLAN | {"target": 500}})).blocked


def test_dropping_a_requirement_unblocks(campaign):
    campaign = edited(campaign, require="calibration")
    for _ in range(3):
        preflight(campaign, record(campaign))
    assert "campaign.yaml requires it" in stands(campaign).blocked[0]
    campaign = edited(campaign)
    assert stands(campaign) == FRESH
    assert preflight(campaign).passed
    assert stands(campaign) == PASSED


def test_a_pass_outlasts_edits_that_change_no_field(passed):
    pedal = [{"type": "joy", "topic": "/joy", "bindings": {0: "advance"}}]
    rig = rig_with(wrist={"latency_ms": 40, "device": "/dev/video2"}, inputs=pedal)
    tasks = {TASK: PLAN | {"target": 500, "reset": "Tip it out"}, "new": {"instruction": "Wipe"}}
    campaign = edited(passed, tasks=tasks, eval={"share": 0.1}, conditions={"object": ["cup"]})
    assert stands(campaign, rig) == PASSED
    assert stands(campaign, task="new") == FRESH


def test_a_new_rig_or_protocol_needs_a_new_pass(passed):
    assert stands(passed, rig_with(arm={"action": "/other"})) == FRESH
    assert stands(passed, rig_with(cameras=dict(reversed(RIG["cameras"].items())))) == FRESH
    assert stands(passed, rig_with(name="second")) == FRESH
    assert stands(edited(passed, require=["velocity"])) == FRESH
    assert stands(edited(passed)) == PASSED


def test_episodes_that_say_nothing_of_the_rig_are_not_counted(campaign):
    consent.grant(campaign, "leaver")
    record(campaign, operator="leaver")
    consent.withdraw(campaign, "leaver")
    record(campaign, outcome="interrupted")
    record(campaign, marks=[(1.1, "discard")])
    record(campaign, rig_with(name="second"))
    (campaign.episode(record(campaign)).folder / "metadata.yaml").unlink()
    assert stands(campaign) == FRESH


def test_the_catalog_finds_an_episode_behind_another_rigs(campaign):
    ours = record(campaign)
    for _ in range(21):
        add_episode(campaign, rig_with(name="second", cameras={}), seconds=0.1)
    with Catalog(campaign) as catalog:
        catalog.refresh()
        assert stands(campaign, catalog=catalog).due == ours


def test_the_newest_whole_episode_is_the_default(campaign):
    with pytest.raises(TeleopError, match="record one first"):
        preflight(campaign)
    assert preflight(campaign, record(campaign, outcome="interrupted")) == preflight(campaign)
    whole = record(campaign)
    record(campaign, outcome="interrupted")
    assert preflight(campaign).episode == whole
    consent.withdraw(campaign, "op1")
    with pytest.raises(TeleopError, match="withdrawn consent"):
        preflight(campaign, whole)


def test_an_episode_with_no_consent_on_record_is_neither_tried_nor_counted(campaign):
    consenting, stranger = record(campaign), record(campaign, operator="stranger")
    assert stands(campaign) == Standing(due=consenting, left=2)
    assert preflight(campaign).episode == consenting
    with pytest.raises(TeleopError, match="has not given consent"):
        preflight(campaign, stranger)


def test_the_command(campaign):
    good, bad = record(campaign), capped(campaign)
    failed = run(campaign.root, "--json")
    said = json.loads(failed.stdout)
    assert (failed.returncode, said["episode"], said["passed"]) == (1, bad, False)
    assert "lens cap" in said["problems"][0]
    by_folder = run(campaign.root, campaign.episode(good).folder)
    assert (by_folder.returncode, by_folder.stderr) == (0, "")
    assert by_folder.stdout.startswith(f"Trial episode {good}: passed\n  warn  calibration.wrist")
    shutil.rmtree(campaign.episode(good).folder)
    assert run(campaign.root, good).returncode == 2


def test_a_misspelt_requirement_is_refused(campaign):
    with pytest.raises(TeleopError, match=r"(?s)require.*did you mean 'calibration'.*no name"):
        _ = edited(campaign, require=["calibraton", "state.main"]).protocol


def test_asking_for_the_standing_loads_no_export():
    code = "import sys, teleop_recorder.export.preflight; print({'av', 'pyarrow'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

"""Thirty two-arm episodes, from `teleop init` to LeRobot, with what goes wrong on the way."""

import json
import sys
import time

import pytest
import yaml
from std_msgs.msg import String

from tests.support.operator import BINDINGS, Pedals
from tests.support.process import TELEOP, teleop, wait_until
from tests.support.shared import ROOT
from tests.support.synthetic import JOINTS

MISPRESSED, UNPLUGGED, CRASHED, EDITED, SECOND_OPERATOR = 3, 6, 11, 17, 23
OLD, NEW = "Put it in the bowl", "Lower it gently into the bowl"
QUOTAS = "quotas: {targets: [{over: [object, lighting], episodes: 7}], stay: 8}\n"


def write_rig(path):
    def arm(side):
        limits = {joint: [-2, 2] for joint in JOINTS}
        return {
            "joints": list(JOINTS),
            "state": f"/{side}/follower/joint_states",
            "action": f"/{side}/follower/commands",
            "leader": {"topic": f"/{side}/leader/joint_states", "max_speed": 4, "limits": limits},
        }

    views = {"top": "overhead", "left_wrist": "wrist", "right_wrist": "wrist"}
    cameras = {n: {"topic": f"/{n}/image_raw/compressed", "view": v} for n, v in views.items()}
    inputs = [{"type": "joy", "topic": "/joy", "bindings": dict(enumerate(BINDINGS))}]
    arms = {side: arm(side) for side in ("left", "right")}
    rig = {"name": "bimanual", "cameras": cameras, "arms": arms, "inputs": inputs}
    path.write_text(yaml.safe_dump(rig, sort_keys=False))


class Operator(Pedals):
    def tap(self, action, then_s=0.3):
        self.press(action, expect_mark=False)
        time.sleep(then_s)

    def answer(self):
        """Do as the screen says. True once it is ready."""
        status = self.status
        if status.get("state") == "awaiting_cause":
            self.tap("cause:slip")
        elif status.get("suggestion"):
            time.sleep(1.2)
            self.tap("advance")
        elif status.get("arms") in ("idle", "holding"):
            self.tap("engage", 1)
        return status.get("state") == "ready"

    def start(self):
        while self.status.get("state") != "recording":
            time.sleep(0.7)
            wait_until(self.answer, lambda: self.status, timeout=60)
            self.tap("advance")
        return self.status

    def finish(self):
        while self.status["state"] == "recording":
            time.sleep(1.2)
            self.tap("advance")


def collect(root, plugs, graph, spawn):
    """Gives the status at the start of each episode."""
    options = "--rig", root / "rig.yaml", "--task", "cube_to_bowl", "--operator", "op1"
    conditions = "--condition", "object=sponge", "--condition", "lighting=bright"
    argv = TELEOP, "record", root, *options, *conditions
    session, operator, starts = spawn(*argv), Operator(graph), []
    requests = graph.node.create_publisher(String, "/teleop/request", 10)
    for number in range(30):
        if number in (EDITED, SECOND_OPERATOR):
            time.sleep(0.7)
            wait_until(operator.answer, "the last episode's end")
        if number == EDITED:
            assert session.interrupt() == 0
            file = root / "campaign.yaml"
            file.write_text(file.read_text().replace(OLD, NEW))
            session = spawn(*argv)
        if number == SECOND_OPERATOR:
            requests.publish(String(data='{"operator": "op2"}'))
            operator.wait_for(where=lambda status: status.get("operator") == "op2")
        starts.append(operator.start())
        if number == MISPRESSED:
            operator.tap("advance")
            operator.tap("undo")
        if number == UNPLUGGED:
            (plugs / "left_wrist").touch()
        if number == CRASHED:
            session.child("capture.recorder").kill()
            operator.wait_for(where=lambda status: status["state"] != "recording")
        elif starts[-1]["staged"]:
            operator.tap("fail", 0.8)
            operator.tap("advance")
        operator.finish()
        (plugs / "left_wrist").unlink(missing_ok=True)
    time.sleep(0.7)
    wait_until(operator.answer, "the last episode's end")
    assert session.interrupt() == 0
    return starts


@pytest.mark.timeout(900)
def test_a_campaign_becomes_a_release_that_lerobot_loads(tmp_path, graph, spawn, read):
    root, first, second = (tmp_path / name for name in ("Küche 1", "v1", "v2"))
    teleop("init", root)
    write_rig(root / "rig.yaml")
    with (root / "campaign.yaml").open("a") as file:
        file.write(QUOTAS)
    for each in ("op1", "op2"):
        teleop("consent", "grant", root, each)
    robot = spawn(sys.executable, "-m", "tests.consumers.robot", tmp_path, cwd=ROOT)
    starts = collect(root, tmp_path, graph, spawn)
    robot.interrupt()
    ids = [each["episode"] for each in starts]

    checked = json.loads(teleop("check", root, "--json", code=1).stdout)["episodes"]
    assert [each["id"] for each in checked] == ids
    assert [each["id"] for each in checked if each["verdict"] == "fail"] == [ids[UNPLUGGED]]
    teleop("export", root, first)
    assert str(first) in teleop("consent", "withdraw", root, "op2").stdout
    teleop("export", root, second, "--recipe", "pretrain")
    teleop("verify", second)

    kept = json.loads((second / "release.json").read_text())["episodes"]
    numbers = [ids.index(each["id"]) for each in kept]
    assert set(numbers) <= set(range(SECOND_OPERATOR)) - {UNPLUGGED, CRASHED}
    assert len(numbers) >= 14 and any(starts[number]["staged"] for number in numbers)
    (seen,) = read("lerobot", (second, "torchcodec"))
    for number, facts, rows in zip(numbers, kept, seen, strict=True):
        thing = starts[number]["conditions"]["object"]
        steps = [f"Move above the {thing}", f"Grasp the {thing}", NEW if number >= EDITED else OLD]
        assert facts["conditions"] == starts[number]["conditions"]
        assert list(dict.fromkeys(rows["subtask"])) == steps
        assert rows["failure"].any() == starts[number]["staged"]
        assert rows["state"].shape[1] == 6 and abs(rows["state"] - rows["action"]).max() < 0.5

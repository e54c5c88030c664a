"""The gate, filters and the dry run."""

import json
import shutil

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import consent
from teleop_recorder.config.checks import CHECKS
from teleop_recorder.export.left_out import LeftOut, left_out_lines
from teleop_recorder.export.options import Options
from teleop_recorder.export.plan import plan
from teleop_recorder.export.run import export
from teleop_recorder.quality import gate
from tests.export import readers
from tests.export.cases import configured, files_of, say
from tests.export.readers import load, released
from tests.support import synthetic as made
from tests.support.process import teleop
from tests.support.synthetic import add_episode

THREE_VIEWS = made.RIG | {
    "cameras": made.RIG["cameras"] | {"top": {"topic": "/top/compressed", "view": "overhead"}}
}


@pytest.fixture
def strict(campaign):
    """An episode fails if it has two cameras, and for nothing else."""
    grades = dict.fromkeys(CHECKS, "warn") | {"coverage.viewpoints": "fail"}
    return configured(campaign, quality={"checks": grades})


def test_the_gate_and_the_reviewer_decide(strict, tmp_path):
    good, rejected = (add_episode(strict, THREE_VIEWS, seconds=1) for _ in range(2))
    bad, overridden, accepted = (add_episode(strict, seconds=1) for _ in range(3))
    withdrawn = add_episode(strict, seconds=1, operator="op2")
    say(rejected, "decision", decision="reject")
    say(accepted, "decision", decision="accept")
    for each in (overridden, withdrawn):
        say(each, "decision", decision="override", text="Two will do")
    consent.withdraw(strict, "op2")
    export(strict, tmp_path / "before", Options(gate=False))

    left_out = {each.id: each for each in export(strict, tmp_path / "gated").left_out}

    assert released(tmp_path / "gated") == [good.id, overridden.id]
    kinds = {bad.id: "gate", accepted.id: "gate", rejected.id: "rejected", withdrawn.id: "consent"}
    assert {name: each.kind for name, each in left_out.items()} == kinds
    assert "coverage.viewpoints" in left_out[bad.id].reason
    (facts,) = readers.facts(tmp_path / "gated/bench-2")
    assert (facts["verdict"], facts["decision"]) == ("warn", "override")
    assert "coverage.viewpoints" in json.loads(facts["checks"])

    export(strict, tmp_path / "after", Options(gate=False))
    assert released(tmp_path / "after") == [good.id, bad.id, overridden.id, accepted.id]
    assert files_of(tmp_path / "after") == files_of(tmp_path / "before")
    assert "gate was skipped" in (tmp_path / "after/README.md").read_text()


def test_a_reject_during_the_export_holds(campaign, out):
    rejected, kept = add_episode(campaign, seconds=1), add_episode(campaign, seconds=1)

    def reject(stage, done, _):
        if (stage, done) == ("Encoding", 0):
            say(rejected, "decision", decision="reject")

    export(campaign, out, Options(gate=False), progress=reject)
    assert released(out) == [kept.id] and len(readers.lerobot(out)) == 1


def test_filters(campaign, out):
    tasks = made.PROTOCOL["tasks"] | {"wipe": {"instruction": "Wipe the table"}}
    campaign, day_ns = configured(campaign, tasks=tasks), 86400 * 10**9
    ways = [
        {"task": "cube_to_bowl"},
        {"task": "wipe", "conditions": {"object": "sponge"}},
        {"task": "wipe", "rig": made.RIG | {"name": "cart", "source": "simulation"}},
        {"task": "cube_to_bowl", "start_ns": made.START_NS + 2 * day_ns},
    ]
    ids = [add_episode(campaign, seconds=0.3, **each).id for each in ways]

    def taken(**filters):
        found = plan(campaign, Options(gate=False, **filters), workers=1).chosen.taken
        return [ids.index(each.id) for each in found]

    assert taken() == taken(tasks=("wipe", "cube_to_bowl")) == [0, 1, 2, 3]
    assert taken(tasks=("WIPE",)) == [1, 2]
    assert taken(conditions=("object=sponge",)) == [1]
    assert taken(sources=("simulation",)) == taken(rigs=("cart",)) == [2]
    assert taken(since="2027-01-16") == [3]
    assert taken(until="2027-01-15", tasks=("cube_to_bowl",)) == [0]
    with pytest.raises(TeleopError, match="did you mean 'cart'"):
        taken(rigs=("kart",))
    export(campaign, out, Options(gate=False, conditions=("Object=SPONGE",)))
    assert load(out / "release.json")["options"]["conditions"] == ["object=sponge"]


def test_a_dry_run_lists_what_an_export_takes_and_settles_nothing(strict, out):
    good, bad = add_episode(strict, THREE_VIEWS, seconds=1), add_episode(strict, seconds=1)
    before = files_of(strict.root)
    planned = json.loads(teleop("export", strict.root, "--dry-run", "--json").stdout)
    assert {n: data for n, data in files_of(strict.root).items() if n[0] != "."} == {
        n: data for n, data in before.items() if n[0] != "."
    }
    summary = export(strict, out).as_json()
    assert [each["id"] for each in planned["episodes"]] == released(out) == [good.id]
    assert planned["left_out"] == summary["left_out"] and planned["left_out"][0]["id"] == bad.id


def test_thousands_left_out_take_a_few_lines():
    left_out = [LeftOut(f"e{n}", f"finding {n}", ("gate", "split")[n % 2]) for n in range(5000)]
    lines = left_out_lines([*left_out, LeftOut("rare", "it is held for review", "held")])
    assert len(lines) < 15 and lines[0] == "Left out 5001 episodes:"
    assert (
        "  2500 failed by the gate, such as" in lines and "    rare: it is held for review" in lines
    )


def test_a_verdict_from_a_check_without_the_cache_lapses_with_its_cause(campaign):
    good = add_episode(campaign, seconds=2, number=3)
    gate.check(campaign)
    copy = shutil.copytree(good.folder, campaign.episodes_folder / "0copy")
    assert gate.check(campaign, use_cache=False)[1].verdict == "fail"
    shutil.rmtree(copy)
    assert [each.id for each in plan(campaign, workers=1).chosen.taken] == [good.id]

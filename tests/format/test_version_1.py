"""Every release opens what version 1 stored. The files in `v1` are never to be made again.

The campaign was recorded from synthetic publishers, with each bag writer; one episode was imported,
and one recovered after a kill. `shown` and `release` are what version 1 made of it.
"""

import json
import shutil
from pathlib import Path

import jsonschema
import pyarrow.parquet as pq
import pytest

from teleop_recorder import open_campaign
from teleop_recorder.bags.cdr import decode_string
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.trials import past_trials
from teleop_recorder.config.rig import load_rig
from tests.support.process import teleop
from tests.support.shared import ROOT

STORED = Path(__file__).with_name("v1")
IDS = sorted(path.stem for path in STORED.glob("shown/*.json"))


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(STORED / "campaign", tmp_path / "campaign")


def assert_holds(now, then, where=""):
    """Later releases may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}.{number}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=1e-6, nan_ok=True), where
    else:
        assert now == then, where


def test_each_episode_means_what_it_meant(root):
    assert len(IDS) == 4
    for each in IDS:
        shown = json.loads(teleop("show", root / "episodes" / each, "--json").stdout)
        assert_holds(shown, json.loads((STORED / "shown" / f"{each}.json").read_text()))


def test_the_campaign_keeps_its_records(root):
    assert load_rig(root / "rig.yaml").driven
    assert past_trials(Campaign(root))
    assert {each.header.operator for each in open_campaign(root).episodes(split="any")} == {
        "op1",
        "op2",
    }
    release = json.loads((STORED / "release/release.json").read_text())
    assert release["id"] in teleop("consent", "withdraw", root, "op2").stdout


def test_an_export_gives_the_same_rows_and_the_old_release_verifies(root, tmp_path):
    old, new = STORED / "release", tmp_path / "release"
    # Without `eval`, only the stored splits can put episodes there.
    text = (root / "campaign.yaml").read_text(encoding="utf-8")
    (root / "campaign.yaml").write_text(text.replace("eval:", "#"), encoding="utf-8")
    teleop("export", root, new, "--recipe", "all", "--split", "eval", "--video", "copy")
    now, then = (pq.read_table(each / "data").to_pydict() for each in (new, old))
    assert_holds(now, then)
    teleop("verify", old)
    changes = json.loads(teleop("diff", old, new, "--json").stdout)
    assert not changes["added"] and not changes["removed"]


def test_what_is_stored_fits_the_published_schemas(root):
    found = {}
    for path in root.rglob("*.jsonl"):
        found.setdefault(path.stem, []).extend(path.read_bytes().splitlines())
    topics = [f"/teleop/{name}" for name in ("episode", "markers", "sync", "arms")]
    for each in IDS:
        for topic, _, payload in read_topics(root / "episodes" / each, topics):
            found.setdefault(Path(topic).name, []).append(decode_string(payload))
    assert len(found) == 10
    for name, texts in found.items():
        schema = json.loads((ROOT / "docs/schemas" / f"{name}.json").read_text())
        validator = jsonschema.Draft202012Validator(schema)
        for text in texts:
            validator.validate(json.loads(text))

"""Ids, parents, the card, verify and diff."""

import json
import os
import shutil

import pytest
import yaml
from markdown_it import MarkdownIt

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import latency
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.releases import past_releases
from teleop_recorder.export import manifest
from teleop_recorder.export.diff import diff
from teleop_recorder.export.options import Options
from teleop_recorder.export.verify import verify
from tests.export.cases import configured, export, files_of, say
from tests.export.readers import load
from tests.support.process import teleop
from tests.support.synthetic import add_episode


@pytest.mark.parametrize(
    ("form", "video"),
    [("lerobot", None), ("lerobot", "av1"), ("lerobot-v2", None), ("rlds", None), ("hdf5", None)],
)
def test_the_same_inputs_give_the_same_bytes(mixed, tmp_path, form, video):
    options, named = Options(form, video), {"parent": "none"}
    export(mixed, tmp_path / "a", options, workers=1, **named)
    shutil.copytree(mixed.root, tmp_path / "moved", ignore=shutil.ignore_patterns(".cache"))
    export(Campaign(tmp_path / "moved"), tmp_path / "b", options, workers=8, cache_gb=0, **named)
    export(mixed, tmp_path / "c", options, **named)
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b") == files_of(tmp_path / "c")
    assert not verify(tmp_path / "a").problems


def test_every_input_changes_the_id_and_diff_says_how(campaign, tmp_path):
    first, second = add_episode(campaign, seconds=1), add_episode(campaign, seconds=1)
    releases = []

    def changes(**options):
        export(campaign, out := tmp_path / str(len(releases)), Options(**options))
        releases.append(manifest.load(out))
        return diff(releases[-2], releases[-1]) if len(releases) > 1 else None

    changes()
    say(first, "rationale", segment=first.timeline.segments[1].key, text="Slowly")
    found = changes()
    assert found.changed == {first.id: {"segments.1.rationale": {"a": "", "b": "Slowly"}}}
    assert f'    ~ {first.id}: segments.1.rationale "" -> "Slowly"' in found.lines()
    third = add_episode(campaign, seconds=1)
    say(first, "decision", decision="reject")
    found = changes()
    assert (found.added, found.removed, found.changed) == ([third.id], [first.id], {})
    saved = {"rig": "bench", "at_ns": 1, "episodes": [first.id]}
    cameras = {"head": {"latency_ns": 40_000_000}}
    latency.save_calibration(campaign.root, latency.LatencyCalibration(cameras=cameras, **saved))
    assert changes().changed[second.id]["latencies_ns"] == {"a": {}, "b": {"head": 40_000_000}}
    assert changes(causal=True).options == {"causal": {"a": False, "b": True}}
    assert len({each.id for each in releases}) == 5
    assert [each.parent for each in releases] == [None, *(each.id for each in releases[:-1])]


def test_the_parent_is_the_last_of_its_kind_and_never_the_release_itself(campaign, tmp_path):
    add_episode(campaign, seconds=0.3)
    first = export(campaign, tmp_path / "a")
    other = export(campaign, tmp_path / "b", Options(recipe="all"))
    second = export(campaign, tmp_path / "c", Options(trim_idle=True))
    again = export(campaign, tmp_path / "d")
    assert [each.parent for each in (first, other, second, again)] == [
        None,
        None,
        first.release,
        None,
    ]
    for name, given in (("e", other.release), ("f", str(tmp_path / "b"))):
        named = export(campaign, tmp_path / name, parent=given)
        assert (named.release, named.parent) == (first.release, other.release)
    assert diff(*map(manifest.load, (tmp_path / "a", tmp_path / "f"))).files["changed"] == []
    note = past_releases(campaign)[2]
    assert (note.id, note.path, note.operators) == (second.release, str(tmp_path / "c"), {"op1": 1})
    with pytest.raises(TeleopError, match="not a release of this campaign"):
        export(campaign, tmp_path / "g", parent="0123")


def test_users_text_stays_text_in_the_card(campaign, out):
    text = 'a: "b" | <script>x</script> ![i](http://h/i) `c` *d* _e_ f_g &amp; \\ ~~h~~ # «ü» ---'
    tasks = {"t": {"instruction": text}}
    add_episode(campaign := configured(campaign, name=text, tasks=tasks), seconds=0.3)
    export(campaign, out)
    _, front, body = (out / "README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(front)["pretty_name"] == text and "<" not in front + body
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(body)
    shown = [each.children for each in blocks if each.children and "script" in each.content]
    assert [[(t.type, t.content) for t in each] for each in shown] == [[("text", text)]] * 2


@pytest.fixture(scope="module")
def original(mixed, tmp_path_factory):
    export(mixed, out := tmp_path_factory.mktemp("release") / "out")
    return out


@pytest.fixture
def release(original, out):
    return shutil.copytree(original, out)


def problems(out):
    return [(each.kind, each.path) for each in verify(out).problems]


def test_one_changed_bit_in_any_file_is_found(release):
    for name, data in files_of(release).items():
        for at in (0, len(data) // 2, len(data) - 1):
            (release / name).write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
            assert problems(release)[0] == ("changed", name)
        (release / name).unlink()
        assert problems(release) == [("missing", name)]
        (release / name).write_bytes(data)
    (release / "meta/.extra").touch()
    assert problems(release) == [("added", "meta/.extra")]


def resealed(release, change):
    content = load(release / "release.json")
    del content["seal"]
    change(content)
    manifest.write(release / "release.json", content)


def test_an_edited_release_json_is_found(release):
    file = release / "release.json"
    text = file.read_text()
    for edited in (
        text.replace("op1", "op2"),
        text + " ",
        json.dumps(load(file)),
        "[]",
        "[" * 10**5,
    ):
        file.write_text(edited)
        assert problems(release) == [("changed", "release.json")]
        with pytest.raises(TeleopError, match=r"release\.json"):
            manifest.load(release)
    file.write_text(text)
    resealed(release, lambda content: content["episodes"].pop())
    assert problems(release) == [("changed", "release.json")]
    resealed(release, lambda content: content.update(version=2, episodes=None))
    with pytest.raises(TeleopError, match="upgrade teleop_recorder"):
        verify(release)


def test_no_path_or_link_leads_out_of_the_release(release, tmp_path):
    outside = shutil.copy(release / "README.md", tmp_path / "outside")
    names = ["../outside", str(outside), "up/outside"]
    resealed(release, lambda c: c["files"].update(dict.fromkeys(names, c["files"]["README.md"])))
    (release / "up").symlink_to(tmp_path)
    (release / "README.md").unlink()
    (release / "README.md").symlink_to(outside)
    (release / "deployment.json").unlink()
    os.mkfifo(release / "deployment.json")
    changed = {("changed", "README.md"), ("changed", "deployment.json"), ("added", "up")}
    assert set(problems(release)) == changed | {("missing", name) for name in names}


def test_the_commands(original, release):
    assert "is intact" in teleop("verify", release).stdout
    found = json.loads(teleop("diff", original, release / "release.json", "--json").stdout)
    assert found["a"] == found["b"] and (found["unchanged"], found["changed"]) == (2, {})
    (release / "\x1b[2J").touch()
    assert "  added: \\x1b[2J" in teleop("verify", release, code=1).stdout
    assert json.loads(teleop("verify", release, "--json", code=1).stdout)["ok"] is False
    assert "is not a folder" in teleop("verify", release / "nowhere", code=2).stderr

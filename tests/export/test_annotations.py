import hashlib
import json
import shutil

import pytest

from teleop_recorder.campaign import consent
from teleop_recorder.campaign.annotations import undo
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.export.options import Options
from tests.export import cases, readers
from tests.export.cases import configured, export, files_of, say
from tests.export.readers import load, released
from tests.support.synthetic import add_episode


@pytest.mark.parametrize("form", readers.READERS)
def test_every_annotation_reaches_every_format(annotated, out, form):
    export(annotated, out, Options(form, recipe="all"))
    cases.check_annotated(readers.READERS[form](out))
    first, facts, last = readers.facts(out)
    assert first.keys() == facts.keys() == last.keys()
    assert {key: type(first[key]) for key in first} == {key: type(facts[key]) for key in facts}
    wanted = {
        "outcome": "recovered",
        "reason": "It was wet",
        "counterfactual": "Dry it first",
        "grasp": "power",
        "golden": True,
        "staged": False,
        "decision": "accept",
        "decision_text": "Looks right",
        "decided_by": "rev1",
        "verdict": "unchecked",
    }
    assert {key: facts[key] for key in wanted} == wanted
    assert [each["rationale"] for each in json.loads(facts["segments"])] == ["", cases.RATIONALE]
    said = {"criterion": "safer", "author": "rev1"}
    assert json.loads(facts["preferences"]) == [
        {"other": first["episode_id"], "winner": "this", **said}
    ]
    assert json.loads(first["preferences"]) == [
        {"other": facts["episode_id"], "winner": "other", **said}
    ]
    assert (last["reason"], last["golden"], last["preferences"]) == ("", False, "[]")
    assert load(out / "release.json")["episodes"][1]["annotations"]["reason"] == "It was wet"


def test_a_preference_names_nobody_who_withdrew_and_nothing_of_the_other_split(campaign, tmp_path):
    episodes = {e.id: e for e in (add_episode(campaign, seconds=0.3) for _ in range(8))}
    gone = add_episode(campaign, seconds=0.3, operator="op2")
    campaign = configured(campaign, eval={"share": 0.5})
    export(campaign, tmp_path / "eval", Options(split="eval"))
    held = [name for name in released(tmp_path / "eval") if name != gone.id]
    best, worse, *_ = (each for name, each in episodes.items() if name not in held)
    for other in (held[0], gone.id):
        say(best, "preference", other=other, criterion="better", winner="this")
    say(episodes[held[0]], "preference", other=best.id, criterion="safer", winner="tie")
    say(worse, "preference", "op2", other=best.id, criterion="smoother", winner="other")
    say(worse, "outcome", outcome="failure")
    say(best, "decision", "op2", decision="accept")
    consent.withdraw(campaign, "op2")

    export(campaign, out := tmp_path / "train", Options("lerobot-v2"))

    pair = {"a": worse.id, "b": best.id, "criterion": "smoother", "winner": "b", "author": ""}
    assert load(out / "release.json")["preferences"] == [pair] and worse.id not in released(out)
    everything = b"".join(data for name, data in files_of(out).items() if ".json" in name)
    assert not [word for word in (held[0], gone.id, "op2") if word.encode() in everything]


def test_annotations_that_an_editor_saved_give_the_same_release(campaign, tmp_path):
    Annotator(episode := add_episode(campaign, seconds=0.3), "rev1").reason("Très bien")
    clean = episode.annotations_file.read_bytes()
    first = export(campaign, tmp_path / "a")
    episode.annotations_file.write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n") + b'{"id')
    assert export(campaign, tmp_path / "b").release == first.release
    (listed,) = load(tmp_path / "b/release.json")["episodes"]
    assert listed["annotations_sha256"] == hashlib.sha256(clean).hexdigest()


def test_undoing_every_annotation_gives_the_dataset_as_recorded(annotated, tmp_path):
    edited = Campaign(shutil.copytree(annotated.root, tmp_path / "edited"))
    plain = Campaign(shutil.copytree(annotated.root, tmp_path / "plain"))
    for episode in plain.episodes():
        episode.annotations_file.write_text("")
    for episode in edited.episodes():
        for each in reversed(episode.standing_edits):
            undo(episode, "rev2", each.id)
    found = []
    for campaign in (edited, plain):
        export(campaign, out := campaign.root / "out", Options(recipe="all"))
        found.append({**files_of(out), "release.json": None, "README.md": None})
    assert found[0] == found[1]


@pytest.mark.parametrize(("end", "finishes"), [(0.8, True), (0.5, False)])
def test_a_success_is_not_rewarded_once_its_last_segment_is_trimmed_off(
    campaign, out, end, finishes
):
    Annotator(add_episode(campaign, seconds=0.9), "rev1").trim(end=end)
    export(campaign, out)
    assert sum(readers.table(out)["next.reward"].to_pylist()) == finishes
    assert readers.facts(out)[0]["reaches_end"] == finishes


def test_what_is_left_of_a_failure_whose_ending_is_trimmed_off_may_be_imitated(campaign, out):
    abort = [(0.9, "failure", {"cause": "slip"})]
    Annotator(add_episode(campaign, seconds=0.9, marks=abort, outcome="failure"), "r").trim(end=0.2)
    export(campaign, out, Options(recipe="all"))
    assert readers.table(out)["imitate"].to_pylist() == [True] * 6


@pytest.mark.parametrize(("end", "reward"), [(2.4, 0), (2.6, 0), (2.9, 1)])
def test_a_recovery_is_rewarded_only_if_the_trim_keeps_it(campaign, out, end, reward):
    slip = [(2.5, "failure", {"cause": "slip"}), (2.7, "recovered")]
    episode = add_episode(campaign, seconds=3, marks=slip, outcome="recovered")
    Annotator(episode, "rev1").trim(end=end)
    export(campaign, out, Options(recipe="all"))
    assert sum(readers.table(out)["next.reward"].to_pylist()) == reward


def test_an_author_has_one_say_about_a_pair_and_none_about_a_rejected_episode(campaign, out):
    first, second, rejected = (add_episode(campaign, seconds=0.3) for _ in range(3))
    Annotator(first, "rev1").prefer(second.id)
    Annotator(second, "rev1").prefer(first.id)
    Annotator(second, "rev2").prefer(first.id)
    Annotator(first, "rev2").prefer(second.id)
    Annotator(first, "rev1").prefer(rejected.id)
    Annotator(rejected, "rev1").reject()
    export(campaign, out)
    said = [(e["author"], e[e["winner"]]) for e in load(out / "release.json")["preferences"]]
    assert sorted(said) == [("rev1", second.id), ("rev2", first.id)]

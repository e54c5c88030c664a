import hashlib

import pytest

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder.campaign import consent
from teleop_recorder.export.options import Options
from tests.export import readers
from tests.export.cases import export
from tests.export.readers import load, released
from tests.support import synthetic as made
from tests.support.synthetic import add_episode


def label(episode, kind):
    episode.add_marks([Mark(episode=episode.id, seq=99, kind=kind, stamp_ns=2 * made.START_NS)])
    return episode


@pytest.mark.parametrize("recipe", ["imitation", "all"])
def test_every_episode_left_out_is_named_with_its_reason(campaign, out, recipe):
    good = [add_episode(campaign, seconds=1, outcome=each) for each in ("success", "recovered")]
    others = [add_episode(campaign, seconds=1, outcome=each) for each in ("failure", "interrupted")]
    held = label(add_episode(campaign, seconds=1), "withdraw")
    gap = {"wrist": made.camera(drop=((0.3, 0.7),))}
    why = {
        label(add_episode(campaign, seconds=1), "discard").id: "discarded",
        add_episode(campaign, seconds=1, operator="op2").id: "op2 has withdrawn consent",
        add_episode(campaign, seconds=1, operator="op3").id: "teleop consent grant",
        add_episode(campaign, seconds=1, streams=gap).id: "wrist",
    }
    recording = add_episode(campaign, seconds=1)
    (recording.folder / "metadata.yaml").unlink()
    why[recording.id] = "still being recorded"
    if recipe == "imitation":
        why |= {each.id: f"outcome is {each.timeline.outcome}" for each in others}
        why[held.id] = "held for review"
    consent.withdraw(campaign, "op2")

    summary = export(campaign, out, Options(recipe=recipe))

    assert released(out) == [each.id for each in [*good, *others, held] if each.id not in why]
    assert readers.facts(out)[-1]["outcome"] == ("held" if recipe == "all" else "recovered")
    assert [each.id for each in summary.left_out] == sorted(why)
    for each in summary.left_out:
        assert why[each.id] in each.reason
        assert f"  {each.id}: {each.reason}" in summary.lines()
    assert "op2" not in (out / "release.json").read_text()


def test_the_release_holds_hashes_options_and_versions(campaign, tmp_path):
    episode = add_episode(campaign)
    for name in "ab":
        export(campaign, tmp_path / name, Options(causal=True))
    release, again = (load(tmp_path / name / "release.json") for name in "ab")
    (entry,) = release["episodes"]
    digest = hashlib.sha256(next(episode.folder.glob("*.mcap")).read_bytes()).hexdigest()
    assert (entry["id"], entry["operator"], entry["sha256"]) == (episode.id, "op1", digest)
    assert release["options"]["causal"] and release["options"]["video"] == "h264"
    assert release["software"]["teleop_recorder"]
    assert release == again and release["parent"] is None


@pytest.mark.parametrize("form", readers.READERS)
def test_a_cut_jpeg_leaves_out_only_its_episode(campaign, out, form):
    whole = made.camera().make(0, 0, 0).data.tobytes()
    bad = add_episode(
        campaign, streams={"head": made.camera(payloads=[whole] * 30 + [whole[:-40]])}
    )
    good = add_episode(campaign)
    (left_out,) = export(campaign, out, Options(form)).left_out
    assert left_out.id == bad.id and "head" in left_out.reason
    assert released(out) == [good.id] and len(readers.READERS[form](out)) == 1


def test_with_nothing_to_export_nothing_is_written(campaign, out):
    episode = add_episode(campaign, outcome="failure")
    with pytest.raises(TeleopError, match=f"{episode.id}: its outcome is failure"):
        export(campaign, out)
    assert [each.name for each in out.parent.iterdir()] == ["campaign"]


def test_consent_withdrawn_during_an_export_stops_it(campaign, out):
    add_episode(campaign)

    def withdraw(stage, *_):
        if stage == "Writing":
            consent.withdraw(campaign, "op1")

    with pytest.raises(TeleopError, match="withdrew consent"):
        export(campaign, out, progress=withdraw)
    assert [each.name for each in out.parent.iterdir()] == ["campaign"]


def test_incompatible_rigs_get_a_dataset_each(campaign, out):
    swapped = {"main": made.RIG["arms"]["main"] | {"joints": ["elbow", "shoulder", "gripper"]}}
    add_episode(campaign, seconds=1)
    add_episode(campaign, made.RIG | {"name": "../other"}, seconds=1)
    add_episode(campaign, made.RIG | {"arms": swapped}, seconds=1)
    add_episode(campaign, seconds=1, streams={"head": made.camera(size=(96, 64))})
    add_episode(campaign, seconds=1)
    datasets = export(campaign, out).datasets
    names = ["bench", "other", "bench-2", "bench-3"]
    assert [each.path for each in datasets] == [str(out / name) for name in names]
    assert [len(readers.lerobot(out / name)) for name in names] == [2, 1, 1, 1]
    assert datasets[3].difference == "camera head is 96x64 instead of 64x48"
    assert all((out / name / "deployment.json").exists() for name in names)


def test_radians_and_degrees_are_not_mixed(campaign, out):
    for units in ("rad", "deg"):
        arms = {"main": made.RIG["arms"]["main"] | {"units": units}}
        add_episode(campaign, made.RIG | {"arms": arms}, seconds=1)
    assert export(campaign, out).datasets[1].difference == "the unit of main is deg instead of rad"


def test_trim_idle_drops_the_still_ends(campaign, out):
    def motion(at):
        return made.position(10 * min(max(at, 2), 3))

    streams = {name: made.joints(motion=motion) for name in ("main.state", "main.action")}
    add_episode(campaign, seconds=5, streams=streams)
    export(campaign, out, Options(trim_idle=True))
    numbers = [made.number_of(each) - 15 for each in readers.lerobot(out)[0]["image.wrist"]]
    assert 30 < numbers[0] <= 60 and 90 <= numbers[-1] < 120
    assert numbers == list(range(numbers[0], numbers[-1] + 1))

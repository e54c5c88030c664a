import errno
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.splits import Record, Splits, groups_of
from teleop_recorder.config.protocol import Eval
from teleop_recorder.export.options import Options
from teleop_recorder.export.plan import plan
from tests.export.cases import configured, entry, export
from tests.export.readers import released
from tests.support.synthetic import add_episode, make_campaign

HALF = {"share": 0.5}
RULES = st.none() | st.builds(
    Eval,
    share=st.sampled_from([0, 0.2, 0.5, 0.9]),
    by=st.sampled_from(["episode", "operator", "day", "light"]),
)
FACTS = st.fixed_dictionaries(
    {
        "operator": st.sampled_from("abcd"),
        "day": st.sampled_from("12345"),
        "conditions": st.sampled_from([{}, {"light": "dim"}, {"light": "sun"}, {"light": "lamp"}]),
    }
)
EXPORTS = st.tuples(st.lists(FACTS, max_size=5), RULES, st.randoms(use_true_random=False))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(EXPORTS, max_size=7))
def test_nothing_ever_moves_whatever_is_recorded_changed_or_filtered(history):
    record, episodes, fixed, held, trained = Record(), [], {}, set(), set()
    for new, rule, random in history:
        episodes += [entry(len(episodes) + n, **facts) for n, facts in enumerate(new)]
        present = [each for each in episodes if random.random() < 0.9]
        splits = Splits(present, rule, record, {})
        assert splits.of == Splits(present[::-1], rule, record, {}).of
        assert None not in splits.of.values()
        taken = {each.id for each in present if random.random() < 0.6}
        for each in present:
            split, is_new = splits.of[each.id], each.id not in fixed
            assert fixed.get(each.id, split) == split
            assert split == "eval" or held.isdisjoint(groups_of(each))
            if is_new and split == "eval" and held.isdisjoint(groups_of(each)):
                assert rule and (rule.by, dict(groups_of(each)).get(rule.by)) not in trained
        for each in (each for each in present if rule or each.id in taken):
            fixed[each.id] = splits.of[each.id]
            trained.update(groups_of(each) if fixed[each.id] == "train" else ())
        record.add(splits.new_lines(taken))
        held = {group for group, split in record.groups.items() if split == "eval"}
        assert held.isdisjoint(trained)


@pytest.mark.parametrize("by", ["episode", "operator"])
def test_the_share_is_met_and_groups_stay_whole_as_they_grow(by):
    first, later = (
        [entry(n, operator=f"op{n % 400}") for n in range(a, a + 800)] for a in (0, 800)
    )
    splits = Splits(first, Eval(share=0.25, by=by), record := Record(), {})
    assert 150 < list(splits.of.values()).count("eval") < 250
    record.add(splits.new_lines(()))
    now = Splits(first + later, Eval(share=0.6, by=by), record, {}).of
    grown = [now[each.id] for each in first + later]
    assert grown[:800] == [splits.of[each.id] for each in first]
    assert grown[800:] == grown[:800] if by == "operator" else 420 < grown[800:].count("eval") < 540


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    campaign = make_campaign(tmp_path_factory.mktemp("recorded") / "campaign")
    return [add_episode(campaign, seconds=0.2) for _ in range(12)]


@pytest.fixture
def ids(campaign, recorded):
    return copy(recorded[:8], campaign)


def copy(episodes, campaign):
    for each in episodes:
        shutil.copytree(each.folder, campaign.episode(each.id).folder, dirs_exist_ok=True)
    return [each.id for each in episodes]


def members(campaign, split):
    return [each.id for each in plan(campaign, Options(split=split, gate=False)).chosen.taken]


def test_no_setting_moves_an_episode(campaign, ids, tmp_path):
    export(campaign := configured(campaign, eval=HALF), tmp_path / "train")
    export(campaign, tmp_path / "eval", Options(split="eval"))
    train, held = released(tmp_path / "train"), released(tmp_path / "eval")
    assert train and held and sorted(train + held) == ids
    for rule in ({"share": 0.01}, {"share": 0.99, "by": "operator"}, {"share": 0.99}, None):
        campaign = configured(campaign, eval=rule)
        assert (members(campaign, "train"), members(campaign, "eval")) == (train, held)
    # Either record is enough.
    kept = (campaign.root / "splits.jsonl").rename(tmp_path / "kept")
    assert members(campaign, "eval") == held
    kept.rename(campaign.root / "splits.jsonl")
    for tag in campaign.episodes_folder.glob("*/split.*"):
        tag.unlink()
    assert members(campaign, "eval") == held


@pytest.mark.parametrize("by", ["episode", "operator"])
def test_what_was_exported_before_eval_was_set_stays_in_train(
    campaign, ids, recorded, tmp_path, by
):
    export(campaign, tmp_path / "train")
    campaign = configured(campaign, eval={"share": 0.99, "by": by})
    with pytest.raises(
        TeleopError, match=r"eval is empty: the 8 episodes .* already have been train"
    ):
        export(campaign, tmp_path / "eval", Options(split="eval"))
    new = copy(recorded[8:], campaign)
    assert members(campaign, "eval") == (new if by == "episode" else [])


def test_a_group_in_the_journal_is_held_out_with_no_rule(campaign, ids):
    line = '{"version": 1, "by": "operator", "groups": ["op1"], "split": "eval"}\n'
    (campaign.root / "splits.jsonl").write_text(line)
    assert members(campaign, "eval") == ids


def test_an_empty_eval_says_why(campaign, ids, out):
    with pytest.raises(TeleopError, match="has no `eval`"):
        export(campaign, out, Options(split="eval"))
    (notice,) = export(configured(campaign, eval={"share": 1e-9}), out).notices
    assert "eval is empty: no episode has yet been drawn" in notice


def test_with_no_rule_only_what_was_exported_is_fixed(campaign, ids, out):
    sponge = add_episode(campaign, seconds=0.2, conditions={"object": "sponge"})
    export(campaign, out, Options(conditions=("object=sponge",)))
    assert members(configured(campaign, eval={"share": 0.999}), "train") == [sponge.id]


def test_a_failed_export_fixes_nothing(campaign, ids, out):
    def fail(stage, *_):
        if stage == "Hashing":
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        export(campaign, out, progress=fail)
    assert members(configured(campaign, eval={"share": 0.999}), "eval") == ids
    assert not (campaign.root / "releases.jsonl").exists()


@pytest.mark.parametrize("agree", [True, False])
def test_of_two_exports_at_once_the_first_to_finish_decides(campaign, ids, tmp_path, agree):
    slow = configured(campaign, eval=HALF if agree else None)

    def overtake(stage, *_):
        if stage == "Writing":
            export(configured(campaign, eval=HALF), tmp_path / "eval", Options(split="eval"))

    if agree:
        export(slow, tmp_path / "train", progress=overtake)
        assert sorted(released(tmp_path / "train") + released(tmp_path / "eval")) == ids
    else:
        with pytest.raises(TeleopError, match="another export has just taken"):
            export(slow, tmp_path / "train", progress=overtake)
        assert not (tmp_path / "train").exists()


def test_a_copy_under_another_name_shares_its_split(campaign, ids, recorded):
    for number, each in enumerate(recorded[:8]):
        shutil.copytree(each.folder, campaign.episodes_folder / f"copy{number}")
    held = members(configured(campaign, eval=HALF), "eval")
    originals = [name for name in held if name in ids]
    assert originals and held == originals + [f"copy{ids.index(name)}" for name in originals]


def test_an_episode_from_another_robot_brings_its_split(campaign, ids, recorded, tmp_path):
    other = make_campaign(tmp_path / "other")
    trained = copy(recorded[7:], other)
    export(other, tmp_path / "theirs")
    campaign = configured(campaign, eval={"share": 0.999})
    export(campaign, tmp_path / "ours", Options(split="eval"))
    copy(other.episodes(), campaign)
    # One episode was in both campaigns, in different splits.
    assert (members(campaign, "eval"), members(campaign, "train")) == (ids[:7], trained[1:])
    left_out = plan(campaign, Options(gate=False)).chosen.left_out
    assert [each.id for each in left_out if each.kind == "conflict"] == [ids[7]]


def test_a_held_group_travels_with_its_episodes(campaign, ids, recorded, tmp_path):
    campaign = configured(campaign, eval={"share": 0.999, "by": "operator"})
    export(campaign, tmp_path / "eval", Options(split="eval"))
    other = make_campaign(tmp_path / "other")
    copy([campaign.episodes()[0], *recorded[8:]], other)
    assert len(members(other, "eval")) == 5


def test_an_episode_held_out_for_a_group_that_is_in_train_here_is_in_neither():
    ours, theirs, other = entry(0, operator="a"), entry(1, operator="a"), entry(2, operator="b")
    record = Record().add(Splits([ours], None, Record(), {}).new_lines([ours.id]))
    tags = {each.recorded_id: {"eval": "operator"} for each in (theirs, other)}
    splits = Splits([ours, theirs, other], None, record, tags)
    assert splits.of == {ours.id: "train", theirs.id: None, other.id: "eval"}


def test_a_read_only_campaign_has_its_splits_kept_elsewhere(
    campaign, ids, out, state_home, monkeypatch
):
    def append(path, entries, real=journal.append):
        # Root may write to any folder, so permissions would not do.
        if campaign.root in path.parents:
            raise OSError(errno.EROFS, "Read-only file system")
        real(path, entries)

    monkeypatch.setattr(journal, "append", append)
    state_home.touch()
    with pytest.raises(TeleopError, match="set XDG_STATE_HOME"):
        export(campaign, out)
    state_home.unlink()
    splits, release = export(campaign, out).notices
    assert str(state_home) in splits and "will not list this release" in release
    assert members(configured(campaign, eval={"share": 0.999}), "train") == ids


def test_a_condition_in_other_letters_is_the_same_group():
    episodes = [entry(n, conditions={"object": v}) for n, v in enumerate(["Sponge", "sponge"])]
    record = Record().add(
        Splits(episodes[:1], Eval(share="99.9%", by="object"), Record(), {}).new_lines([])
    )
    assert set(Splits(episodes, None, record, {}).of.values()) == {"eval"}


def test_a_group_that_could_mean_two_things_is_refused(campaign):
    conditions = {"object": ["cup"], "day": ["weekday", "weekend"]}
    with pytest.raises(TeleopError, match="also the name of a condition"):
        _ = configured(campaign, conditions=conditions, eval=HALF | {"by": "day"}).protocol

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teleop_recorder.campaign import consent
from teleop_recorder.export import golden, pretrain, run
from teleop_recorder.export.options import Options
from teleop_recorder.export.preferences import Pair
from tests.export import readers
from tests.export.cases import configured, entry, export, say
from tests.export.readers import load
from tests.support import synthetic as made

BAND = 0.15, 0.25


def entries(*groups):
    """Each group is a count and its facts."""
    facts = [each for count, each in groups for _ in range(count)]
    return [entry(number, **each) for number, each in enumerate(facts)]


def chosen(all_entries, band=BAND):
    ids = pretrain.choose(all_entries, band)
    return [each for each in all_entries if each.id in ids]


@pytest.mark.parametrize(
    ("successes", "failures", "kept"),
    [
        (80, 20, (80, 20)),
        (60, 40, (60, 20)),
        (90, 10, (56, 10)),
        (98, 2, (98, 2)),
        (20, 80, (20, 6)),
        (5, 0, (5, 0)),
        (2, 1, (2, 1)),
    ],
)
def test_pretrain_meets_the_band_unless_most_successes_would_go(successes, failures, kept):
    taken = chosen(entries((successes, {}), (failures, {"outcome": "recovered"})))
    counts = Counter(each.outcome for each in taken)
    assert (counts["success"], counts["recovered"]) == kept
    is_met = 0.15 <= kept[1] / sum(kept) <= 0.25
    assert ("cannot be met" in pretrain.band_notice(taken, BAND)) != is_met


def test_pretrain_drops_from_the_fullest_tasks_and_conditions():
    def cell(task, light, count):
        facts = {"task": task, "conditions": {"light": light}}
        return (count * 4 // 5, facts), (count // 5, facts | {"outcome": "failure"})

    sizes = {("a", "sun"): 150, ("b", "sun"): 50, ("c", "sun"): 40}
    sizes |= {("d", "sun"): 60, ("d", "dim"): 10, ("d", "lamp"): 10}
    taken = chosen(entries(*(g for key, count in sizes.items() for g in cell(*key, count))))
    counts = Counter((each.task, each.conditions["light"]) for each in taken)
    assert [counts[key] for key in sizes if sizes[key] <= 50] == [50, 40, 10, 10]
    assert counts["a", "sun"] <= 84 and counts["d", "sun"] <= 24


CELLS = st.tuples(
    st.integers(1, 30),
    st.fixed_dictionaries(
        {
            "task": st.sampled_from("abc"),
            "conditions": st.sampled_from([{}, {"light": "dim"}]),
            "outcome": st.sampled_from(["success", "success", "failure", "recovered"]),
        }
    ),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(CELLS, min_size=1, max_size=6))
def test_pretrain_stays_broad_and_meets_any_band_that_it_then_can(groups):
    everything = entries(*groups)
    taken, failures = chosen(everything), sum(each.outcome != "success" for each in everything)
    least = max(min(len(everything) / 2, len(everything) - failures), 1)
    assert len(taken) >= least
    assert taken == chosen(everything[::-1])[::-1]
    can = any(
        s + f >= least and 15 * (s + f) <= 100 * f <= 25 * (s + f)
        for s in range(len(everything) - failures + 1)
        for f in range(failures + 1)
    )
    assert ("within the band" in pretrain.band_notice(taken, BAND)) == can


def test_pretrain_uses_the_campaigns_band_and_keeps_every_row(campaign, tmp_path):
    for outcome in ("success", "success", "failure", "failure", "interrupted"):
        made.add_episode(campaign, seconds=1, outcome=outcome)
    options = Options(recipe="pretrain")
    summary = export(campaign, tmp_path / "a", options)
    assert len(summary.episodes) == 4 and "15-25% cannot be met" in "\n".join(summary.lines())
    summary = export(
        configured(campaign, quotas={"failure_band": [0.3, 0.4]}), tmp_path / "b", options
    )
    assert [each.frames for each in summary.episodes] == [30] * 3
    assert summary.notices == [
        "failures and recoveries are 33% (1 of 3), within the band of 30-40%"
    ]


def motion(**changes):
    shape = np.linspace([0, 0], [1, 2], 5) + changes.pop("stray", 0)
    usual = {"roughness": 1, "path_length": 1, "duration_s": 1, "idle_share": 0}
    return golden.Motion([(usual | changes)[name] for name in golden.MEASURES], 2, shape.tobytes())


@pytest.mark.parametrize("name", ["roughness", "path_length", "duration_s", "idle_share", "stray"])
def test_golden_ranks_by_each_measure(name):
    members = entries((3, {}))
    motions = {each.id: motion() for each in members} | {"e00000": motion(**{name: 2})}
    assert golden.rank(members, motions, [], 3) == {"e00001": 1, "e00002": 2, "e00000": 3}


def test_golden_puts_flags_and_preferences_before_motion():
    members = entries((6, {}), (1, {"golden": True}), (1, {}), (1, {"task": "other"}))
    motions = {each.id: motion(roughness=n) for n, each in enumerate(members[:7])}
    pairs = [
        Pair("e00000", "e00005", "better", "b", ""),
        Pair("e00001", "e00002", "safer", "tie", ""),
    ]
    ranks = golden.rank(members, motions, pairs, 8)
    assert [int(name[1:]) for name in ranks] == [6, 5, 1, 2, 3, 4, 0, 7, 8]
    assert golden.rank(members, motions, pairs, None) == {"e00006": 1, "e00005": 2, "e00008": 1}


def test_golden_takes_the_smoothest_successes_of_credentialed_operators(campaign, out):
    def add(shake, **others):
        def moving(at):
            return made.position(3 * at) + shake * np.sin(25 * at)

        streams = {name: made.joints(motion=moving) for name in ("main.state", "main.action")}
        return made.add_episode(campaign, streams=streams, **others)

    rough, smooth, fair = add(0.03), add(0), add(0.01)
    untrained, recovered = add(0, operator="op2"), add(0, outcome="recovered")
    consent.set_credential(campaign, "op1", "cube_to_bowl")
    by_policy = add(0, rig=made.RIG | {"source": "deployment"})
    say(smooth, "reason", text="One sweep")
    say(fragment := add(0), "trim", end_ns=fragment.timeline.start_ns + made.ns(0.5))

    summary = run.export(campaign, out, Options(recipe="golden", top=2, gate=False))

    found = [(f["episode_id"], f["rank"], f["reason"]) for f in readers.facts(out)]
    assert found == [(smooth.id, 1, "One sweep"), (fair.id, 2, "")]
    # The measures now come from a cache.
    again = run.export(campaign, out / "again", Options(recipe="golden", top=2, gate=False))
    assert again.release == summary.release
    kinds = {rough.id: "recipe", untrained.id: "credential", recovered.id: "outcome"}
    kinds[fragment.id] = kinds[by_policy.id] = "recipe"
    assert {each.id: each.kind for each in summary.left_out} == kinds
    assert [each["rank"] for each in load(out / "release.json")["episodes"]] == [1, 2]

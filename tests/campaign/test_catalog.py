import os
import shutil

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder import open_campaign
from teleop_recorder.campaign import consent, routing
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import FILE, Catalog, Filter
from teleop_recorder.campaign.quotas import coverage
from teleop_recorder.workers.choose import open_pool
from tests.support.synthetic import PROTOCOL, RIG, START_NS, add_episode, make_campaign

SLIP = {"marks": [(1, "failure", {"cause": "slip"})], "outcome": "failure"}


def entries(campaign, where=None):
    with Catalog(Campaign(campaign.root)) as catalog:
        catalog.refresh()
        return catalog.entries(where or Filter())


def judge(campaign, *verdicts):
    with Catalog(campaign) as catalog:
        catalog.refresh()
        pairs = zip(catalog.entries(), verdicts, strict=True)
        catalog.set_verdicts((e.id, e.signature, said[0], said[1:]) for e, said in pairs)


def test_it_follows_the_folders_and_reads_only_what_changed(kitchen, tmp_path):
    first, second = add_episode(kitchen), add_episode(kitchen)
    elsewhere = add_episode(make_campaign(tmp_path / "robot2"), number=7)
    with Catalog(kitchen) as catalog:
        assert catalog.refresh() == [first.id, second.id] and catalog.refresh() == []
        shutil.copytree(elsewhere.folder, kitchen.episodes_folder / elsewhere.id)
        shutil.rmtree(first.folder)
        Annotator(second, "rev1").golden()
        assert catalog.refresh(ids=[second.id, "../episodes"]) == [second.id]
        assert catalog.count() == 2 and catalog.refresh() == [elsewhere.id]
        assert [(e.id, e.golden) for e in catalog.entries()] == [
            (second.id, True),
            (elsewhere.id, False),
        ]


def test_workers_share_the_search_for_changes(kitchen, monkeypatch):
    monkeypatch.setattr("teleop_recorder.campaign.catalog._STAT_BATCH", 2)
    *_, last = (add_episode(kitchen, seconds=0.3) for _ in range(3))
    with Catalog(kitchen) as catalog, open_pool(2) as pool:
        catalog.refresh()
        Annotator(last, "rev1").golden()
        assert catalog.refresh(pool) == [last.id]


def test_an_episode_that_is_still_being_copied_counts_once_it_is_whole(kitchen, tmp_path):
    source = add_episode(make_campaign(tmp_path / "robot2")).folder
    (target := kitchen.episodes_folder / source.name).mkdir(parents=True)
    for path in sorted(source.iterdir(), reverse=True):
        assert entries(kitchen)[0].problem
        shutil.copy(path, target)
    assert entries(kitchen)[0].outcome == "success"


@pytest.mark.parametrize("keep", [0, 50, 5000])
def test_a_damaged_catalog_is_rebuilt(kitchen, keep):
    add_episode(kitchen)
    before, path = entries(kitchen), kitchen.root / FILE
    content = path.read_bytes()
    path.write_bytes(content[:keep] + b"\xa5" * (len(content) - keep))
    with Catalog(kitchen) as catalog:
        catalog.refresh()
        assert catalog.entries() == before


def test_a_cache_that_is_deleted_or_cannot_be_made_costs_only_time(kitchen):
    add_episode(kitchen)
    with Catalog(kitchen) as catalog:
        shutil.rmtree(kitchen.root / ".cache")
        catalog.refresh()
        assert catalog.count() == 1
    os.symlink("/proc/nowhere", kitchen.root / ".cache")  # noqa: PTH211
    assert len(entries(kitchen)) == 1


def test_a_verdict_lapses_with_the_episode_or_the_rules(kitchen):
    episodes = [add_episode(kitchen) for _ in range(3)]
    judge(kitchen, ["pass"], ["pass"], ["warn", "timing.gap"])
    Annotator(episodes[0], "rev1").trim(end=1)
    with next(episodes[1].folder.glob("*.mcap")).open("r+b") as file:
        file.seek(100)
        file.write(b"?")
    assert [(e.gate, e.checks) for e in entries(kitchen)] == [
        (None, ()),
        (None, ()),
        ("warn", ("timing.gap",)),
    ]
    (kitchen.root / "latency.jsonl").write_text("\n")
    assert entries(kitchen, Filter(verdicts=["warn"])) == []


def test_a_verdict_outlives_remarks_and_decisions(kitchen):
    good, bad = (Annotator(add_episode(kitchen), "rev1") for _ in range(2))
    judge(kitchen, ["pass"], ["fail", "images.black"])
    good.rationale("grasp", "From above")
    good.accept()
    bad.override("The room was dark")
    assert [(e.usable, e.checks) for e in entries(kitchen)] == [
        (True, ()),
        (True, ("images.black",)),
    ]
    good.language("Put it away")
    assert [each.gate for each in entries(kitchen)] == [None, "fail"]


def test_filters(kitchen):
    day_ns = 86_400 * 10**9
    add_episode(kitchen)
    add_episode(kitchen, conditions={"object": "sponge"}, start_ns=START_NS + day_ns, **SLIP)
    add_episode(kitchen, RIG | {"name": "Café", "source": "kinesthetic"}, operator="op2")
    judge(kitchen, ["pass"], ["fail"], ["fail"])
    Annotator(kitchen.episodes()[2], "rev1").override("Seen and fine")
    entries(kitchen)

    def found(**given):
        with Catalog(kitchen) as catalog:
            where = Filter.parse(kitchen.protocol, known=catalog.known(), **given)
            return [int(each.id[9:15]) for each in catalog.entries(where)]

    assert found(conditions=["Object=SPONGE"]) == found(since="2027-01-16") == [1]
    assert found(conditions=["object=sponge", "object=red cube"]) == [0, 1, 2]
    assert found(rigs=["café"]) == found(sources=["kinesthetic"]) == found(verdicts=["warn"]) == [2]
    assert found(until="2027-01-15", reviewed=False) == [0]
    assert found(text="grasp  the SPONGE") == found(outcomes=["failure"]) == [1]
    assert found(text="%") == found(text="' OR 1 --") == []
    for given, message in [({"rigs": ["bnch"]}, "'bench'"), ({"since": "16.1.27"}, "2027-01-31")]:
        with pytest.raises(TeleopError, match=message):
            found(**given)


def test_reviews_go_to_who_can_settle_them(tmp_path):
    reviewers = {"rev1": "engineer", "rev2": ["annotator"]}
    campaign = make_campaign(tmp_path / "c", PROTOCOL | {"reviewers": reviewers}, ["op1", "op2"])
    for options in ({}, {}, SLIP, {}, {"operator": "op2"}):
        add_episode(campaign, **options)
    Annotator(campaign.episodes()[3], "rev2").accept()
    judge(campaign, ["pass"], ["fail", "images.frozen"], ["pass"], ["pass"], ["pass"])
    consent.withdraw(campaign, "op2")
    consent.set_credential(campaign, "op1", "CUBE_TO_BOWL")
    with Catalog(campaign) as catalog:
        queues = {
            who: [int(each[9:15]) for each in routing.queue(catalog, campaign, who)]
            for who in ("rev1", "rev2", "op1")
        }
    assert queues == {"rev1": [1], "rev2": [0], "op1": [2, 0]}
    assert open_campaign(campaign.root).open_reviews("rev1") == [campaign.episodes()[1].id]


def test_a_condition_is_one_in_any_letters(kitchen):
    both = [add_episode(kitchen, conditions={"object": each}).id for each in ("Sponge", "sponge")]
    with Catalog(kitchen) as catalog:
        catalog.refresh()
        where = Filter.parse(kitchen.protocol, conditions=["object=sponge"], known=catalog.known())
        assert sorted(catalog.ids(where)) == both
        (table,) = coverage(kitchen.protocol, "cube_to_bowl", catalog.entries())
    assert [cell.done for cell in table.cells if cell.conditions["object"] == "sponge"] == [2]


def test_a_folder_whose_name_is_not_text_is_named(kitchen):
    (kitchen.episodes_folder / os.fsdecode(b"caf\xe9")).mkdir(parents=True)
    with pytest.raises(TeleopError, match=r"rename 'caf.*not UTF-8"):
        entries(kitchen)


def test_an_operator_with_no_consent_on_record_is_in_no_queue(kitchen):
    ours, _ = add_episode(kitchen), add_episode(kitchen, operator="op3")
    consent.withdraw(kitchen, "op2")
    with Catalog(kitchen) as catalog:
        catalog.refresh()
        assert routing.queue(catalog, kitchen, "rev1") == [ours.id]
        where = Filter(consenting=consent.consenting(kitchen))
        add_episode(kitchen, operator="op4")
        catalog.refresh()
        assert (catalog.ids(where), catalog.ids(Filter(consenting=[]))) == ({ours.id}, set())

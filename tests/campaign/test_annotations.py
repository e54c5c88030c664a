import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder import open_campaign
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.annotations import Conflict, annotate, undo
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.edits import KINDS, Annotation, parse_edit
from teleop_recorder.campaign.review import correct
from teleop_recorder.config.protocol import Protocol
from tests.support.process import teleop
from tests.support.synthetic import PROTOCOL, START_NS, add_episode, make_marks, ns

SLIP = [(1.2, "failure", {"cause": "slip"}), (1.6, "recovered")]


def test_the_command_line_corrects_and_undoes(kitchen):
    folder = add_episode(kitchen, seconds=3, marks=SLIP, outcome="recovered").folder
    other = add_episode(kitchen).folder
    (bag,) = folder.glob("*.mcap")
    recorded, before = bag.read_bytes(), json.loads(teleop("show", folder, "--json").stdout)
    said = [
        ("boundary", "GRASP", 0.5),
        ("language", "Pinch it", "--segment", 2),
        ("cause", "Misgrasp"),
        ("rationale", "grasp", "It is soft,\nso slowly"),
        ("prefer", other, "safer"),
        ("override", "The lamp flickers"),
    ]
    refusal = teleop("annotate", "--by=rev1", folder, "outcome", "success", code=2)
    assert "remove the failure" in refusal.stderr
    for arguments in said:
        printed = teleop("annotate", folder, *arguments, "--by", "rev1").stdout
    assert "rev1  decision: override, The lamp flickers" in printed
    after = json.loads(teleop("show", folder, "--json").stdout)
    grasp = after["segments"][1]
    assert (grasp["start_ns"], grasp["instruction"]) == (START_NS + ns(0.5), "Pinch it")
    assert grasp["rationale"] == "It is soft, so slowly"
    assert after["failures"][0]["cause"] == "misgrasp"
    assert after["preferences"] == [
        {"other": other.name, "criterion": "safer", "winner": "this", "author": "rev1"}
    ]
    annotator = Annotator(kitchen.episode(folder.name), "rev1")
    for _ in said:
        annotator.undo()
    assert annotator.episode.summary() == before | {"revision": 12}
    assert bag.read_bytes() == recorded


def test_corrections_reach_the_rows(kitchen):
    episode_id = add_episode(kitchen, seconds=3).id
    annotator = open_campaign(kitchen.root).episode(episode_id).annotator("rev1")
    annotator.split(2.5, "retreat", "Back away")
    annotator.merge("grasp")
    annotator.trim(start=0.5)
    annotator.language("Drop the cube in")
    clip = open_campaign(kitchen.root).episode(episode_id).align()
    assert clip.instruction == "Drop the cube in"
    parts = [(each.name, len(each)) for each in clip.segments()]
    assert parts == [("approach", 45), ("place", 15), ("retreat", 15)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.boundary("grasp", 2.5), "between 0.000 s and 2.000 s"),
        (lambda a: a.boundary("approach", 0.5), "trim the episode"),
        (lambda a: a.boundary("grsp", 0.5), "did you mean 'grasp'"),
        (lambda a: a.split(float("nan"), "a", "b"), "outside the episode"),
        (lambda a: a.trim(2, 1), "the trim's end"),
        (lambda a: a.cause("slip"), "no failure 1"),
        (lambda a: a.failure(1, "slipp"), "did you mean 'slip'"),
        (lambda a: a.language("  "), "must not be empty"),
        (lambda a: a.reason("\x1b[2J"), "control characters"),
        (lambda a: a.override(""), "say why"),
        (lambda a: a.prefer(a.episode.id), "with itself"),
        (lambda a: a.prefer("../x"), "other"),
        (lambda a: a.outcome("won"), "success"),
        (lambda a: a.undo(), "nothing to undo"),
        (lambda a: a.undo("0000"), "can be undone"),
    ],
)
def test_a_bad_annotation_is_named_and_not_stored(kitchen, call, message):
    episode = add_episode(kitchen, seconds=3)
    with pytest.raises(TeleopError, match=message):
        call(Annotator(episode, "rev1"))
    assert episode.annotations_file.read_bytes() == b""


def test_an_outcome_keeps_the_failures_consistent(kitchen):
    annotator = Annotator(add_episode(kitchen, seconds=3), "rev1")

    def state():
        timeline = annotator.episode.timeline
        return timeline.outcome, [each.recovered_ns is not None for each in timeline.failures]

    annotator.outcome("failure")
    assert state() == ("failure", [False])
    annotator.outcome("recovered")
    assert state() == ("recovered", [True])
    annotator.remove_failure()
    assert state() == ("success", [])
    annotator.failure(1, "slip", recovered=2)
    assert state() == ("recovered", [True])
    annotator.trim(start=2.1)
    assert state() == ("success", [])


def test_an_outcome_ends_a_hold_and_a_later_discard_still_counts(kitchen):
    episode = add_episode(kitchen)

    def press(seq, kind):
        episode.again().add_marks([Mark(episode=episode.id, seq=seq, kind=kind, stamp_ns=START_NS)])

    press(10, "withdraw")
    assert episode.again().timeline.outcome is None
    Annotator(episode, "rev1").outcome("success")
    assert episode.again().timeline.outcome == "success"
    press(11, "discard")
    assert episode.again().timeline.outcome == "discarded"


def test_trimming_off_a_failure_mark_does_not_make_its_lead_up_a_demonstration(kitchen):
    episode = add_episode(kitchen, seconds=3, marks=SLIP, outcome="recovered")
    Annotator(episode, "rev1").trim(end=1.15)
    labels = open_campaign(kitchen.root).episode(episode.id).align().rows.labels
    assert labels.lead_up.tolist() == (labels.segment == 1).tolist()


def test_two_reviewers_never_overwrite_each_other(kitchen):
    episode = add_episode(kitchen)

    def write(number):
        try:
            return annotate(episode, parse_edit({"kind": "reason", "text": f"{number}"}), "r", 0)
        except Conflict:
            return None

    with ThreadPoolExecutor(8) as threads:
        (winner,) = filter(None, threads.map(write, range(8)))
    annotate(episode, parse_edit({"kind": "golden"}), "rev2", seen=0)
    assert episode.again().review.reason == winner.edit.text
    undo(episode, "rev2", winner.id)
    with pytest.raises(Conflict, match="rev2"):
        annotate(episode, parse_edit({"kind": "reason", "text": "late"}), "r", seen=2)


def test_an_annotator_never_overwrites_what_it_has_not_seen(kitchen):
    episode = add_episode(kitchen)
    first, second = Annotator(episode, "rev1"), Annotator(episode, "rev2")
    second.reject("Unsafe")
    first.reason("One")
    first.reason("Two")
    with pytest.raises(Conflict, match="rev2"):
        first.accept()
    assert first.episode.review.decision == "reject"
    first.accept()
    with pytest.raises(Conflict, match="rev1"):
        second.undo()
    assert (episode.again().review.decision, episode.again().review.reason) == ("accept", "Two")


def test_an_undo_that_would_lose_a_later_annotation_is_refused(kitchen):
    episode = add_episode(kitchen, seconds=3)
    split = Annotator(episode, "rev1").split(2.5, "retreat", "Back away")
    later = Annotator(episode, "rev2").rationale("retreat", "To clear the rim")
    with pytest.raises(TeleopError, match=f"rationale by rev2.*{later.id}"):
        undo(episode, "rev1", split.id)


def test_a_withdrawn_operators_episode_is_closed(kitchen):
    episode = add_episode(kitchen)
    consent.withdraw(kitchen, "op1")
    with pytest.raises(TeleopError, match="withdrawn"):
        Annotator(episode, "rev1")
    with pytest.raises(TeleopError, match="withdrawn"):
        open_campaign(kitchen.root).episode(episode.id)


_TIME = st.integers(-1, 31).map(lambda tenths: START_NS + tenths * 10**8)
_KEY = st.sampled_from(["0", "1", "2", "3", "4", "a0", "a1", "a2", "a3"])
_FIELDS = {
    "boundary": {"segment": _KEY, "at_ns": _TIME},
    "split": {"at_ns": _TIME, "name": st.just("new"), "instruction": st.just("Do it")},
    "merge": {"segment": _KEY},
    "outcome": {"outcome": st.sampled_from(["success", "recovered", "failure", "discarded"])},
    "failure": {"failure": st.none() | _KEY, "at_ns": _TIME, "recovered_ns": st.none() | _TIME},
    "remove_failure": {"failure": _KEY},
    "trim": {"start_ns": st.none() | _TIME, "end_ns": st.none() | _TIME},
    "undo": {"target": _KEY},
}
_EDITS = st.one_of(
    st.fixed_dictionaries(fields | {"kind": st.just(kind)}) for kind, fields in _FIELDS.items()
)


@settings(max_examples=400)
@given(st.lists(_EDITS, max_size=10))
def test_any_edits_leave_a_sound_timeline(edits):
    script = Protocol.model_validate(PROTOCOL).script("cube_to_bowl", {"object": "sponge"})
    marks = make_marks("e", script, START_NS, 3, SLIP, "recovered")
    lines = [
        Annotation.from_json(
            Annotation(id=f"a{n}", author="r", at_ns=0, edit=parse_edit(each)).to_json()
        )
        for n, each in enumerate(edits)
    ]
    result = correct(marks, lines)
    for timeline in (result.timeline, result.untrimmed):
        edges = [timeline.start_ns, *(each.end_ns for each in timeline.segments)]
        assert [(s.start_ns, s.end_ns) for s in timeline.segments] == list(pairwise(edges))
        assert edges == sorted(set(edges)) and edges[-1] == timeline.end_ns
        for each in timeline.failures:
            assert edges[0] <= each.at_ns <= (each.recovered_ns or edges[-1]) <= edges[-1]
        assert timeline.outcome != "success" or not timeline.failures
    # What does not apply changes nothing, and neither does a line that was copied twice.
    applied = [each for each in lines if each.id not in result.review.lapsed]
    assert correct(marks, applied).timeline == result.timeline == correct(marks, lines * 2).timeline


_JSON = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just([])
_NAMES = sorted({name for kind in KINDS.values() for name in kind.model_fields} | {"typo"})


@settings(max_examples=300)
@given(st.sampled_from([*KINDS, "x"]), st.dictionaries(st.sampled_from(_NAMES), _JSON, max_size=3))
def test_any_fields_are_an_edit_that_can_be_stored_or_a_named_error(kind, fields):
    try:
        line = Annotation(id="a", author="r", at_ns=0, edit=parse_edit(fields | {"kind": kind}))
    except TeleopError as error:
        assert kind in str(error)
    else:
        assert Annotation.from_json(line.to_json()) == line


def test_the_operators_hold_outlasts_an_earlier_correction(kitchen):
    Annotator(episode := add_episode(kitchen), "rev1").outcome("failure")
    hold = Mark(episode=episode.id, seq=9, kind="withdraw", stamp_ns=START_NS + ns(5))
    episode.again().add_marks([hold])
    assert episode.again().timeline.outcome is None


def test_episodes_may_be_on_another_disk(kitchen, tmp_path):
    episode = add_episode(kitchen)
    kitchen.episodes_folder.symlink_to(kitchen.episodes_folder.rename(tmp_path / "disk"))
    teleop("annotate", "--by", "rev1", episode.folder, "golden")
    assert episode.again().review.golden

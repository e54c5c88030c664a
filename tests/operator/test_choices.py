"""Suggestions, requests and the trial's hold, with a real campaign behind the controller."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.actions import ACTIONS
from segment_marker.choices import DECLINED_EPISODES, Choice
from segment_marker.display.panel import View, layout
from segment_marker.marks import Mark
from segment_marker.messages import Drive, Guidance, Quota, Request, Status, Suggestion, Verdict
from segment_marker.prompts import Cue
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.capture.memory import Launched, new_memory
from tests.operator.test_controller import MS, World

CAMPAIGN = """
name: kitchen
tasks:
  put: {instruction: "Put the {object} away", reset: "Take the {object} out", success: It is gone}
  wave: {instruction: Wave}
failure_causes: [slip]
conditions: {object: [cube, sponge, cup], lighting: [bright, dim]}
"""
READ_MS = 1100


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    root = tmp_path_factory.mktemp("campaign")
    (root / "campaign.yaml").write_text(CAMPAIGN)
    for operator in ("op1", "op2", "gone"):
        consent.grant(Campaign(root), operator)
    consent.withdraw(Campaign(root), "gone")
    return Campaign(root)


class Guided(World):
    def __init__(self, campaign, conditions=(("object", "cube"),), stored=None, **setup):
        choice = Choice(task="put", operator="op1", conditions=dict(conditions))
        self.memory = new_memory(campaign, choice)
        book = Launched(campaign.root, str(self.memory))
        super().__init__(book=book, stored_trial=lambda task: stored or Guidance(), **setup)

    def guide(self, **fields):
        fields = {"task": self.status.task, "after": self.status.episode} | fields
        self.controller.hear_steward(Guidance(**fields))
        self.controller.settle()

    def suggest(self, staged=False, **conditions):
        self.guide(suggestion=Suggestion(conditions=conditions, staged=staged, cause="slip"))

    def ask(self, action=None, **fields):
        self.controller.request(Request(action=action, **fields), self.now())
        self.wait(10)

    def episode(self):
        self.press("advance", "advance")
        self.wait(600)

    @property
    def starts(self):
        return [mark for mark in self.all(Mark) if mark.kind == "start"]

    @property
    def refusal(self):
        return [cue.text for cue in self.all(Cue) if cue.sound == "refused"][-1]


def test_a_change_and_a_staged_failure_each_need_their_own_advance(campaign):
    world = Guided(campaign)
    world.suggest(staged=True, object="cube", lighting="dim")
    assert (world.status.state, world.status.suggestion.conditions) == (
        "waiting",
        {"lighting": "dim"},
    )
    assert world.status.buttons["fail"][0] == "decline"
    world.wait(READ_MS)
    world.press("advance", "advance")
    assert world.status.prompt == "Fail on purpose (slip), then recover, in the next episode?"
    world.wait(READ_MS)
    world.press("advance")
    assert (world.status.state, world.status.staged, world.starts) == ("ready", True, [])
    world.episode()
    world.episode()
    assert [(mark.conditions, mark.staged) for mark in world.starts] == [
        ({"object": "cube", "lighting": "dim"}, True),
        ({"object": "cube", "lighting": "dim"}, None),
    ]


def test_what_was_declined_rests_for_some_episodes(campaign):
    world = Guided(campaign)
    world.suggest(object="cup")
    world.wait(READ_MS)
    world.press("fail")
    for _ in range(DECLINED_EPISODES):
        world.suggest(object="sponge")
        world.episode()
    assert [mark.conditions for mark in world.starts] == [{"object": "cube"}] * DECLINED_EPISODES
    assert world.status.suggestion.conditions == {"object": "sponge"}


def test_a_suggestion_that_meets_the_foot_is_never_confirmed(campaign):
    world = Guided(campaign)
    world.wait(100)
    world.edge("advance", "down")
    world.wait(50)
    world.suggest(object="cup")
    world.edge("advance", "up")
    world.wait(100)
    assert [mark.conditions for mark in world.starts] == [{"object": "cube"}]

    world.press("advance")
    world.wait(600)
    world.press("advance")
    assert "only just appeared" in world.refusal
    assert (len(world.starts), world.status.conditions) == (1, {"object": "cube"})


def test_an_offer_that_may_be_being_set_up_outlasts_new_advice_and_a_restart(campaign):
    world = Guided(campaign)
    world.suggest(object="cup")
    world.suggest(object="sponge")
    world.guide()
    world.restart()
    assert world.status.suggestion.conditions == {"object": "cup"}


def test_an_unfilled_placeholder_is_picked_with_the_pedals(campaign):
    world = Guided(campaign, conditions=())
    assert world.status.waiting_for == ["a value for {object}"]
    world.wait(READ_MS)
    world.press("fail", "advance")
    assert (world.status.state, world.status.prompt) == ("ready", "Put the sponge away")
    assert (world.status.briefing.reset, world.starts) == ("Take the sponge out", [])


def test_one_pedal_declines_only_once_the_arms_are_engaged(campaign):
    world = Guided(campaign, driven=True)
    world.suggest(object="cup")
    world.press("solo", ms=READ_MS)
    assert world.engagement and world.status.suggestion
    world.press("solo", ms=READ_MS)
    assert (world.status.state, world.status.conditions) == ("ready", {"object": "cube"})


def test_changes_come_between_episodes_whole_and_outlast_a_restart(campaign):
    world = Guided(campaign)
    for fields, why in (
        ({"operator": "gone", "task": "wave"}, "withdrawn consent"),
        ({"operator": "op3"}, "teleop consent grant"),
        ({"task": "wav"}, "did you mean 'wave'"),
        ({"conditions": {"lighting": "dark"}}, "unknown lighting"),
    ):
        world.ask("advance", **fields)
        assert why in world.refusal
        assert (world.status.task, world.status.operator, world.starts) == ("put", "op1", [])
    world.ask(task="WAVE", operator="op2", conditions={"Lighting": "DIM", "object": ""})
    world.restart()
    world.ask("advance")
    world.ask(operator="op1")
    assert "finish the episode" in world.refusal
    (start,) = world.starts
    assert (start.task, start.operator, start.conditions) == ("wave", "op2", {"lighting": "dim"})


def test_a_change_that_cannot_be_remembered_is_refused(campaign):
    world = Guided(campaign)
    shutil.rmtree(world.memory)
    world.ask(operator="op2")
    assert "cannot save" in world.refusal and world.status.operator == "op1"


def test_a_request_is_marked_at_its_press_and_never_lands_on_another_episode(campaign):
    world = Guided(campaign)
    world.wait(1000)
    pressed_ns = world.ns - 300 * MS
    world.ask("advance", age_ns=300 * MS)
    assert world.starts[0].stamp_ns == pressed_ns
    world.ask("fail", age_ns=1000 * MS)
    world.ask("fail", age_ns=10**30)
    world.ask("cause:gremlins")
    assert world.kinds() == ["start"]
    world.ask("stop", age_ns=10**30)
    assert world.status.outcome == "interrupted"


def test_a_screen_cannot_take_back_an_intervention(campaign):
    world = Guided(campaign, driven=True)
    world.press("engage", "advance")
    world.edge("intervene", "down")
    world.ask("undo")
    assert world.kinds() == ["start", "intervention_start"]


@pytest.mark.parametrize("problems", [[], ["wrist: undecodable"]])
def test_quick_episodes_cannot_outrun_the_trial(campaign, problems):
    stored = Guidance(episodes_left=2, trial_problems=problems)
    world = Guided(campaign, stored=stored)
    for _ in range(4):
        world.episode()
    assert len(world.starts) == 2
    assert world.status.waiting_for[0].startswith((*problems, "the trial episode's result"))
    world.wait(30_000)
    assert "steward" in world.status.alerts[0]
    assert world.status.state == ("waiting" if problems else "ready")
    world.guide()
    assert (world.status.state, world.status.alerts) == ("ready", [])


def test_a_failing_verdict_sounds_once_and_the_panel_shows_it_all(campaign):
    world = Guided(campaign)
    world.guide()
    world.episode()
    verdict = Verdict(episode=world.status.episode, verdict="fail", findings=["wrist: frozen"])
    for _ in range(2):
        world.guide(verdict=verdict, progress=[Quota(label="put", done=3, target=50)])
    assert [cue.sound for cue in world.all(Cue)].count("rejected") == 1
    world.suggest(lighting="dim")
    guidance = Guidance(
        task="put", verdict=verdict, progress=[Quota(label="put", done=3, target=50)]
    )
    text = "\n".join(line for _, line in layout(View(world.status, guidance=guidance), 80, 21))
    text = text.replace("\0", " ")
    for part in ("lighting = dim", "FAIL; wrist: frozen", "Reset: Take the cube out", "put 3/50"):
        assert part in text


WORDS = st.sampled_from([*ACTIONS, "advance", "release", "toggle", "solo", "ENGAGE", "engage:x"])
OBJECTS = st.sampled_from(["cube", "sponge", "cup"])
EVENTS = st.one_of(
    st.tuples(
        st.just("edge"), st.sampled_from(["advance", "fail"]), st.sampled_from(["down", "up"])
    ),
    st.tuples(st.just("press"), st.sampled_from(["advance", "advance", "fail", "engage"])),
    st.tuples(st.just("wait"), st.sampled_from([40, 600, READ_MS])),
    st.tuples(st.just("suggest"), st.booleans(), OBJECTS),
    st.tuples(st.just("ask"), WORDS, st.sampled_from([0, 200, 2000])),
    st.tuples(st.just("set"), OBJECTS),
    st.tuples(st.just("restart")),
)


@settings(max_examples=150)
@given(st.booleans(), st.lists(EVENTS, min_size=20, max_size=50))
def test_episodes_get_what_was_on_show_and_requests_move_nothing(campaign, driven, events):
    world = Guided(campaign, driven=driven)
    shown = [(0, world.status)]

    def note(output):
        world.sent.append(output)
        if isinstance(output, Status):
            shown.append((world.ns, output))

    world.send = note
    world.restart()
    for name, *arguments in events:
        world.wait(1)
        before, count = world.status, len(world.sent)
        if name == "suggest":
            world.suggest(arguments[0], object=arguments[1])
        elif name == "set":
            world.ask(conditions={"object": arguments[0]})
        elif name == "ask":
            engagement = world.controller.arms.engagement
            request = Request(action=arguments[0], age_ns=arguments[1] * MS)
            world.controller.request(request, world.now())
            world.controller.settle(expire=False)
            for drive in (each for each in world.sent[count:] if isinstance(each, Drive)):
                assert drive.engagement in (None, engagement) and not drive.intervening
        else:
            getattr(world, name)(*arguments)
        if name in ("suggest", "restart"):
            assert world.status.conditions == before.conditions
    for start in world.starts:
        seen = [status for at_ns, status in shown if at_ns < start.stamp_ns or not at_ns][-1]
        assert (seen.conditions, seen.staged) == (start.conditions, bool(start.staged))
        assert seen.suggestion is None
        assert start.task_instruction == f"Put the {start.conditions['object']} away"

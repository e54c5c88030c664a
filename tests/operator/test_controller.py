import itertools
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.choices import Choice
from segment_marker.controller import Controller, Setup
from segment_marker.gestures import Edge, Moment
from segment_marker.marks import Mark
from segment_marker.messages import ArmsState, Drive, RecorderState
from segment_marker.prompts import Cue
from tests.operator.test_machine import SCRIPT

MS = 10**6


class OneScript:
    def __init__(self, script):
        self.script = lambda choice: script
        self.recall = lambda: Choice(task=script.task)


class World:
    """A controller on a clock of our own, with a recorder and arms that answer while alive."""

    def __init__(self, script=SCRIPT, book=None, **setup):
        self.ns, self.sent, self.ids = 10**12, [], itertools.count()
        self.book = book or (script and OneScript(script))
        self.setup = Setup(self.book, **setup)
        self.recorder, self.extra, self.arms = "one", [], "tracking"
        self.send = self.sent.append
        self.restart()

    def restart(self):
        def name():
            return f"n{next(self.ids):04}"

        setup = replace(self.setup, choice=self.book and self.book.recall())
        self.controller = Controller(setup, self.now, self.send, name, name)
        self.wait(0)

    def now(self):
        return Moment(5 * 10**9 if self.setup.sim_time else self.ns, self.ns, self.ns)

    def all(self, kind):
        return [each for each in self.sent if isinstance(each, kind)]

    @property
    def engagement(self):
        return self.all(Drive)[-1].engagement

    @property
    def status(self):
        return self.controller.status

    def wait(self, ms):
        for step in [100] * (ms // 100) + [ms % 100]:
            self.ns += step * MS
            if self.recorder:
                marks = self.all(Mark)
                marks = [each for each in marks if each.episode == marks[-1].episode] + self.extra
                self.controller.hear_recorder(RecorderState(instance=self.recorder, marks=marks))
            if self.arms and self.setup.driven:
                engagement = self.engagement if self.all(Drive) else None
                state = self.arms if engagement else "idle"
                self.controller.hear_arms(
                    ArmsState(stamp_ns=self.ns, state=state, engagement=engagement)
                )
            self.controller.settle()

    def edge(self, binding, change):
        self.controller.buttons.feed(Edge("pedal", binding, binding, change, self.now()))
        self.controller.settle()

    def press(self, *bindings, ms=100):
        for binding in bindings:
            self.edge(binding, "down")
            self.wait(ms)
            self.edge(binding, "up")
            self.wait(100)

    def kinds(self):
        return [mark.kind for mark in self.all(Mark)]


def test_one_pedal_runs_a_whole_episode_with_a_failure():
    world = World(driven=True)
    world.press("solo")
    assert world.status.waiting_for == ["you to engage the arms"]
    for ms in (1100, 100, 1100, 100, 100, 100, 100):
        world.press("solo", ms=ms)
    world.wait(500)
    assert (world.status.state, world.status.shown_cause) == ("awaiting_cause", None)
    for ms in (1100, 1100, 100):
        world.press("solo", ms=ms)
    assert (world.status.state, world.status.outcome) == ("ready", "recovered")
    assert world.all(Mark)[-1].cause == "drop"


def test_a_disk_stall_alerts_and_only_a_long_silence_interrupts():
    world = World()
    world.press("advance")
    world.recorder = None
    world.wait(4000)
    assert (world.status.state, world.status.alerts) == (
        "recording",
        ["The recorder is not answering"],
    )
    assert [cue.sound for cue in world.all(Cue)].count("alert") == 1
    world.wait(1000)
    assert (world.status.state, world.status.outcome) == ("waiting", "interrupted")


@pytest.mark.parametrize("trouble", ["stop", "hold", "silent", "recorder", "cut", "restart"])
def test_trouble_interrupts_the_episode(trouble):
    world = World(driven=True)
    world.press("engage", "advance")
    assert world.status.state == "recording"
    cut = Mark(episode=world.status.episode, by="recorder", seq=0, kind="cut", stamp_ns=world.ns)
    {
        "stop": lambda: world.press("stop"),
        "hold": lambda: setattr(world, "arms", "holding"),
        "silent": lambda: setattr(world, "arms", None),
        "recorder": lambda: setattr(world, "recorder", "two"),
        "cut": lambda: world.extra.append(cut),
        "restart": world.restart,
    }[trouble]()
    world.wait(1600)
    assert world.kinds() == ["start", "end"]
    assert world.status.outcome == "interrupted"
    assert (world.engagement is None) == (trouble not in ("recorder", "cut"))


def test_a_restart_goes_on_and_closes_an_open_intervention():
    world = World()
    world.press("advance")
    world.edge("intervene", "down")
    world.restart()
    world.press("advance")
    assert world.kinds() == ["start", "intervention_start", "intervention_end", "segment"]
    assert [mark.seq for mark in world.all(Mark)] == [0, 1, 2, 3]


def test_engage_never_toggles_and_stop_beats_the_guard_and_a_hold_under_way():
    world = World(driven=True)
    world.press("engage")
    first = world.engagement
    world.press("engage", *["advance"] * 4)
    assert first and world.engagement == first
    world.edge("stop", "down")
    assert world.engagement is None
    world.wait(600)
    world.press("engage")
    assert world.engagement is None
    world.edge("stop", "up")
    world.edge("advance", "down")
    world.press("stop")
    world.wait(1500)
    assert world.engagement is None
    world.press("engage")
    assert world.engagement not in (None, first)


def test_a_device_that_dies_in_an_intervention_stops_the_arms():
    world = World(driven=True)
    world.press("engage", "advance")
    world.edge("intervene", "down")
    before = len(world.all(Drive))
    world.edge("intervene", "lost")
    assert {drive.engagement for drive in world.all(Drive)[before:]} == {None}
    assert world.status.outcome == "interrupted"


def test_keeping_the_last_advance_down_does_not_engage():
    world = World(driven=True)
    world.press("engage", "advance", "advance", "advance")
    world.edge("advance", "down")
    world.arms = "holding"
    world.wait(100)
    world.arms = "tracking"
    world.wait(2000)
    assert (world.engagement, world.status.outcome) == (None, "success")


def test_a_hold_begun_before_an_episode_does_not_discard_it():
    world = World()
    world.edge("undo", "down")
    world.press("advance")
    world.wait(1500)
    assert world.kinds() == ["start"]


def test_paused_simulation_time_still_lets_the_guard_pass():
    world = World(sim_time=True)
    world.press(*["advance"] * 5)
    assert world.kinds()[-1] == "end"
    world.wait(500)
    pressed_ns = world.ns
    world.press("advance")
    mark = world.all(Mark)[-1]
    assert (mark.kind, mark.stamp_ns, mark.wall_ns) == ("start", 5 * 10**9, pressed_ns)


def test_with_no_campaign_only_the_arms_answer():
    world = World(None, driven=True)
    world.press("engage", "advance", "fail")
    world.edge("intervene", "down")
    assert world.engagement and world.all(Drive)[-1].intervening
    world.controller.close()
    assert (world.kinds(), world.engagement) == ([], None)


BUTTONS = ["advance", "fail", "undo", "intervene", "engage", "stop", "solo"]
EVENTS = st.one_of(
    st.tuples(st.just("edge"), st.sampled_from(BUTTONS), st.sampled_from(["down", "up", "lost"])),
    st.tuples(st.just("press"), st.sampled_from(["engage", "advance", "advance", "fail"])),
    st.tuples(st.just("press"), st.sampled_from(["engage", "advance"])),
    st.tuples(st.just("wait"), st.sampled_from([10, 600, 1100, 1600])),
    st.tuples(st.just("arms"), st.sampled_from(["tracking", "approaching", "holding", None])),
    st.tuples(st.just("restart")),
)


@settings(max_examples=150)
@given(st.lists(EVENTS, min_size=15, max_size=40))
def test_no_sequence_moves_unasked_or_records_stopped_arms(events):
    world, asked = World(driven=True), False
    for name, *arguments in events:
        was_engaged, marks = world.engagement, len(world.kinds())
        if name == "arms":
            world.arms = arguments[0]
        else:
            getattr(world, name)(*arguments)
        if name in ("edge", "press") and arguments[0] in ("engage", "advance", "solo"):
            asked = True
        if name == "restart" or (was_engaged and arguments == ["stop", "down"]):
            asked = False
        assert asked or world.engagement is None
        assert world.engagement or world.status.state not in ("ready", "recording", "recovering")
        assert was_engaged or "start" not in world.kinds()[marks:]
        assert world.controller.deadline_ns <= world.ns + 200 * MS
    keys = [(mark.episode, mark.seq) for mark in world.all(Mark)]
    assert len(keys) == len(set(keys))
    runs = [
        token for token, _ in itertools.groupby(d.engagement for d in world.all(Drive)) if token
    ]
    assert len(runs) == len(set(runs))


def test_a_flood_of_interjections_is_cut_off(monkeypatch):
    monkeypatch.setattr("segment_marker.controller.MAX_INTERJECTIONS", 2)
    world = World(needs_recorder=False)
    controller, at = world.controller, Moment(world.ns, world.ns, world.ns)
    assert controller.act("advance", at) is None
    refusals = [controller.interject("slower", at) for _ in range(3)]
    assert refusals == [None, None, "the episode has reached the limit of 2"]

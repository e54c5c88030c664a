"""The machine against a model written from the button table, which keeps snapshots, not marks."""

import copy
import itertools
from dataclasses import dataclass, field

from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.machine import Machine, Script, Step
from segment_marker.timeline import build_timeline

SCRIPT = Script("task", "Do it", tuple(Step(n, f"Do {n}") for n in "abc"), ("slip", "drop"))
CAUSES = ["slip", "drop", "other"]
ACTIONS = [*["advance"] * 4, "fail", "fail", "cause:slip", "abort", "undo", "undo", "discard"]
SECOND = 10**9


@dataclass
class Episode:
    segments: list
    failures: list = field(default_factory=list)
    outcome: str | None = None
    end: int | None = None
    discarded: bool = False
    withdrawn: bool = False


class Model:
    def __init__(self):
        self.episode, self.history, self.shown = None, [], None

    @property
    def state(self):
        episode = self.episode
        if episode and episode.end is None:
            return "recovering" if any(f[2] is None for f in episode.failures) else "recording"
        owed = episode and not episode.discarded and any(f[1] is None for f in episode.failures)
        return "awaiting_cause" if owed else "ready"

    def press(self, action, at):
        episode, state = self.episode, self.state
        if episode and episode.end is not None and at - episode.end < SECOND // 2:
            return
        action, _, cause = action.partition(":")
        if state == "ready":
            self.ready(action, at)
        elif state == "awaiting_cause":
            self.awaiting(action, cause)
        else:
            self.running(action, cause or None, at, state == "recovering")

    def ready(self, action, at):
        if action == "advance":
            self.episode, self.history = Episode([at]), []
        elif self.episode and action == "discard":
            self.episode.discarded = True
        elif self.episode and action == "undo":
            self.episode.withdrawn |= not self.episode.discarded
            self.episode.discarded = False
        if action in ("discard", "undo"):
            self.history = []

    def awaiting(self, action, cause):
        shown = self.shown
        if action == "fail":
            self.shown = CAUSES[(CAUSES.index(shown) + 1) % 3 if shown else 0]
        elif action == "cause" or (action == "advance" and shown):
            self.history.append(copy.deepcopy(self.episode))
            next(f for f in self.episode.failures if f[1] is None)[1] = cause or shown
            self.shown = None
        elif action in ("undo", "discard"):
            self.shown = None
            if action == "discard":
                self.episode.discarded = True
            elif self.history:
                self.episode = self.history.pop()

    def running(self, action, cause, at, recovering):
        episode = self.episode
        if action == "undo" and self.history:
            self.episode = self.history.pop()
            return
        self.history.append(copy.deepcopy(episode))
        if action in ("undo", "discard"):
            episode.discarded, episode.outcome = True, "interrupted"
        elif action == "advance" and recovering:
            episode.failures = [[a, c, r or at] for a, c, r in episode.failures]
        elif action == "advance" and len(episode.segments) < 3:
            episode.segments.append(at)
        elif action == "advance":
            episode.outcome = "recovered" if episode.failures else "success"
        elif action == "cause" and recovering:
            episode.failures[-1][1] = cause
        elif action != "abort" or not recovering:
            episode.failures.append([at, cause, None])
        if action == "abort":
            episode.outcome = "failure"
        if episode.outcome:
            episode.end, self.history = at, []


def new_machine(ids):
    machine = Machine(SCRIPT, lambda: f"e{next(ids)}")
    machine.can_start = True
    return machine


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.sampled_from([*ACTIONS, "restart"]), st.sampled_from([1, 4, 5, 30])),
        min_size=10,
        max_size=50,
    ),
    st.randoms(use_true_random=True),
)
def test_follows_the_table_through_restarts_repeats_and_reordering(presses, random):
    random.seed(len(presses))
    ids = itertools.count()
    machine, model, at = new_machine(ids), Model(), SECOND
    for action, tenths in presses:
        at += tenths * SECOND // 10
        if action == "restart":
            stored = machine.marks + machine.marks[::2]
            random.shuffle(stored)
            machine, model.shown = new_machine(ids), None
            machine.resume(stored)
        else:
            machine.press(action, at)
            model.press(action, at)
        assert (machine.state, machine.shown_cause) == (model.state, model.shown)
        assert [mark.seq for mark in machine.marks] == list(range(len(machine.marks)))
        if episode := model.episode:
            timeline = machine.timeline
            assert [each.start_ns for each in timeline.segments] == episode.segments
            assert [
                [f.at_ns, f.cause, f.recovered_ns] for f in timeline.failures
            ] == episode.failures
            assert (timeline.end_ns, timeline.ended_as) == (episode.end, episode.outcome)
            assert timeline.discarded == episode.discarded
            assert timeline.held_for_review == episode.withdrawn


@given(
    st.lists(
        st.tuples(st.sampled_from([*ACTIONS, "intervene", "release"]), st.integers(-9, 20)),
        min_size=10,
        max_size=40,
    )
)
def test_presses_out_of_order_never_turn_an_interval_inside_out(presses):
    machine, at = new_machine(itertools.count()), 1000 * SECOND
    for action, tenths in presses:
        at += tenths * SECOND // 10
        machine.end_intervention(at) if action == "release" else machine.press(action, at)
        timeline = build_timeline(machine.marks)
        spans = [
            (each.start_ns, each.end_ns) for each in timeline.segments + timeline.interventions
        ]
        spans += [(each.at_ns, each.recovered_ns) for each in timeline.failures]
        for start, end in spans:
            assert timeline.start_ns <= start <= (end or start) <= (timeline.end_ns or 2**63)

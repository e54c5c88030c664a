"""Segments that repeat or are optional, from campaign.yaml to the marks."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from segment_marker.machine import Machine
from segment_marker.marks import Mark
from teleop_recorder.config.files import load
from teleop_recorder.config.protocol import Protocol
from tests.operator.test_controller import World

HOLD_MS = 1100


def script_of(*plans):
    segments = [{"name": name, "instruction": f"Do {name}", **more} for name, more in plans]
    tasks = {"t": {"instruction": "Go", "segments": segments}}
    return Protocol(name="n", tasks=tasks).script("t", {})


def names(machine):
    return "".join(each.name for each in machine.timeline.segments)


def test_three_pedals_repeat_a_pair_move_on_and_pass_over_a_segment():
    loop = {"repeat": "any", "repeat_from": "a"}
    world = World(script_of(("a", {}), ("b", loop), ("c", {}), ("d", {"optional": True})))
    world.press("advance")
    assert world.status.buttons["advance"] == ("next segment", "")
    world.edge("advance", "down")
    assert world.status.segment == "b"
    world.edge("advance", "up")
    world.wait(100)
    assert world.status.buttons["advance"] == ("a", "on to c")
    assert world.status.next_instruction == "Do a"
    world.press("advance", "advance")
    pressed_ns = world.ns
    world.press("advance", ms=HOLD_MS)
    assert (world.all(Mark)[-1].stamp_ns, world.status.step) == (pressed_ns, (3, 4))
    world.restart()
    assert world.status.buttons["advance"] == ("d", "finish")
    world.press("advance", ms=HOLD_MS)
    assert (names(world.controller.machine), world.status.outcome) == ("ababc", "success")


def test_between_several_optional_segments_a_skip_only_moves_the_choice():
    optional = {"optional": True}
    world = World(script_of(("a", {}), ("b", optional), ("c", optional), ("d", {})))
    world.press("advance", "skip")
    assert (world.status.segment, world.status.next_instruction) == ("a", "Do c")
    world.press("undo")
    assert (world.kinds(), world.status.next_instruction) == (["start"], "Do b")
    world.press("skip", "advance", "skip")
    assert names(world.controller.machine) == "ac"
    world.press("undo", "skip", "skip")
    assert names(world.controller.machine) == "ad"


@st.composite
def plans(draw):
    """Segments, and a regular expression for the orders that they allow."""
    found, pattern, letters = [], "", iter("abcdefghijkl")
    for _ in range(draw(st.integers(1, 3))):
        group = [
            (name, {"optional": name != "a" and draw(st.booleans())})
            for name in itertools.islice(letters, draw(st.integers(1, 3)))
        ]
        repeat = draw(st.sampled_from([1, 2, 3, "any"]))
        if repeat != 1:
            group[-1][1].update(repeat=repeat, repeat_from=group[0][0])
        inner = "".join(name + "?" * more["optional"] for name, more in group)
        pattern += f"({inner})" + ("+" if repeat == "any" else f"{{{repeat}}}")
        found += group
    return found, pattern


@settings(max_examples=200)
@given(
    plans(), st.lists(st.sampled_from(["advance", "advance", "skip", "undo", "fail", "restart"]))
)
def test_every_episode_follows_its_plan_and_can_be_finished(plan, presses):
    script, clock = script_of(*plan[0]), itertools.count(10**9, 10**9)
    machine = Machine(script, lambda: "e")
    machine.can_start = True
    machine.press("advance", next(clock))
    for action in presses:
        if action == "restart":
            machine.resume([Mark.from_json(mark.to_json()) for mark in machine.marks])
        elif machine.timeline.running and (action != "undo" or machine.undone.kind != "start"):
            machine.press(action, next(clock))
    for _ in range(200):
        if machine.timeline.running:
            machine.press("skip" if machine.can_skip else "advance", next(clock))
    assert machine.timeline.outcome in ("success", "recovered")
    assert re.fullmatch(plan[1], names(machine))


def test_every_mistake_in_a_task_is_named(tmp_path):
    (path := tmp_path / "campaign.yaml").write_text("""name: n
tasks:
  one:
    instruction: Go
    target: {episodes: 5, hours: 1}
    segments:
      - {name: a, instruction: A, optional: true, repeat: 2}
      - {name: b, instruction: B, repeat: any, repeat_from: a}
      - {name: c, instruction: C, repeat_from: c}
      - {name: d, instruction: D, repeat: 1000}
  two: {instruction: Go, target: 0, segments: [{name: a, instruction: A, repeat: 0}]}
""")
    with pytest.raises(TeleopError) as caught:
        load(path, Protocol)
    assert [line.split(": ")[1] for line in str(caught.value).splitlines()] == [
        "tasks.one.target",
        "tasks.one.segments.0.optional",
        "tasks.one.segments.1.repeat_from",
        "tasks.one.segments.2.repeat_from",
        "tasks.one.segments.3.repeat",
        "tasks.two.target.episodes",
        "tasks.two.segments.0.repeat",
    ]


def test_a_placeholder_in_the_briefing_holds_up_a_recording_but_not_an_import():
    tasks = {"t": {"instruction": "Go", "reset": "Put the {object} back"}}
    protocol = Protocol(name="n", tasks=tasks, conditions={"object": ["cup"]})
    assert protocol.script("t", {}).missing == {"object": ("cup",)}
    assert protocol.script("t", {"object": "cup"}).briefing.reset == "Put the cup back"

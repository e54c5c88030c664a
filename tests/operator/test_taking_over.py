"""Engaging and intervening when a device, the node or the clock misbehaves."""

import pytest
from std_msgs.msg import Bool

from segment_marker.gestures import Edge, Moment
from segment_marker.inputs.levels import Levels
from segment_marker.marks import Mark
from segment_marker.messages import ArmsState, Drive, Request
from segment_marker.prompts import Cue
from segment_marker.timeline import build_timeline
from tests.operator.test_controller import MS, World


def say(world, levels, down):
    """A message from a button that publishes only its changes."""
    levels.note(False, world.ns)
    for edge in levels.read(Bool(data=down), world.now(), False, False):
        world.controller.buttons.feed(edge)
    world.controller.settle()


def interventions(world):
    return [(each.start_ns, each.end_ns) for each in build_timeline(world.all(Mark)).interventions]


@pytest.mark.parametrize("restarts", [False, True])
def test_only_the_device_that_took_over_gives_the_arm_back(restarts):
    world, levels = World(driven=True), Levels("vr", {"data": "intervene"})
    say(world, levels, False)
    world.press("engage", "advance")
    say(world, levels, True)
    world.wait(3000)
    if restarts:
        levels.expect_newcomer()
    say(world, levels, False)
    world.wait(100)
    assert bool(world.engagement) != restarts
    assert world.status.outcome == ("interrupted" if restarts else None)


def test_a_device_that_still_says_down_after_a_newcomer_gives_the_arm_back():
    world, levels = World(driven=True), Levels("vr", {"data": "intervene"})
    say(world, levels, False)
    world.press("engage")
    say(world, levels, True)
    levels.expect_newcomer()
    for down in (True, False):
        say(world, levels, down)
        world.wait(100)
    assert world.engagement and not world.all(Drive)[-1].intervening


@pytest.mark.parametrize("control", ["policy", "operator"])
def test_a_take_over_that_cannot_be_trusted_says_so_at_once_and_stops_a_policy(control):
    world = World(driven=True)
    world.press("engage", "advance")
    state = {"state": "tracking", "engagement": world.engagement, "control": control}
    world.controller.hear_arms(ArmsState(stamp_ns=world.ns, **state))
    say(world, Levels("vr", {"data": "intervene"}), True)
    assert any("press it again" in cue.text for cue in world.all(Cue))
    assert (world.engagement is None) == (control == "policy")


@pytest.mark.parametrize("settles_first", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_an_engage_that_waited_out_a_stall_is_refused(timed, settles_first):
    world = World(driven=True)
    pressed = world.now()
    world.ns += 30_000 * MS
    if settles_first:
        world.controller.settle(expire=False)
        world.ns += 50 * MS
    # A key or a service call has no time but that at which it is read.
    at = pressed if timed else world.now()
    world.controller.buttons.feed(Edge("pedal", "A", "engage", "pulse", at))
    world.wait(1000)
    assert {drive.engagement for drive in world.all(Drive)} == {None}
    world.press("engage")
    assert world.engagement


def test_undoing_a_mistaken_toggle_does_not_invert_the_next():
    world = World()
    world.press("advance")
    world.edge("intervene", "pulse")
    world.press("undo")
    times = []
    for _ in range(2):
        world.wait(2000)
        times.append(world.ns)
        world.edge("intervene", "pulse")
    assert interventions(world) == [tuple(times)]


def test_an_intervention_that_drives_the_arm_is_not_undone():
    world = World(driven=True)
    world.press("engage", "advance")
    world.edge("intervene", "down")
    world.press("undo")
    assert world.all(Drive)[-1].intervening and len(interventions(world)) == 1


def test_a_screen_still_works_after_the_system_clock_steps_back():
    class Stepped(World):
        step_ns = 0

        def now(self):
            return Moment(self.ns + self.step_ns, self.ns + self.step_ns, self.ns)

    world = Stepped()
    world.press("advance")
    world.step_ns = -600_000 * MS
    world.controller.request(Request(action="advance"), world.now())
    assert world.controller.interject("slower", world.now()) is None
    assert world.kinds() == ["start", "segment", "interjection"]

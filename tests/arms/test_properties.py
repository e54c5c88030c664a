"""No sequence of inputs breaks a limit."""

import math
from types import SimpleNamespace as Bag

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.arms.rigs import HOME, LIMITS, REST, WORKSPACE, Loop, joints, led_arm, pose, posed_arm

SPEEDS = {"shoulder": 1.0, "elbow": 3.0, "gripper": 2.0}
WILD = st.one_of(st.sampled_from([math.nan, math.inf, -1e308]), st.floats())


def events(topics, size):
    topic, index = st.sampled_from(topics), st.integers(0, size - 1)
    nudge = st.tuples(st.just("nudge"), topic, index, st.floats(-0.45, 0.45))
    event = st.one_of(
        nudge,
        nudge.map(lambda each: (*each[:3], each[3] / 5)),
        st.tuples(st.just("once"), topic, index, WILD),
        st.tuples(st.just("set"), topic, index, st.floats(-2.4, 2.4)),
        st.tuples(st.just("mute"), topic),
        st.tuples(st.sampled_from(["engage", "engage", "engage", "stop", "obey"])),
        st.tuples(st.sampled_from(["intervene", "clutch"])),
        st.tuples(st.just("clock"), st.integers(-(10**10), 10**10)),
    )
    wait = st.sampled_from([0, 0.1, 5, 10, 10, 33, 33, 100, 300, 1500])
    return st.lists(st.tuples(event, wait), min_size=15, max_size=50)


def play(loop, numbers, build, script):
    """Yield each command, the one before (at an engage, the measured one) and the time allowed."""
    muted, clutched, previous, previous_ns = set(), True, None, 0
    follower = next(iter(numbers))
    loop.obedient, obedient = False, True
    for (kind, *details), ms in [(("engage",), 10), *script]:
        if kind in ("nudge", "set"):
            topic, index, value = details
            numbers[topic][index] = value + numbers[topic][index] * (kind == "nudge")
        elif kind == "mute":
            muted ^= set(details)
        elif kind == "engage":
            muted.clear()
            loop.press()
        elif kind == "stop":
            loop.engagement = None
        elif kind == "clock":
            loop.stamp_ns += details[0]
        loop.intervening ^= kind == "intervene"
        clutched ^= kind == "clutch"
        obedient ^= kind == "obey"
        for repeat in range(3):
            now = {topic: list(each) for topic, each in numbers.items() if topic not in muted}
            if kind == "once" and repeat == 0 and details[0] in now:
                now[details[0]][details[1]] = details[2]
            loop.inputs = {topic: build(topic, each) for topic, each in now.items()}
            loop.inputs["clutch"] = Bag(data=clutched)
            was_engaged = loop.supervisor.engaged
            for command in loop.turn(ms):
                sent = list(command.values())
                assert all(map(math.isfinite, sent))
                assert all(map(math.isfinite, now.get(follower, []) + now.get("leader", [])))
                assert loop.report.state in ("approaching", "tracking")
                # After a second of silence, an engage meets a hold and starts afresh.
                if was_engaged and not (kind == "engage" and repeat == 0 and ms > 1000):
                    yield sent, previous, min(max(loop.stamp_ns - previous_ns, 0) / 1e9, 0.05)
                else:
                    assert (kind, repeat) == ("engage", 0)
                    yield sent, now[follower], 0
                previous, previous_ns = sent, loop.stamp_ns
                if obedient:
                    numbers[follower] = list(sent)


def check_bounds(sent, before, bounds):
    for value, old, (low, high) in zip(sent, before, bounds, strict=False):
        assert min(low, old) <= value <= max(high, old)


@settings(max_examples=150)
@given(st.sampled_from([None, "relative", "absolute"]), events(["state", "leader", "policy"], 3))
def test_joint_commands(takeover, script):
    policy = takeover and {"topic": "policy", "takeover": takeover}
    leader = {"max_speed": SPEEDS, "map": {"elbow": {"sign": -1, "scale": 2, "offset": 1}}}
    loop = Loop({}, main=led_arm(leader, policy=policy))
    numbers = {"state": [1.9, -2.1, 0.0], "leader": [1.8, 1.4, 0.5], "policy": [2.0, -1.9, 1.0]}

    def build(_, values):
        return joints(dict(zip(REST, values, strict=True)))

    for sent, before, seconds in play(loop, numbers, build, script):
        check_bounds(sent, before, LIMITS.values())
        for value, old, speed in zip(sent, before, SPEEDS.values(), strict=True):
            assert abs(value - old) <= speed * seconds + 1e-12
    assert loop.sent


@settings(max_examples=60)
@given(st.booleans(), st.sampled_from([None, "policy"]), events(["tool", "hand", "policy"], 7))
def test_pose_commands(gamepad, policy, script):
    axes = {name: {"axis": n} for n, name in enumerate(["x", "y", "z", "roll", "pitch", "yaw"])}
    device = {"gamepad": {"topic": "hand", **axes}} if gamepad else {}
    loop = Loop({}, main=posed_arm({"scale": 3, "rpy": [1, 2, 3], **device}, policy=policy))
    starts = {"tool": (0.59, 0.32, 0.1), "hand": (0, 0, 0), "policy": HOME}
    numbers = {topic: [*xyz, 0, 0, 0, 1] for topic, xyz in starts.items()}

    def build(topic, values):
        return Bag(axes=values) if gamepad and topic == "hand" else pose(values[:3], values[3:])

    for sent, before, seconds in play(loop, numbers, build, script):
        check_bounds(sent, before, WORKSPACE.values())
        assert math.dist(sent[:3], before[:3]) <= 0.25 * seconds + 1e-9
        assert np.isclose(math.hypot(*sent[3:]), 1)
        turn = Rotation.from_quat(sent[3:]) * Rotation.from_quat(before[3:]).inv()
        assert turn.magnitude() <= 1.0 * seconds + 1e-9
        at = [loop.supervisor.movers[0].follower.values[name] for name in "xyz"]
        assert math.dist(sent[:3], at) <= max(0.1, math.dist(before[:3], at))
    assert loop.sent

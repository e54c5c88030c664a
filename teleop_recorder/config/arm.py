"""One entry of a rig's `arms`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import model_validator

from segment_marker.errors import suggest
from segment_marker.settings import Keys, Problem, Settings, Text, reject, shorthand
from teleop_recorder.config.cartesian import POSE_JOINTS, Cartesian
from teleop_recorder.config.leader import Leader, Source, named_like_gripper
from teleop_recorder.config.policy import Policy
from teleop_recorder.config.streams import (
    Clock,
    Joints,
    Part,
    Parts,
    PoseSource,
    Rate,
    Stream,
    part_streams,
)

Layout = list[tuple[Part, tuple[str, ...]]]
"""Each part with the joints it may give, in the order of its numbers where they have no names."""


def layout(parts: Sequence[Part], joints: Sequence[str]) -> Layout:
    """A part with no `joints` of its own has those that no other part claims."""
    claimed = {joint for part in parts for joint in part.joints or ()}
    rest = tuple(joint for joint in joints if joint not in claimed)
    return [(part, part.joints or rest) for part in parts]


class Arm(Settings):
    joints: Joints = ()
    units: Text | None = None
    grippers: Joints | None = None
    """Joints that may snap open or be blocked. By default they are known by their names."""
    state: Parts = ()
    action: Parts = ()
    action_joints: Joints | None = None
    leader: Leader | None = None
    cartesian: Cartesian | None = None
    """The first `action` is then a pose; a `leader` beside it drives the others (a gripper)."""
    policy: Annotated[Policy, shorthand("topic")] | None = None
    pose: PoseSource | None = None
    rate: Rate | None = None
    clock: Clock = "stamp"

    @property
    def driven(self) -> bool:
        """This suite sends its commands."""
        return self.leader is not None or self.cartesian is not None

    def is_gripper(self, joint: str) -> bool:
        stated = self.leader.grippers if self.leader and self.grippers is None else self.grippers
        return named_like_gripper(joint) if stated is None else joint in stated

    @property
    def state_layout(self) -> Layout:
        return layout(self.state, self.joints)

    @property
    def action_layout(self) -> Layout:
        return self.command_layout(self.action)

    def command_layout(self, parts: Sequence[Part]) -> Layout:
        """How to read the `action`, or a policy's commands."""
        if self.cartesian and parts:
            return [(parts[0], POSE_JOINTS), *layout(parts[1:], ())]
        return layout(parts, self.action_joints or self.joints)

    @property
    def leader_layout(self) -> Layout:
        """By the leader's own names."""
        if not self.leader:
            return []
        names = dict.fromkeys(map(self.leader.name_of, self.led_joints))
        return layout(self.leader.all_parts, list(names))

    @property
    def action_names(self) -> tuple[str, ...]:
        """What is commanded: a pose target first, then `joints` in order, then any others."""
        given = [joint for _, joints in self.action_layout for joint in joints]
        order = dict.fromkeys([*(POSE_JOINTS if self.cartesian else ()), *self.joints, *given])
        return tuple(joint for joint in order if joint in given)

    @property
    def led_joints(self) -> tuple[str, ...]:
        """The joints that follow the leader."""
        pose = POSE_JOINTS if self.cartesian else ()
        return tuple(joint for joint in self.action_names if joint not in pose)

    def streams(self, name: str) -> list[Stream]:
        needed: dict[str, Any] = {"required": True, "clock": self.clock}
        steady: dict[str, Any] = {**needed, "steady": True, "matched": True}
        found = part_streams(f"{name}.state", self.state, "state", rate=self.rate, **steady)
        found += part_streams(f"{name}.action", self.action, "action", **needed)
        if self.leader:
            found += part_streams(f"{name}.leader", self.leader.all_parts, "leader", **steady)
        if cartesian := self.cartesian:
            found.append(Stream(f"{name}.controller", cartesian.topic, "input", **needed))
            if cartesian.clutch.topic != cartesian.topic:
                found.append(Stream(f"{name}.clutch", cartesian.clutch.topic, "input"))
        if self.policy:
            found += part_streams(
                f"{name}.policy", self.policy.all_parts, "policy", clock=self.clock
            )
        return found

    @model_validator(mode="after")
    def _is_consistent(self) -> Any:
        problems = list(self._recording_problems())
        if self.driven:
            problems += self._driving_problems()
        elif self.policy:
            problems.append((("policy",), "needs a `leader` or `cartesian` to take over with"))
        reject(problems)
        return self

    def _recording_problems(self) -> Iterator[Problem]:
        yield from _repeated(("joints",), self.joints)
        yield from _repeated(("action_joints",), self.action_joints or ())
        if not self.state and not self.pose:
            yield ("state",), "is required, unless the arm has only a `pose`"
        elif self.state and not self.joints:
            yield ("joints",), "is required with `state`"
        else:
            yield from _part_problems(_keyed("state", self.state), self.joints)
            yield from _unsupplied(("state",), self.state_layout, self.joints)
        known = (*self.joints, *(self.action_joints or ()))
        yield from _unknown(("grippers",), self.grippers or (), known)
        if self.grippers is not None and self.leader and self.leader.grippers is not None:
            yield ("leader", "grippers"), "is already given on the arm"
        if self.action and not known and not self.cartesian:
            yield ("action",), "needs `joints` or `action_joints` to name its numbers"
        else:
            yield from _part_problems(_keyed("action", self.action), known)
        if self.action_joints is not None and not self.action:
            yield ("action_joints",), "needs an `action`"
        elif self.action_joints == ():
            yield ("action_joints",), "must not be empty"
        elif self.action_joints:
            yield from _unsupplied(("action",), self.action_layout, self.action_joints)

    def _driving_problems(self) -> Iterator[Problem]:
        if not self.action:
            yield ("action",), "is required to drive the arm: the topic for its commands"
            return
        inputs = {each.topic for each in self.streams("") if each.role != "action"} | {self.pose}
        for index, (part, joints) in enumerate(self.action_layout):
            keys: Keys = ("action", index)
            earlier = self.action[:index]
            if part.topic.lstrip("/") in {topic.lstrip("/") for topic in inputs if topic}:
                yield keys, f"{part.topic} is also one of this arm's inputs"
            if any(part.topic == each.topic for each in earlier):
                yield keys, f"driving two parts of {part.topic} is not supported"
            if self.cartesian and index == 0:
                if part != Part(topic=part.topic):
                    yield keys, "with `cartesian`, the first action is a plain PoseStamped topic"
            elif part.field not in (None, "data"):
                text = f"driving {part.field!r} is not supported, only the `data` of a std_msgs "
                yield (*keys, "field"), text + "number or array; without `leader` it is recorded"
            elif not joints or not (part.joints or all(each.joints for each in earlier)):
                yield (*keys, "joints"), "is required, to say which joints this topic commands"
        if self.cartesian and not self.pose:
            yield ("pose",), "is required with `cartesian`: the target starts from it"
        if self.cartesian:
            for joint in self.joints:
                if joint in POSE_JOINTS:
                    yield ("joints",), f"with `cartesian`, {joint!r} names a part of the pose"
        if self.leader:
            yield from self._leader_problems(self.leader)
        elif len(self.action) > 1:
            yield ("leader",), "is required to drive the actions after the first"
        if self.policy:
            yield from self._policy_problems(self.policy)

    def _policy_problems(self, policy: Policy) -> Iterator[Problem]:
        yield from _part_problems(_keyed_source("policy", policy), self.action_names)
        yield from _unsupplied(
            ("policy",), self.command_layout(policy.all_parts), self.action_names
        )
        if (self.action[0].scale, self.action[0].offset) != (1, 0):
            yield ("policy",), "is not supported where the first action has a scale or offset"
        unnamed = self.leader and self.leader.command_type == "Float64MultiArray"
        if unnamed and not (self.cartesian or self.action_joints or policy.joints):
            yield ("policy", "joints"), "or `action_joints` must give the order of its numbers"

    def _leader_problems(self, leader: Leader) -> Iterator[Problem]:
        led = self.led_joints
        if self.cartesian and len(self.action) == 1:
            yield ("leader",), "has nothing to drive: give the gripper an `action` of its own"
            return
        if not self.state:
            yield ("state",), "is required with `leader`: commands start from it"
            return
        yield from _unknown(("action_joints",), self.action_joints or (), self.joints)
        names = [leader.name_of(joint) for joint in self.joints]
        yield from _part_problems(_keyed_source("leader", leader), names)
        yield from _unsupplied(("leader",), self.leader_layout, map(leader.name_of, led))
        per_joint = ("max_speed", "approach_speed", "max_jump", "max_error")
        for key in ("limits", "map", *per_joint):
            value = getattr(leader, key)
            if isinstance(value, dict):
                yield from _unknown(("leader", key), value, self.joints)
                missing = [joint for joint in led if joint not in value]
                if missing and key in ("limits", "max_speed"):
                    yield ("leader", key), f"is required for {', '.join(missing)} too"
            elif isinstance(value, tuple) and len(value) != len(self.joints):
                yield ("leader", key), f"has {len(value)} numbers for {len(self.joints)} joints"
        yield from _unknown(("leader", "grippers"), leader.grippers or (), self.joints)


def _keyed(key: str, parts: Sequence[Part]) -> list[tuple[Keys, Part]]:
    return [((key, index), part) for index, part in enumerate(parts)]


def _keyed_source(key: str, source: Source) -> list[tuple[Keys, Part]]:
    others = [((key, *keys), part) for keys, part in _keyed("parts", source.parts)]
    return [((key,), source.all_parts[0]), *others]


def _part_problems(parts: list[tuple[Keys, Part]], known: Sequence[str]) -> Iterator[Problem]:
    claimed: set[str] = set()
    for keys, part in parts:
        if part.field and not part.joints:
            yield (*keys, "joints"), "is required with `field`, to name its numbers"
        elif part.joints == ():
            yield (*keys, "joints"), "must not be empty"
        if part.scale == 0:
            yield (*keys, "scale"), "must not be 0"
        yield from _unknown((*keys, "joints"), part.joints or (), known)
        yield from _repeated((*keys, "joints"), part.joints or (), claimed)
        claimed.update(part.joints or ())


def _repeated(keys: Keys, joints: Iterable[str], taken: Iterable[str] = ()) -> Iterator[Problem]:
    seen = set(taken)
    for joint in joints:
        if joint in seen:
            yield keys, f"{joint!r} appears twice"
        seen.add(joint)


def _unknown(keys: Keys, joints: Iterable[str], known: Sequence[str]) -> Iterator[Problem]:
    for joint in joints:
        if joint not in known:
            yield keys, f"no joint is called {joint!r}; {suggest(joint, known)}"


def _unsupplied(keys: Keys, parts: Layout, wanted: Iterable[str]) -> Iterator[Problem]:
    supplied = {joint for _, joints in parts for joint in joints}
    if missing := [joint for joint in wanted if joint not in supplied]:
        yield keys, f"no topic supplies {', '.join(missing)}"

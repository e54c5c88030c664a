"""Joint commands that follow a leader or a policy, inside position and speed limits."""

from teleop_recorder.bags.joints import Values
from teleop_recorder.capture.arms.feeds import Feed, JumpCheck, PolicyFeed
from teleop_recorder.capture.arms.limits import Joint, joints_of
from teleop_recorder.capture.arms.mover import MAX_STEP_NS, TICK_NS, Mover
from teleop_recorder.config.arm import Arm
from teleop_recorder.config.leader import Leader

_COAST_NS = 120_000_000
"""For how long after a slow leader's sample the command may still close in on it."""
_STILL_NS = 200_000_000


class JointMover(Mover):
    def __init__(self, name: str, arm: Arm, leader: Leader) -> None:
        self.joints = joints = joints_of(arm, leader)
        self.leader = Feed(
            f"{name}.leader ({leader.topic})",
            # Its first name paces the commands, so that must not be a gripper.
            list(dict.fromkeys(j.source for j in sorted(joints, key=lambda j: j.gripper))),
            leader.timeout,
            _jump_check([(j.source, j.gain, j) for j in joints]),
        )
        self.follower = Feed(
            f"{name}.state ({arm.state[0].topic})",
            arm.led_joints,
            leader.timeout,
            _jump_check([(j.name, 1, j) for j in joints]),
        )
        policy = None
        if arm.policy:
            label = f"{name}.policy ({arm.policy.topic})"
            policy = PolicyFeed(label, arm.led_joints, arm.policy.timeout)
        super().__init__(name, [self.follower, self.leader], policy)
        self._relative = arm.policy is not None and arm.policy.takeover == "relative"
        self._command: Values = {}
        self._shift: Values = {}
        self._behind: dict[str, float] = {}
        """The last gap of each joint that has not met its target since the hand-over."""
        self._moved: dict[str, tuple[int, float]] = {}
        """When and where each joint of the follower was last seen to move."""
        self._lagging = False
        self._arrived = False

    def problem(self, now_ns: int) -> str | None:
        if (found := super().problem(now_ns)) or not self._sent:
            return found
        for joint in self.joints:
            if (error := self._error(joint)) > joint.max_error:
                return self._describe_error(joint)
            far = error > 0.99 * joint.leash
            at = [self.follower.values[joint.name]]
            if self._is_stuck(joint.name, far, at, joint.near / 10, now_ns):
                return f"{self._describe_error(joint)}, and does not move"
        return None

    def _unfit(self) -> str | None:
        for joint in self.joints:
            at = self.follower.values[joint.name]
            if abs(at - joint.clamp(at)) > joint.near:
                limits = f"[{joint.low:g}, {joint.high:g}]"
                return f"{self.name}: {joint.name} is at {at:.3g}, far outside its limits {limits}"
        return None

    def _start(self) -> None:
        self._command = dict(self.follower.values)
        self._moved.clear()
        self._arrived = False

    def _hand_over(self) -> None:
        coupled = self._relative and not self.by_policy
        self._behind = {
            joint.name: 0
            for joint in self.joints
            if not coupled or not joint.low <= self._command[joint.name] <= joint.high
        }
        self.approaching = self._why_approaching()
        self._shift = {
            joint.name: self._command[joint.name] - self._led(joint) if self._relative else 0
            for joint in self.joints
        }

    def _due(self, now_ns: int, idle_ns: int) -> bool:
        if self.policy and self.by_policy:
            return self.policy.fresh or idle_ns >= TICK_NS
        return self.leader.fresh or (
            self._lagging
            and idle_ns >= MAX_STEP_NS - TICK_NS
            and now_ns - self.leader.received_ns[self.leader.names[0]] <= _COAST_NS
        )

    def _advance(self, now_ns: int, seconds: float) -> Values:
        if self.policy and self.by_policy:
            targets = self.policy.target(now_ns)
        else:
            targets = {joint.name: self._operator_target(joint) for joint in self.joints}
        if targets is None:
            self.approaching = f"{self.name}: waiting for the policy"
            return dict(self._command)
        self._lagging = False
        for joint in self.joints:
            name, target = joint.name, joint.clamp(targets[joint.name])
            reach = seconds * (joint.approach_speed if name in self._behind else joint.max_speed)
            target, leashed = self._on_leash(joint, target, now_ns)
            gap = target - self._command[name]
            if abs(gap) <= reach:
                self._command[name] = target
                if not leashed:
                    self._behind.pop(name, None)
                continue
            self._command[name] += reach if gap > 0 else -reach
            self._lagging = True
            if name in self._behind:
                # A moving leader meets the command between two samples.
                passed = gap * self._behind[name] < 0 and not self.by_policy
                self._behind[name] = gap
                if passed:
                    del self._behind[name]
        self.approaching = self._why_approaching()
        return dict(self._command)

    def _on_leash(self, joint: Joint, target: float, now_ns: int) -> tuple[float, bool]:
        """Keep the command near a follower that stands still: freed, it would leap to it."""
        at, command = self.follower.values[joint.name], self._command[joint.name]
        since_ns, where = self._moved.setdefault(joint.name, (now_ns - _STILL_NS, at))
        if abs(at - where) > joint.near / 10:
            self._moved[joint.name] = since_ns, _ = now_ns, at
        if now_ns - since_ns < _STILL_NS:
            return target, False
        low, high = min(at - joint.leash, command), max(at + joint.leash, command)
        return min(max(target, low), high), not low <= target <= high

    def _led(self, joint: Joint) -> float:
        """Where the leader puts the joint. It is bounded, so that no sum overflows."""
        return min(max(joint.gain * self.leader.values[joint.source] + joint.offset, -1e15), 1e15)

    def _operator_target(self, joint: Joint) -> float:
        led, shift = self._led(joint), self._shift[joint.name]
        # Pushing against a limit uses the shift up, so the whole range comes back in reach.
        left = joint.clamp(led + shift) - led
        self._shift[joint.name] = shift = min(max(left, min(shift, 0)), max(shift, 0))
        return led + shift

    def _why_approaching(self) -> str | None:
        if self._behind:
            goal = "policy" if self.by_policy else "leader"
            names = ", ".join(joint.name for joint in self.joints if joint.name in self._behind)
            return f"{self.name}: moving {names} to the {goal}"
        # Only once: after that, lag in fast motion or contact is ordinary.
        if not self._arrived:
            for joint in self.joints:
                if not joint.gripper and self._error(joint) > joint.near:
                    return self._describe_error(joint)
            self._arrived = True
        return None

    def _error(self, joint: Joint) -> float:
        return abs(self._command[joint.name] - self.follower.values[joint.name])

    def _describe_error(self, joint: Joint) -> str:
        return f"{self.name}: the follower's {joint.name} is far from its command"


def _jump_check(watched: list[tuple[str, float, Joint]]) -> JumpCheck:
    def jumped(old: Values, new: Values, seconds: float) -> str | None:
        for name, gain, joint in watched:
            if name in old and name in new:
                step = abs(new[name] - old[name])
                if step * abs(gain) > joint.max_jump + joint.hand_speed * seconds:
                    return f"{name} by {step:.3g} in {seconds * 1000:.0f} ms"
        return None

    return jumped

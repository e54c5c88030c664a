"""Arms for tests, and the pure logic run on a made-up clock."""

from types import SimpleNamespace as Bag

from segment_marker.messages import Drive
from teleop_recorder.capture.arms.supervisor import Supervisor
from teleop_recorder.capture.arms.wiring import wire
from teleop_recorder.config.rig import Rig

LIMITS = {"shoulder": [-2, 2], "elbow": [-2, 2], "gripper": [0, 1]}
REST = dict.fromkeys(LIMITS, 0.0)
WORKSPACE = {"x": [0.2, 0.6], "y": [-0.3, 0.3], "z": [0.1, 0.5]}
HOME = (0.4, 0.0, 0.3)
MS = 1_000_000


def led_arm(leader=(), **keys):
    leader = {"topic": "leader", "limits": LIMITS, **dict(leader)}
    return {"joints": list(LIMITS), "state": "state", "action": "commands", "leader": leader} | keys


def posed_arm(cartesian=(), **keys):
    device = {} if "gamepad" in dict(cartesian) else {"controller": "hand"}
    cartesian = {**device, "clutch": "clutch", "workspace": WORKSPACE, **dict(cartesian)}
    return {"pose": "tool", "action": "commands", "cartesian": cartesian} | keys


def joints(values):
    return Bag(name=list(values), position=list(values.values()))


def pose(xyz, xyzw=(0, 0, 0, 1), frame="base_link"):
    position, orientation = (Bag(**dict(zip("xyzw", each, strict=False))) for each in (xyz, xyzw))
    return Bag(header=Bag(frame_id=frame), pose=Bag(position=position, orientation=orientation))


class Loop:
    """Each turn delivers `inputs` (topic: message) and the operator's level, then steps."""

    def __init__(self, inputs, **arms):
        movers, self._taps = wire(Rig.model_validate({"name": "test", "arms": arms}))
        self.now_ns = self.stamp_ns = 10**10
        self.supervisor = Supervisor(movers, self.now_ns)
        self.inputs = dict(inputs)
        self.engagement, self.intervening, self.operator_alive = None, False, True
        self.obedient = True
        self.sent = []
        self._presses = 0
        self.turn()

    @property
    def report(self):
        return self.supervisor.report()

    @property
    def command(self):
        return self.sent[-1]

    def deliver(self, topic, message, at_ns=None):
        for tap in self._taps:
            if tap.topic == topic:
                tap.deliver(message, at_ns or self.now_ns)

    def turn(self, ms=10):
        self.now_ns += round(ms * MS)
        self.stamp_ns += round(ms * MS)
        for topic, message in self.inputs.items():
            self.deliver(topic, message)
        if self.operator_alive:
            drive = Drive(engagement=self.engagement, intervening=self.intervening)
            self.supervisor.obey(drive, self.now_ns, self.now_ns)
        commands = [command for _, command in self.supervisor.step(self.now_ns, self.stamp_ns)]
        self.sent += commands
        for command in commands if self.obedient else ():
            numbers = list(command.values())
            if "qw" in command:
                self.inputs["tool"] = pose(numbers[:3], numbers[3:])
            elif "state" in self.inputs:
                self.inputs["state"] = joints(command)
        return commands

    def run(self, seconds):
        for _ in range(round(seconds * 100)):
            self.turn()
        return self.report

    def press(self):
        self._presses += 1
        self.engagement = str(self._presses)

    def engage(self):
        self.press()
        self.turn()
        return self.report

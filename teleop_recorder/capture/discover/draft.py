"""A commented rig file from what was seen on the graph. It records, and never drives."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from segment_marker.errors import TeleopError
from teleop_recorder.capture.discover.facts import Seen
from teleop_recorder.config.camera import base_topic

COMMAND_KINDS = (
    *("JointState", "JointTrajectory", "Float64MultiArray"),
    *("JointGroupCommand", "JointSingleCommand"),  # Interbotix
)
SENSOR_KINDS = (
    *("WrenchStamped", "Wrench", "Imu", "LaserScan", "PointCloud2", "Odometry", "PoseStamped"),
    *("Twist", "TwistStamped", "Float32", "Float64", "Range", "AudioData", "AudioDataStamped"),
)
_COMMAND = r"command|cmd|target|desired|goal|action"
_LEADER = r"leader|master|gello"
_VIEWS = {
    "wrist": r"wrist|hand|gripper",
    "overhead": r"overhead|top|high|ceiling",
    "egocentric": r"head|ego",
}
_FILLER = {"image", "image_raw", "image_rect_raw", "image_rect_color", "compressed", "color"}
_FILLER |= {"rect", "rgb", "zed_node", "joint_states", "data"}


def draft_rig(graph: Sequence[Seen]) -> str:
    return _Draft(graph).text()


def _flow(value: Any) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1 << 30)
    return text.strip()


class _Draft:
    def __init__(self, graph: Sequence[Seen]) -> None:
        self._graph = graph
        self._used: set[str] = set()
        self._names = {"tf", "tf_static"}
        self._simulated = any(each.topic == "/clock" and each.publishers for each in graph)

    def text(self) -> str:
        pictures = self._pictures()
        cameras, arms = list(self._cameras(pictures)), list(self._arms())
        if not cameras and not arms:
            raise TeleopError(
                "no images or joint states were heard. Start the robot's drivers, with the same "
                "ROS_DOMAIN_ID as here, or start from a preset with --rig"
            )
        rates = [each.rate for each in pictures if each.rate and not self._is_depth(each)]
        lines = [
            "# Drafted from the live graph. Names, views and pairings are guesses: check them.",
            "# It records your own teleoperation and moves nothing. Keys: docs/rigs.md.",
            "# To have this suite drive an arm, give it a `leader`: docs/teleoperation.md.",
            "name: discovered",
            f"fps: {min(max(round(min(rates, default=30)), 1), 1000)}",
            *(["source: simulation", "use_sim_time: true"] if self._simulated else []),
        ]
        sections = {"cameras": cameras, "arms": arms}
        sections |= {"sensors": list(self._sensors()), "inputs": list(self._inputs())}
        for key, body in sections.items():
            lines += ["", f"{key}:", *(f"  {line}" for line in body)] if body else []
        return "\n".join(lines) + "\n"

    def _name(self, seen: Seen, fallback: str) -> str:
        parts = [part for part in seen.topic.split("/")[1:] if part not in _FILLER]
        parts = [part for index, part in enumerate(parts) if part != "camera" or not index]
        name = stem = "_".join(parts)[-56:] or fallback
        number = 1
        while name in self._names:
            name = f"{stem}_{(number := number + 1)}"
        self._names.add(name)
        self._used.add(seen.topic)
        return name

    def _clock(self, *streams: Seen) -> Iterator[str]:
        if not self._simulated and (
            why := next(filter(None, (s.wrong_clock for s in streams)), "")
        ):
            yield f"  clock: receive  # its stamps {why}; better to synchronise the clocks"

    def _pictures(self) -> list[Seen]:
        """One topic for each picture: the compressed one where there are both."""
        best: dict[str, Seen] = {}
        for each in sorted(self._graph, key=lambda each: each.topic):
            if each.heard and each.kind in ("Image", "CompressedImage"):
                usable = not re.search(r"zstd|theora|ffmpeg", each.topic.rpartition("/")[2])
                # JPEG would ruin 16-bit depth.
                raw = best.get(base_topic(each.topic))
                if usable and not (raw and self._is_depth(raw)):
                    best[base_topic(each.topic)] = each
        return list(best.values())

    @staticmethod
    def _is_depth(seen: Seen) -> bool:
        return seen.named("depth") or seen.encoding.startswith(("16UC1", "32FC1"))

    def _cameras(self, pictures: list[Seen]) -> Iterator[str]:
        colour = [each for each in pictures if not self._is_depth(each)]
        depths = [each for each in pictures if self._is_depth(each)]
        depths.sort(key=lambda each: not each.named("aligned|registered"))
        names: dict[str, tuple[str, Seen]] = {}
        for seen in colour:
            name = self._name(seen, "camera")
            names[seen.topic] = name, seen
            view = next((view for view, words in _VIEWS.items() if seen.named(words)), "external")
            yield f"{name}:" + (f"  # {seen.rate:.0f} Hz" if seen.rate else "")
            yield from (f"  topic: {seen.topic}", f"  view: {view}")
            mate = names.get(seen.topic.replace("right", "left").replace("infra2", "infra1"))
            # Two wrists are left and right too, but one node publishes a stereo pair.
            if (
                mate
                and mate[0] != name
                and view != "wrist"
                and mate[1].publishers == seen.publishers
            ):
                yield f"  stereo_with: {mate[0]}"
            for depth in depths:
                nearest = max(colour, key=depth.kinship)
                if nearest is seen and (depth.kinship(seen) or len(colour) == 1):
                    yield f"  depth: {depth.topic}"
                    break
            yield from self._clock(seen)

    def _arms(self) -> Iterator[str]:
        readable = [
            each for each in self._graph if all(j.strip() and j.isprintable() for j in each.joints)
        ]
        states = [each for each in readable if each.kind == "JointState" and each.joints]
        leaders = [each for each in states if each.named(_LEADER)]
        states = [each for each in states if not each.named(f"{_LEADER}|{_COMMAND}")]
        states = [each for each in states if not _merges_others(each, states)]
        arms = [each for each in states if not each.named("gripper")] or states
        commands = [
            each
            for each in readable
            if each.kind in COMMAND_KINDS
            and (each.kind == "JointTrajectory" or each.named(_COMMAND))
            and not each.named(_LEADER)
        ]
        for arm in arms:
            grippers = [e for e in states if e not in arms and max(arms, key=e.kinship) is arm]
            grippers = [each for each in grippers if not set(each.joints) & set(arm.joints)]
            joints = list(dict.fromkeys(j for each in (arm, *grippers) for j in each.joints))
            yield f"{self._name(arm, 'main')}:"
            yield f"  joints: {_flow(joints)}"
            parts = [{"topic": each.topic, "joints": list(each.joints)} for each in grippers]
            yield f"  state: {_flow([arm.topic, *parts]) if parts else arm.topic}"
            self._used.update(each.topic for each in grippers)
            yield from self._clock(arm, *grippers)
            own = [each for each in commands if _owner(each, arms) is arm]
            fitting = [each for each in leaders if set(each.joints) <= set(joints)]
            if not own and len(arms) == len(fitting) == 1:
                yield "  # No command topic was found, so this takes the leader as the command."
                own = fitting
            yield from self._action(own, joints)

    def _action(self, commands: list[Seen], joints: list[str]) -> Iterator[str]:
        parts: list[dict[str, Any]] = []
        taken: set[str] = set()
        for each in sorted(commands, key=lambda each: not each.heard):
            # An Interbotix group's name is no joint's; its motors come first in the state.
            given = joints[: each.length] if each.kind == "JointGroupCommand" else list(each.joints)
            if not each.installed:
                why = f"{each.type} is not installed here; source its workspace"
            elif not each.heard:
                why = "it was silent; start teleoperating, then use it"
            elif not given or (each.kind == "Float64MultiArray" and len(given) != each.length):
                why = "the order of its numbers is unknown; give it as action_joints"
            elif taken & set(given) or not set(given) <= set(joints):
                why = "its joints are not those that remain"
            else:
                field = {"field": "cmd"} if each.kind.endswith("Command") else {}
                parts.append({"topic": each.topic, **field, "joints": given})
                taken.update(given)
                self._used.add(each.topic)
                continue
            yield f"  # action: {each.topic}  # not used: {why}"
        if parts:
            yield from ("  action:", *(f"    - {_flow(part)}" for part in parts))

    def _sensors(self) -> Iterator[str]:
        """What is left, unused commands too: recorded, but never waited for."""
        for each in self._graph:
            wanted = each.kind in (*SENSOR_KINDS, *COMMAND_KINDS) and each.publishers
            if wanted and each.topic not in self._used:
                off = "# " if each.kind == "PointCloud2" or not each.installed else ""
                entry = {"topic": each.topic}
                if each.wrong_clock and not self._simulated:
                    entry["clock"] = "receive"
                yield f"{off}{self._name(each, 'sensor')}: {_flow(entry)}  # {each.kind}"

    def _inputs(self) -> Iterator[str]:
        for each in self._graph:
            if each.kind == "Joy" and each.publishers:
                yield "# Off until you choose buttons that do nothing else (docs/inputs.md)."
                bindings = "{0: advance, 1: fail, 2: undo}"
                yield f"# - {{type: joy, topic: {each.topic}, bindings: {bindings}}}"


def _merges_others(seen: Seen, states: list[Seen]) -> bool:
    """joint_state_publisher repeats, more slowly, what the topics below it say."""
    folder = seen.topic.rpartition("/")[0] + "/"
    below = [e for e in states if e.topic.startswith(folder) and "/" in e.topic[len(folder) :]]
    return set(seen.joints) <= {joint for each in below for joint in each.joints}


def _owner(command: Seen, arms: list[Seen]) -> Seen:
    return max(arms, key=lambda a: (command.kinship(a), len({*command.joints} & {*a.joints})))

"""The one list of nodes behind the launch files and the `teleop` commands."""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from segment_marker.choices import Choice
from segment_marker.errors import TeleopError, suggest
from segment_marker.machine import OTHER_CAUSE
from segment_marker.script import Script
from segment_marker.settings import is_ros_name
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.capture.bringup.cameras import camera_nodes
from teleop_recorder.capture.bringup.console import console_node
from teleop_recorder.capture.bringup.spec import NodeSpec
from teleop_recorder.capture.memory import new_memory
from teleop_recorder.capture.seams import frames_library
from teleop_recorder.config.rig import Rig, load_rig

T = TypeVar("T")
Address = tuple[str, int | None]
"""A host, and a port or None for the usual one."""


@dataclass(frozen=True)
class Session:
    """Everything that a recording needs, checked before any process starts."""

    rig: Rig
    rig_path: Path
    campaign: Campaign
    script: Script
    operator: str
    screen: bool = True

    @classmethod
    def load(
        cls,
        campaign: Campaign | Path | str,
        rig: Path | str,
        task: str,
        operator: str | None,
        conditions: Sequence[str] = (),
        screen: bool = True,
    ) -> "Session":
        """`conditions` are `key=value`. With no `operator`, it can mark but not record."""
        problems: list[str] = []

        def attempt(step: Callable[[], T]) -> T | None:
            try:
                return step()
            except TeleopError as error:
                problems.append(str(error))
                return None

        rig_path = Path(rig).expanduser().absolute()
        loaded = attempt(lambda: load_rig(rig_path))
        folder = attempt(lambda: campaign if isinstance(campaign, Campaign) else Campaign(campaign))
        protocol = folder and attempt(lambda: folder.protocol)
        script = protocol and attempt(
            lambda: protocol.draft(task, protocol.read_conditions(conditions))
        )
        allowed = ""
        if folder and operator is not None:
            allowed = attempt(lambda: consent.require(folder, operator)) or ""
            for path in (folder.root, folder.episodes_folder):
                if os.path.lexists(path) and not (path.is_dir() and os.access(path, os.W_OK)):
                    problems.append(f"{path} is not a writable folder")
        if loaded:
            problems += _pose_problems(loaded, rig_path)
        if loaded and protocol:
            problems += _cause_problems(loaded, rig_path, protocol.failure_causes)
        if problems or not (loaded and folder and script):
            raise TeleopError("\n".join(problems))
        return cls(loaded, rig_path, folder, script, allowed, screen)

    @cached_property
    def _memory(self) -> Path:
        script, operator = self.script, self.operator or None
        choice = Choice(task=script.task, operator=operator, conditions=dict(script.conditions))
        return new_memory(self.campaign, choice)

    @property
    def parameters(self) -> dict[str, Any]:
        pairs = [f"{key}={value}" for key, value in self.script.conditions.items()]
        return {
            "rig": str(self.rig_path),
            "campaign": str(self.campaign.root.absolute()),
            "task": self.script.task,
            "conditions": json.dumps(pairs, ensure_ascii=False),
            "operator": self.operator,
            "memory": str(self._memory),
        }


def _pose_problems(rig: Rig, rig_path: Path) -> list[str]:
    if frames_library():
        return []
    return [
        f"{rig_path}: {name}: the pose tf:{frame} needs tf2_ros, which is not installed; "
        "source a full ROS 2, or give a PoseStamped topic"
        for name, frame in rig.tf_poses().items()
    ]


def _cause_problems(rig: Rig, rig_path: Path, causes: Sequence[str]) -> list[str]:
    known = [*causes, OTHER_CAUSE]
    return [
        f"{rig_path}: inputs.{number}: {cause!r} is not one of the campaign's failure_causes; "
        f"{suggest(cause, known)}"
        for number, device in enumerate(rig.inputs)
        for cause in sorted(device.causes)
        if cause.casefold() not in map(str.casefold, known)
    ]


def _ours(name: str, **parameters: Any) -> NodeSpec:
    module = f"teleop_recorder.capture.{name}"
    return NodeSpec(name, module=module, parameters=parameters, respawn=True)


def cameras_nodes(rig: Rig, rig_path: Path) -> list[NodeSpec]:
    """The drivers, and the node that broadcasts extrinsics and looks up poses."""
    nodes = list(camera_nodes(rig, rig_path))
    placed = any(camera.extrinsics for camera in rig.cameras.values())
    if frames_library() and (placed or rig.tf_poses()):
        nodes.append(_ours("frames", rig=str(rig_path)))
    return nodes


def arms_nodes(rig: Rig, rig_path: Path, token: str) -> list[NodeSpec]:
    return [_ours("arms", rig=str(rig_path), session=token)] if rig.driven else []


def teleop_nodes(rig: Rig, rig_path: Path) -> list[NodeSpec]:
    """Driving with no recording. The operator node is there for `engage` and `stop`."""
    if not rig.driven:
        raise TeleopError(f"{rig_path}: no arm has a leader, so there is nothing to drive")
    token = secrets.token_hex(4)
    return [*arms_nodes(rig, rig_path, token), _ours("operator", rig=str(rig_path), session=token)]


def operator_nodes(session: Session, token: str = "", recorder: bool = True) -> list[NodeSpec]:
    options = {"session": token, "screen": session.screen, "needs_recorder": recorder}
    # A recorder of ours always has a steward beside it.
    options["steward"] = recorder
    return [_ours("operator", **session.parameters, **options)]


def record_nodes(
    session: Session, buttons: bool = True, console: Address | None = None
) -> list[NodeSpec]:
    """Without `buttons`, the operator node is left to operator.launch.py."""
    rig, token = session.rig, secrets.token_hex(4)
    nodes = [
        _ours("recorder", **session.parameters, session=token),
        *(operator_nodes(session, token) if buttons else []),
        *arms_nodes(rig, session.rig_path, token),
        *cameras_nodes(rig, session.rig_path),
        _ours("steward", **session.parameters, session=token),
        *([console_node(session, token, *console)] if console else []),
    ]
    return placed(nodes, use_sim_time=rig.use_sim_time)


def placed(
    nodes: Iterable[NodeSpec], namespace: str = "", use_sim_time: bool = False
) -> list[NodeSpec]:
    """The nodes in a namespace, or on simulation time. An absolute namespace stays."""
    if namespace.strip("/") and not is_ros_name(namespace.rstrip("/")):
        raise TeleopError(f"{namespace!r} is not a ROS namespace: use letters, digits, '_' and '/'")
    moved = []
    for node in nodes:
        if namespace and not node.namespace.startswith("/"):
            node = replace(node, namespace=f"{namespace.strip('/')}/{node.namespace}".strip("/"))
        if use_sim_time and not node.command:
            node = replace(node, parameters={**node.parameters, "use_sim_time": True})
        moved.append(node)
    return moved

"""Which episodes were recorded in the same way, as far as a trial is concerned."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from teleop_recorder.campaign.describe import stored_rig
from teleop_recorder.config.rig import Rig

_EVERY = "__all__"
_LEADER = {"topic", "field", "joints", "parts", "command_type", "map"}
_CAMERA = {"topic", "depth", "info_topic", "calibration", "extrinsics", "frame", "pose"}
_ARM = ("joints", "state", "action", "action_joints", "pose", "clock")
_DECIDE_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("name", "fps", "base_frame"), True),
    "cameras": {_EVERY: _CAMERA | {"clock", "required", "compress"}},
    "arms": {_EVERY: {**dict.fromkeys(_ARM, True), "leader": _LEADER, "cartesian": {"topic"}}},
    "sensors": {_EVERY: {"topic", "clock", "required"}},
}


def language(protocol: Mapping[str, Any], task: str) -> list[str]:
    """A task's instructions as campaign.yaml has them, the whole task's first."""
    plan = protocol.get("tasks", {}).get(task, {})
    return [each["instruction"] for each in (plan, *plan.get("segments", ())) if each]


def setup_of(rig: Rig, protocol: Mapping[str, Any], task: str, required: Sequence[str]) -> str:
    """A pass holds while this stays the same: a new quota, speed limit or pedal leaves it alone."""
    fields = rig.model_dump(mode="json", include=_DECIDE_FIELDS, exclude_defaults=True)
    # The first camera sets the rows' times, so their order counts.
    order = [*rig.cameras, *rig.arms]
    return _digest(fields, order, task, language(protocol, task), sorted(set(required)))


def files_of(rig: Rig, protocol: Mapping[str, Any], task: str) -> str:
    """Failures are counted while this stays the same, as nearly any edit could be the fix."""
    whole = stored_rig(rig.model_copy(update={"use_sim_time": False, "inputs": ()}))
    setup = setup_of(rig, protocol, task, protocol.get("require", ()))
    return _digest(whole, setup, protocol.get("conditions", {}))


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]

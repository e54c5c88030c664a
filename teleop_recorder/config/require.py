"""campaign.yaml's `require`: fields without which the trial episode does not pass."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from segment_marker.errors import suggest
from segment_marker.settings import Text

WHOLE = ("state", "action", "velocity")
NAMED = ("images", "depth", "calibration", "extrinsics", "pose", "sensor")
"""These may be followed by a dot and the rig's name for a camera, an arm or a sensor."""


def _field(text: str) -> str:
    given, dot, name = text.partition(".")
    if (kind := given.strip().lower()) not in (*WHOLE, *NAMED):
        hint = f"{suggest(given, (*WHOLE, *NAMED))} (a sensor is written sensor.NAME)"
        raise ValueError(f"{given[:80]!r} is not a field; {hint}")
    if dot and kind in WHOLE:
        raise ValueError(f"{kind} covers all arms, so takes no name")
    if dot and not name.strip():
        raise ValueError(f"{text!r} lacks a name after the dot")
    return kind + dot + name.strip()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Required = Annotated[tuple[Annotated[Text, AfterValidator(_field)], ...], BeforeValidator(_listed)]

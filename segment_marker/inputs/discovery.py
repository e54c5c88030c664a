"""Find pedals among Linux's input devices. sysfs needs no permission to read."""

import re
import struct
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from segment_marker.errors import TeleopError
from segment_marker.inputs.settings import Input

SYSFS = Path("/sys/class/input")
DEVICES = Path("/dev/input")
RULES_FILE = "70-teleop-pedal.rules"
PEDAL_IDS = ("0c45:7403", "0c45:7404", "3553:b001")
_PEDAL_NAME = re.compile(r"foot[ _-]?(switch|control)|pedal", re.IGNORECASE)


@dataclass(frozen=True)
class EventNode:
    path: Path
    name: str
    usb_id: str
    keys: int
    """A bit for each key code that it can send."""


def event_nodes() -> list[EventNode]:
    found = []
    for folder in sorted(SYSFS.glob("event*")):
        try:
            name, vendor, product, words = (
                (folder / "device" / part).read_text(errors="replace").strip()
                for part in ("name", "id/vendor", "id/product", "capabilities/key")
            )
        except OSError:
            continue  # Unplugged meanwhile.
        bits = 8 * struct.calcsize("l")
        keys = sum(int(word, 16) << bits * n for n, word in enumerate(reversed(words.split())))
        found.append(EventNode(DEVICES / folder.name, name, f"{vendor}:{product}", keys))
    return found


def find_pedal(settings: Input, codes: Collection[int]) -> list[Path]:
    """Every node of the pedal that can send one of `codes`, since only a press shows which fires.

    With no name, id or path, only a device that is known to be a pedal is taken.
    """
    if settings.path:
        return [Path(settings.path)]
    name, usb_id = settings.name, settings.usb_id

    def wanted(node: EventNode) -> bool:
        if not name and not usb_id:
            return node.usb_id in PEDAL_IDS or bool(_PEDAL_NAME.search(node.name))
        return (name or "").casefold() in node.name.casefold() and usb_id in (None, node.usb_id)

    nodes = [node for node in event_nodes() if wanted(node)]
    able = [node for node in nodes if any(node.keys >> code & 1 for code in codes)]
    if not nodes:
        what = f"pedal {name or usb_id}" if name or usb_id else "pedal"
        raise TeleopError(f"No {what} is plugged in; `teleop bind --list` shows the devices")
    if not able:
        raise TeleopError(f"{nodes[0].name} has none of the bound keys; run `teleop bind`")
    if len(ids := {node.usb_id: node.name for node in able}) > 1:
        names = ", ".join(f"{name} ({each})" for each, name in ids.items())
        raise TeleopError(f"Several devices could be the pedal; give the usb_id of one: {names}")
    return [node.path for node in able]

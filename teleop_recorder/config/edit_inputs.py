"""Change a rig file's `inputs`, and leave every other line as it is."""

import io
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from segment_marker.errors import TeleopError
from segment_marker.inputs.settings import Input
from teleop_recorder.config.files import parse, read
from teleop_recorder.config.rig import Rig, load_rig


def _device(settings: Input) -> tuple[object, ...]:
    return settings.topics or (settings.type, settings.name, settings.usb_id, settings.path)


def save_input(path: Path, entry: dict[str, Any]) -> None:
    """Add `entry`, or merge it into the input for the same device.

    An action that `entry` binds moves to its new button; other bindings stay.
    """
    before, new = load_rig(path), Input.model_validate(entry)
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        original = read(path).decode()
        document = yaml.load(original.lstrip("\ufeff").replace("\r\n", "\n"))
    except (YAMLError, UnicodeDecodeError):
        raise TeleopError(
            f"{path} can be edited only as UTF-8 with no tabs; add this to its inputs: {entry}"
        ) from None
    if not document.get("inputs"):
        document["inputs"] = []
    for old, node in zip(before.inputs, document["inputs"], strict=True):
        guessed = _device(old) == ("pedal", None, None, None) and new.type == "pedal"
        if guessed or _device(old) == _device(new):
            _merge(node, old, entry, new)
            break
    else:
        document["inputs"].append(entry)
    text = io.StringIO()
    yaml.dump(document, text)
    edited = _splice(original, text.getvalue(), yaml)
    if parse(edited.encode(), path, Rig).model_copy(update={"inputs": before.inputs}) != before:
        raise TeleopError(f"{path} cannot be edited safely; add this to its inputs: {entry}")

    target = path.resolve()
    with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as file:
        file.write(edited.encode())
        file.flush()
        os.fsync(file.fileno())
    shutil.copymode(target, file.name)
    Path(file.name).replace(target)


def _merge(node: Any, old: Input, entry: dict[str, Any], new: Input) -> None:
    bindings = node.get("bindings") or {}
    for key, (button, action) in zip(list(bindings), old.buttons.items(), strict=False):
        if button in new.buttons or action in new.buttons.values():
            del bindings[key]
    if not old.bindings and not old.action:
        # Naming any binding switches the defaults off, so those that remain are written out.
        taken = {*new.buttons, *new.buttons.values()}
        bindings = {b: a for b, a in old.buttons.items() if not taken & {b, a}}
    bindings.update(entry.get("bindings", {}))
    node.update(entry)
    if new.action:
        node.pop("bindings", None)
    else:
        node.pop("action", None)
        node["bindings"] = bindings


def _splice(original: str, dumped: str, yaml: YAML) -> str:
    """ruamel.yaml respaces what it writes, so only the `inputs` lines are taken from it."""

    def parts(text: str) -> tuple[list[str], list[str], list[str]] | None:
        document, lines = yaml.load(text), text.split("\n")
        if document.fa.flow_style():
            return None
        starts = [document.lc.key(key)[0] for key in document]
        start = document.lc.key("inputs")[0] if "inputs" in document else len(lines)
        end = min((line for line in starts if line > start), default=len(lines))
        return lines[:start], lines[start:end], lines[end:]

    mark = "\ufeff" if original.startswith("\ufeff") else ""
    old = parts(original.lstrip("\ufeff").replace("\r\n", "\n").rstrip("\n"))
    new = parts(dumped.rstrip("\n"))
    text = "\n".join([*old[0], *new[1], *old[2], ""]) if old and new else dumped
    return mark + (text.replace("\n", "\r\n") if "\r\n" in original else text)

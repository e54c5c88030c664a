"""A message type's full definition, from its installed .msg or .idl files."""

import os
import re
import sys
from functools import cache
from pathlib import Path

_RULE = "=" * 80
_FIELD_TYPE = re.compile(r"^[ \t]*(?:(\w+)/(?:msg/)?)?([A-Z]\w*)(?:\[[^\]]*\])?[ \t]+\w", re.M)
_INCLUDE = re.compile(r'#include\s+["<](.+)\.idl[">]')


@cache
def definition_of(type_name: str) -> tuple[str, str]:
    """The MCAP schema encoding and text, with every type that it uses; empty if not installed."""
    if texts := _collect(type_name, ".msg"):
        (_, own), *used = texts.items()
        parts = [f"\n{_RULE}\nMSG: {name.replace('/msg/', '/')}\n{text}" for name, text in used]
        return "ros2msg", own + "".join(parts)
    if texts := _collect(type_name, ".idl"):
        return "ros2idl", "\n".join(f"{_RULE}\nIDL: {name}\n{text}" for name, text in texts.items())
    return "", ""


def _collect(type_name: str, suffix: str) -> dict[str, str]:
    # The ROS wheels install into the interpreter's prefix and set no AMENT_PREFIX_PATH.
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
    texts: dict[str, str] = {}
    wanted = [type_name]
    for name in wanted:
        if name in texts:
            continue
        paths = (Path(prefix, "share", name + suffix) for prefix in prefixes)
        if not (path := next((each for each in paths if each.is_file()), None)):
            return {}
        text = texts[name] = path.read_text(encoding="utf-8")
        if suffix == ".idl":
            wanted += _INCLUDE.findall(text)
        else:
            home = name.partition("/")[0]
            wanted += [
                f"{package or home}/msg/{used}" for package, used in _FIELD_TYPE.findall(text)
            ]
    return texts

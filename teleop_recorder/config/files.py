"""Read a YAML file into validated settings, reporting every problem by file, line and key."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ValidationError

from segment_marker.errors import TeleopError, printable
from segment_marker.settings import Blank, Keys, Problem
from teleop_recorder.config.yaml_text import MAX_DEPTH, Loader, PastLimit, check_limits

MAX_BYTES = 256 << 10
MAX_VALUES = 50_000
_MOST_SHOWN = 20
_AFTER_COMMA = "has no value; inside { } quote text that holds a comma, and write 0,5 as 0.5"

S = TypeVar("S", bound=BaseModel)


class _Unquoted(str):
    """Scalars stay as typed, so `no` and `007` can be names; the schema gives them their type."""


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(k): _typed(each) for k, each in value.items() if not isinstance(each, Blank)}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if isinstance(value, _Unquoted):
        tag = yaml.SafeLoader("").resolve(yaml.ScalarNode, value, (True, False))
        if tag.endswith(("bool", "int", "float")):
            return yaml.safe_load(str(value))
    return str(value) if isinstance(value, str) else value


FreeForm = Annotated[dict[str, Any], BeforeValidator(_typed)]
"""A mapping with no schema, such as a driver's parameters: values take their YAML types."""


class _Document:
    """Plain values from a YAML tree, with the line of each key."""

    def __init__(self, content: bytes) -> None:
        self._text = content.splitlines()
        self.lines: dict[Keys, int] = {}
        self.problems: list[Problem] = []

    def plain(self, node: yaml.Node, keys: Keys = ()) -> Any:
        if len(keys) > MAX_DEPTH:
            raise PastLimit(f"its aliases are nested past the limit of {MAX_DEPTH} levels")
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(each, (*keys, index)) for index, each in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        if getattr(node, "style", None):
            return node.value
        if " " in node.value and self._ends_at_a_number_sign(node):
            self.problems.append((keys, "YAML cuts it at '#': quote it, or put a space after '#'"))
        return Blank(node.value) if node.tag.endswith(":null") else _Unquoted(node.value)

    def _ends_at_a_number_sign(self, node: yaml.Node) -> bool:
        """As `Put it in bin #2` does."""
        line = b"".join(self._text[node.end_mark.line : node.end_mark.line + 1])
        return bool(re.match(rb" #\d", line.partition(node.value.encode())[2]))

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.problems.append((keys, "a key must be plain; quote text that holds '{'"))
            elif key.tag.endswith(":merge"):
                for each in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if isinstance(each, yaml.MappingNode):
                        merged = self._mapping(each, keys) | merged
                    else:
                        self.problems.append((keys, "<< takes a mapping, or a list of them"))
            else:
                name = unicodedata.normalize("NFC", key.value)
                self.lines[(*keys, name)] = key.start_mark.line + 1
                if name in own:
                    self.problems.append(((*keys, name), "appears twice"))
                # `{share: 0,1}` is valid YAML, for a share of 0 and a key `1`.
                if own and node.flow_style and not value.value and value.tag.endswith(":null"):
                    self.problems.append(((*keys, name), _AFTER_COMMA))
                else:
                    own[name] = self.plain(value, (*keys, name))
        return merged | own

    def describe(self, path: Path, problem: Problem) -> str:
        keys, text = problem
        keys = tuple(key for key in keys if key != "[key]")
        nearest = next(keys[:n] for n in range(len(keys), -1, -1) if keys[:n] in self.lines)
        where = f" {'.'.join(str(key)[:80] for key in keys)}:" if keys else ""
        return f"{path}:{self.lines[nearest]}:{printable(where)} {text}"


def load(path: Path, model: type[S]) -> S:
    return parse(read(path), path, model)


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TeleopError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise TeleopError(f"{path}: larger than the limit of {MAX_BYTES >> 10} KiB")
    return content


def parse(content: bytes, path: Path, model: type[S]) -> S:
    """`path` is named in errors, and the paths in `content` are relative to it."""
    document = _Document(content)
    try:
        check_limits(content, MAX_VALUES)
        if (root := yaml.compose(content, Loader)) is None:
            raise TeleopError(f"{path}: the file is empty")
        values = document.plain(root)
    except PastLimit as error:
        raise TeleopError(f"{path}: {error}") from None
    except RecursionError:
        raise TeleopError(f"{path}: its merges are nested past the limit") from None
    except yaml.MarkedYAMLError as error:
        raise TeleopError(f"{path}:{_syntax_problem(error, content)}") from None
    except yaml.YAMLError as error:
        raise TeleopError(f"{path}: not UTF-8 text: {str(error).splitlines()[0]}") from None

    problems = document.problems
    try:
        settings = model.model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems += [(each["loc"], each["msg"]) for each in error.errors()]
    if problems:
        lines = [document.describe(path, each) for each in problems[:_MOST_SHOWN]]
        more = len(problems) - _MOST_SHOWN
        raise TeleopError("\n".join([*lines, f"{path}: and {more} more"] if more > 0 else lines))
    return settings


def _syntax_problem(error: yaml.MarkedYAMLError, content: bytes) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = ", ".join(filter(None, (error.context, error.problem)))
    hint = "quote text that holds ':', '{' or '#', and indent with spaces"
    for number, text in enumerate(content.splitlines(), 1):
        if "\N{NO-BREAK SPACE}".encode() in text:
            hint += f"; line {number} has a no-break space, which YAML does not take for a space"
            break
        if number == line and text.lstrip(b" ").startswith(b"\t"):
            hint = "it is indented with a tab: use spaces"
            break
    return f"{line}: not valid YAML: {problem}; {hint}"

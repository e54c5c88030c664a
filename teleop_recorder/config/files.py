"""Read a YAML file into validated settings, reporting every problem by file, line and key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError, ValidationInfo

from segment_marker.errors import TeleopError
from segment_marker.settings import Problem

MAX_BYTES = 256 << 10
MAX_DEPTH = 32
MAX_VALUES = 50_000

S = TypeVar("S", bound=BaseModel)
Keys = tuple[str | int, ...]


class _Unquoted(str):
    """Scalars stay as typed, so `no` and `007` can be names; the schema gives them their type."""


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if isinstance(value, _Unquoted):
        tag = yaml.SafeLoader("").resolve(yaml.ScalarNode, value, (True, False))
        return yaml.safe_load(str(value)) if tag.endswith(("bool", "int", "float")) else str(value)
    return value


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


FreeForm = Annotated[dict[str, Any], BeforeValidator(_typed)]
"""A mapping with no schema, such as a driver's parameters: values take their YAML types."""

FilePath = Annotated[Path, AfterValidator(_beside_file)]
"""Relative to the file that names it."""


class _Document:
    """Plain values from a YAML tree, with the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[Keys, int] = {}
        self.problems: list[Problem] = []
        self._values = 0

    def plain(self, node: yaml.Node, keys: Keys = ()) -> Any:
        self._values += 1
        if len(keys) > MAX_DEPTH or self._values > MAX_VALUES:
            raise RecursionError
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(each, (*keys, index)) for index, each in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        return node.value if getattr(node, "style", None) else _Unquoted(node.value)

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, Any]:
        own = [key for key, _ in node.value]
        yaml.SafeLoader("").flatten_mapping(node)
        values, seen = {}, set()
        for key, value in node.value:
            name = str(key.value)
            self.lines[(*keys, name)] = key.start_mark.line + 1
            if key in own:
                if name in seen:
                    self.problems.append(((*keys, name), "appears twice"))
                seen.add(name)
            # A key with nothing after it takes its default.
            if not value.tag.endswith(":null"):
                values[name] = self.plain(value, (*keys, name))
        return values

    def describe(self, path: Path, problem: Problem) -> str:
        keys, text = problem
        keys = tuple(key for key in keys if key != "[key]")
        nearest = next(keys[:n] for n in range(len(keys), -1, -1) if keys[:n] in self.lines)
        where = f" {'.'.join(map(str, keys))}:" if keys else ""
        return f"{path}:{self.lines[nearest]}:{where} {text}"


def load(path: Path, model: type[S]) -> S:
    document = _Document()
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise TeleopError(f"{path}: larger than the limit of {MAX_BYTES >> 10} KiB")
        root = yaml.compose(content, yaml.SafeLoader)
        if root is None:
            raise TeleopError(f"{path}: the file is empty")
        values = document.plain(root)
    except OSError as error:
        raise TeleopError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise TeleopError(
            f"{path}: past the limit of {MAX_DEPTH} levels or {MAX_VALUES} values"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; quote text that holds ':', '{' or '#', and indent with spaces"
        if (at := content.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            pasted = len(content[: at + 1].splitlines())
            hint += f"; line {pasted} has a no-break space, which YAML does not take for a space"
        raise TeleopError(f"{path}:{line}: not valid YAML: {error.problem}{hint}") from None
    except yaml.YAMLError as error:
        raise TeleopError(f"{path}: not UTF-8 text: {str(error).splitlines()[0]}") from None

    problems = document.problems
    try:
        settings = model.model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems += [(each["loc"], each["msg"]) for each in error.errors()]
    if problems:
        raise TeleopError("\n".join(document.describe(path, each) for each in problems))
    return settings

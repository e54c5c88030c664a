"""The file release.json: its bytes, its id and its seal."""

import hashlib
import json
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from segment_marker.errors import TeleopError

NAME = "release.json"
VERSION = 1
MAX_BYTES = 2 * 10**9
_SEAL_START, _SEAL_END = b'  "seal": "', b'"\n}\n'
_INPUTS = (
    "id",
    "operator",
    "sha256",
    "annotations_sha256",
    "annotations",
    "latencies_ns",
    "verdict",
    "checks",
    "rank",
)


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ReleasedEpisode(_Model):
    id: str
    operator: str
    sha256: str
    annotations_sha256: str
    latencies_ns: dict[str, int]
    verdict: str
    checks: list[str]
    rank: int
    instruction: str
    annotations: dict[str, Any]
    dataset: str
    spans: list[dict[str, int]]


class ReleasedFile(_Model):
    sha256: str
    bytes: int


class Manifest(_Model):
    """As much of release.json as `verify` and `diff` read."""

    version: int
    id: str
    parent: str | None
    campaign: str
    software: dict[str, str]
    options: dict[str, Any]
    episodes: list[ReleasedEpisode]
    preferences: list[dict[str, str]]
    files: dict[str, ReleasedFile]


def release_id(release: Mapping[str, Any]) -> str:
    """Of the inputs alone: not of the parent, the libraries or the files."""
    inputs = [
        *(release[key] for key in ("campaign", "options", "preferences")),
        release["software"].get("teleop_recorder"),
        [[episode[key] for key in _INPUTS] for episode in release["episodes"]],
    ]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def write(path: Path, release: Mapping[str, Any]) -> None:
    """Its last field, `seal`, is the SHA-256 of all the lines before it."""
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for text in _pieces(release):
            digest.update(data := text.encode("utf-8", "backslashreplace"))
            file.write(data)
        file.write(_SEAL_START + digest.hexdigest().encode() + _SEAL_END)


def _pieces(release: Mapping[str, Any]) -> Iterator[str]:
    """An episode or a file is one line, which suits grep and a text diff."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    yield "{\n"
    for key, value in release.items():
        yield f"  {encode(key)}: "
        if value and isinstance(value, dict | list):
            is_list = isinstance(value, list)
            for number, item in enumerate(value):
                text = encode(item) if is_list else f"{encode(item)}: {encode(value[item])}"
                yield f"{',' if number else '[' if is_list else '{'}\n    {text}"
            yield "\n  ],\n" if is_list else "\n  },\n"
        else:
            yield f"{encode(value)},\n"


def is_sealed(content: bytes) -> bool:
    end = content.rfind(_SEAL_START)
    digest = hashlib.sha256(memoryview(content)[:end]).hexdigest()
    return end > 0 and content[end:] == _SEAL_START + digest.encode() + _SEAL_END


def read_bytes(path: Path) -> bytes:
    found = path.stat()
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_BYTES:
        raise TeleopError(f"it is not a plain file of up to {MAX_BYTES // 10**9} GB")
    return path.read_bytes()


class NewerError(TeleopError):
    pass


def parse(content: bytes) -> Manifest:
    class Versioned(_Model):
        version: int = 0

    try:
        manifest = Manifest.model_validate_json(content)
        version = manifest.version
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        problem = TeleopError(f"{'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']}")
        try:
            version = Versioned.model_validate_json(content).version
        except ValidationError:
            raise problem from None
        if version <= VERSION:
            raise problem from None
    if version > VERSION:
        raise NewerError(f"its version {version} is newer than {VERSION}; upgrade teleop_recorder")
    return manifest


def load(given: Path) -> Manifest:
    """From a release's folder, or its release.json. One that was edited is refused."""
    given = given.expanduser()
    path = given / NAME if given.is_dir() else given
    try:
        manifest = parse(content := read_bytes(path))
    except FileNotFoundError:
        raise TeleopError(f"{given} is not a release: there is no {path}") from None
    except TeleopError as error:
        raise TeleopError(f"{path} does not describe a release: {error}") from None
    if not is_sealed(content):
        raise TeleopError(f"{path} was changed after the export")
    return manifest

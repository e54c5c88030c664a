"""What makes cached work lapse when the code that did it changes."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

import segment_marker

_READING = ("align", "bags", "campaign", "config")


@cache
def code_version(package: str, *libraries: str) -> str:
    """Changes with anything that could change a result of `package`, even between releases."""
    digest = hashlib.sha256()
    for library in ("numpy", *libraries):
        # Debian's builds, such as that of OpenCV, carry no metadata.
        digest.update(
            repr([each.version for each in metadata.distributions(name=library)]).encode()
        )
    ours = Path(__file__).parents[1]
    folders = [ours / name for name in (*_READING, package)]
    for folder in (*folders, Path(segment_marker.__file__).parent):
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()

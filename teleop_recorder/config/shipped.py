"""Find the files of the project's config/ folder, however it was installed."""

from pathlib import Path

from segment_marker.errors import TeleopError


def shipped(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    # A checkout, or else the prefix that pip or colcon installed into.
    folders = [package.parent, *(p / "share" / package.name for p in package.parents)]
    for folder in folders:
        if (folder / "package.xml").is_file() and (folder / "config").is_dir():
            return folder / "config" / name
    raise TeleopError(f"share/{package.name}/config is missing: install the package again")

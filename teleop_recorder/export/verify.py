"""Whether a release's folder is still as it was exported."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from segment_marker.errors import TeleopError
from teleop_recorder.export import manifest
from teleop_recorder.export.hashing import sha256_of, walk
from teleop_recorder.export.left_out import MOST_LISTED, count
from teleop_recorder.export.manifest import NAME, Manifest
from teleop_recorder.workers.pool import cores
from teleop_recorder.workers.progress import Progress, quietly


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    kind: Literal["changed", "missing", "added"]
    detail: str = ""


@dataclass
class Verification:
    release: str | None = None
    files: int = 0
    problems: list[Problem] = field(default_factory=list)

    def lines(self) -> list[str]:
        if not self.problems:
            return [f"Release {self.release} is intact: {count(self.files, 'file')}"]
        lines = [f"This is not the release as exported: {count(len(self.problems), 'problem')}"]
        for each in self.problems[:MOST_LISTED]:
            lines.append(f"  {each.kind}: {each.path}{f' ({each.detail})' if each.detail else ''}")
        return lines + ["  --json lists them all"] * (len(self.problems) > MOST_LISTED)


def verify(out: Path, progress: Progress = quietly) -> Verification:
    """Opens only the plain files that it finds in `out`, never a path from release.json."""
    out, result = out.expanduser(), Verification()
    if not out.is_dir():
        raise TeleopError(f"{out} is not a folder: name one that teleop export wrote")
    if not (release := _read(out / NAME, result.problems)):
        return result
    result.release, result.files = release.id, len(release.files) + 1
    found = {n: e for n, e in walk(out) if n != NAME and not e.is_dir(follow_symlinks=False)}
    result.problems += [Problem(name, "added") for name in found.keys() - release.files.keys()]
    result.problems += [Problem(name, "missing") for name in release.files.keys() - found.keys()]

    def change_in(name: str) -> str:
        entry, wanted = found[name], release.files[name]
        try:
            if not entry.is_file(follow_symlinks=False):
                return "it is a link or a device"
            if (size := entry.stat().st_size) != wanted.bytes:
                return f"{size} bytes instead of {wanted.bytes}"
            return "" if sha256_of([Path(entry.path)]) == wanted.sha256 else "its content differs"
        except OSError as error:
            return f"it cannot be read: {error.strerror}"

    names = sorted(found.keys() & release.files.keys())
    with ThreadPoolExecutor(cores()) as threads:
        for start in range(0, len(names), 64):
            progress("Verifying", start, len(names))
            batch = names[start : start + 64]
            changes = zip(batch, threads.map(change_in, batch), strict=True)
            result.problems += [Problem(name, "changed", how) for name, how in changes if how]
    result.problems.sort(key=lambda each: (each.path != NAME, each))
    return result


def _read(path: Path, problems: list[Problem]) -> Manifest | None:
    content = b""
    try:
        if path.is_symlink():
            raise TeleopError("it is a link")
        release = manifest.parse(content := manifest.read_bytes(path))
    except FileNotFoundError:
        problems.append(Problem(NAME, "missing"))
        return None
    except TeleopError as error:
        if isinstance(error, manifest.NewerError) and manifest.is_sealed(content):
            raise TeleopError(f"{path}: {error}") from None
        problems.append(Problem(NAME, "changed", str(error)))
        return None
    if not manifest.is_sealed(content):
        problems.append(Problem(NAME, "changed", "it does not match its seal"))
    elif (
        manifest.release_id(dict(release) | {"episodes": map(vars, release.episodes)}) != release.id
    ):
        problems.append(Problem(NAME, "changed", "its id is not that of its episodes and options"))
    return release

"""Turn a rosbag2 folder whose writer died into an indexed one."""

import fcntl
import hashlib
import shutil
import signal
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from mcap.reader import NonSeekingReader

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable, metadata
from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.mcap_records import is_finished
from teleop_recorder.bags.mcap_writer import McapFile
from teleop_recorder.bags.salvage import Salvage

_QUIET_S = 60


@dataclass(frozen=True)
class Repair:
    messages: int
    kept: list[Path]
    """Damaged originals, which may hold more than could be read."""


def mcap_files(folder: Path) -> list[Path]:
    """In rosbag2's order, where NAME_10 follows NAME_9."""
    return sorted(folder.glob("*.mcap"), key=lambda path: (len(path.name), path.name))


def needs_repair(folder: Path) -> bool:
    files = mcap_files(folder)
    try:
        described = b"relative_file_paths" in (folder / metadata.FILE_NAME).read_bytes()
    except FileNotFoundError:
        described = False
    # rosbag2 writes metadata.yaml before the file's footer.
    return bool(files) and not (described and all(map(is_finished, files)))


def being_written(path: Path) -> bool:
    """Whether any program has it open for writing, such as a copy from another robot."""
    with path.open("rb") as file:
        try:
            # A writer's open would otherwise send SIGIO, which kills, while we hold the lease.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
        except OSError:
            # Only its owner may ask, and not on every filesystem.
            return time.time() - path.stat().st_mtime < _QUIET_S
    return False


def repair(folder: Path, edit: Callable[[Salvage, bool], Iterable[Burst]]) -> Repair:
    """Rewrite each file as `edit(salvage, is_last_file)` gives it.

    An original is replaced only by a copy that has been read back, and metadata.yaml comes last,
    so a repair that is itself killed can be run again.
    """
    files = mcap_files(folder)
    if shutil.disk_usage(folder).free < (needed := max(path.stat().st_size for path in files)):
        raise TeleopError(f"{folder}: the repair needs {needed / 1e6:.0f} MB of free disk")
    summaries, kept = [], []
    for path in files:
        draft = path.with_name(f".{path.name}.repair")
        size, salvage = path.stat().st_size, Salvage(path)
        try:
            summary = _copy(edit(salvage, path == files[-1]), draft)
            if path.stat().st_size != size:
                raise TeleopError(f"{path} is still being written")
            if salvage.damaged:
                kept.append(path.with_name(f"{path.name}.damaged"))
                if not kept[-1].exists():
                    shutil.copyfile(path, kept[-1])
                    durable.sync(kept[-1])
            (folder / metadata.FILE_NAME).unlink(missing_ok=True)
            durable.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
        summary.name = path.name
        summaries.append(summary)
    metadata.write_metadata(folder, summaries)
    return Repair(sum(summary.counts.total() for summary in summaries), kept)


def _copy(bursts: Iterable[Burst], path: Path) -> metadata.FileSummary:
    path.unlink(missing_ok=True)
    written, read = hashlib.sha256(), hashlib.sha256()
    copy = McapFile(path)
    try:
        for burst in bursts:
            copy.write(burst)
            for payload in burst.payloads:
                written.update(payload)
    finally:
        copy.close()
    with path.open("rb") as file:
        for _, _, message in NonSeekingReader(file).iter_messages(log_time_order=False):
            read.update(message.data)
    if read.digest() != written.digest():
        raise TeleopError(f"{path} did not read back as it was written; the original is untouched")
    return copy.summary

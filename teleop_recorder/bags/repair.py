"""Turn a rosbag2 folder whose writer died into an indexed one."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from mcap.reader import NonSeekingReader

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable, metadata
from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.mcap_writer import McapFile
from teleop_recorder.bags.salvage import Salvage, is_finished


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
        described = (folder / metadata.FILE_NAME).stat().st_size > 0
    except FileNotFoundError:
        return bool(files) or not any(folder.iterdir())
    # rosbag2 writes metadata.yaml before the file's footer.
    return bool(files) and not (described and all(map(is_finished, files)))


def repair(folder: Path, edit: Callable[[Iterable[Burst], bool], Iterable[Burst]]) -> Repair:
    """Rewrite each file through `edit(messages, is_last_file)`.

    An original is replaced only by a copy that has been read back, and metadata.yaml comes last,
    so a repair that is itself killed can be run again.
    """
    files = mcap_files(folder)
    if not files:
        files = [folder / f"{folder.name}_0.mcap"]
        files[0].touch()
    if shutil.disk_usage(folder).free < (needed := max(path.stat().st_size for path in files)):
        raise TeleopError(f"{folder}: the repair needs {needed / 1e6:.0f} MB of free disk")
    summaries, kept = [], []
    for path in files:
        draft = path.with_name(f".{path.name}.repair")
        size, salvage = path.stat().st_size, Salvage(path)
        try:
            summary = _copy(edit(salvage.messages(), path == files[-1]), draft)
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

"""All the work on one episode: align it, cut it into parts, and store its images."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.align.deployment import deployment_of
from teleop_recorder.align.rows import Rows, align_episode
from teleop_recorder.bags.frames import Frames
from teleop_recorder.bags.repair import mcap_files
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.export.cache import Cache, key_of
from teleop_recorder.export.dataset import ACTION, STATE, Part
from teleop_recorder.export.formats import format_named
from teleop_recorder.export.hashing import sha256_of
from teleop_recorder.export.labels import annotations_of
from teleop_recorder.export.left_out import LeftOut
from teleop_recorder.export.media.clips import Clip, Storage, Target, write_clip
from teleop_recorder.export.options import Options
from teleop_recorder.export.parts import imitate, make_parts
from teleop_recorder.export.recipes import Recipe

MAX_CLIPS_AT_ONCE = 4
"""Each has an encoder's memory."""


@dataclass(frozen=True)
class Job:
    folder: Path
    options: Options
    recipe: Recipe
    scratch: Path
    cache: Cache
    threads: int = 1
    """For encoding several cameras at once, where there are cores to spare."""
    withdrawn: frozenset[str] = frozenset()


@dataclass
class Work:
    """Counts of images, and of bytes added to the cache."""

    encoded: int = 0
    copied: int = 0
    reused: int = 0
    cached_bytes: int = 0

    def add(self, other: "Work") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


@dataclass(frozen=True)
class Prepared:
    id: str
    operator: str
    sha256: str
    """Of the bag's MCAP files, end to end."""
    annotations_sha256: str
    """Of the lines that were read, as we write them: a BOM or CRLF does not change it."""
    annotations: dict[str, Any]
    latencies_ns: dict[str, int]
    embodiment: str
    fps: float
    shape: dict[str, str]
    """What must be the same for episodes to share a dataset."""
    arms: dict[str, dict[str, list[str]]]
    deployment: dict[str, Any]
    parts: list[Part]
    cut_rows: int
    timing: dict[str, dict[str, Any]]
    notes: tuple[str, ...]
    work: Work


def prepare(job: Job) -> Prepared | LeftOut:
    """A fault of the episode leaves it out. A fault of the disk being written to is raised."""
    try:
        try:
            episode = Episode(job.folder)
            rows = align_episode(episode, job.options.causal, job.options.trim_idle)
        except OSError as error:
            return LeftOut(job.folder.name, str(error))
        return _prepare(job, rows, episode)
    except TeleopError as error:
        return LeftOut(job.folder.name, str(error))


def _prepare(job: Job, rows: Rows, episode: Episode) -> Prepared:
    form, recipe = format_named(job.options.format), job.recipe
    if rows.timeline.outcome not in recipe.outcomes:
        raise TeleopError("its outcome was changed during the export")
    max_rows = int(form.max_seconds * rows.fps) if form.max_seconds else None
    if not (spans := recipe.spans(imitate(rows), max_rows)):
        raise TeleopError(
            "no rows are left once those driven by a policy or leading to a failure are cut"
            if recipe.cuts and not imitate(rows).all()
            else "it is too short to show any motion"
        )
    scratch = job.scratch / job.folder.name
    shutil.rmtree(scratch, ignore_errors=True)  # A worker may have died here.
    scratch.mkdir()
    annotations = annotations_of(rows.timeline, episode.review, job.withdrawn)
    paths = [scratch / f"{number}.npy" for number in range(len(spans))]
    finishes = episode.finishes and not rows.cut_short
    parts = make_parts(rows, annotations, spans, paths, finishes)
    for name in {STATE, ACTION} & {name for part in parts for name in part.incomplete}:
        raise TeleopError(f"its {name} has values that are not finite")
    work = _store_images(job, rows, spans, parts)
    for part in parts if form.max_bytes else ():
        size = sum(clip.size for clip in (*part.cameras.values(), *part.depth.values()))
        if form.max_bytes and size > form.max_bytes:
            limit = f"{job.options.format} holds {form.max_bytes / 1e9:.1f} GB an episode"
            raise TeleopError(f"its images take {size / 1e9:.1f} GB, and {limit}")
    signals = {STATE: rows.state, ACTION: rows.action}
    arms = {
        column: {arm: list(signal.names[part]) for arm, part in signal.arms.items()}
        for column, signal in signals.items()
        if signal
    }
    return Prepared(
        id=job.folder.name,
        operator=rows.header.operator,
        sha256=_bag_sha256(job, scratch),
        annotations_sha256=hashlib.sha256(journal.encode(episode.annotations)).hexdigest(),
        annotations=annotations,
        latencies_ns={n: each.latency_ns for n, each in rows.timing.items() if each.latency_ns},
        embodiment=rows.header.embodiment,
        fps=rows.fps,
        shape=_shape(rows, parts[0]),
        arms=arms,
        deployment=deployment_of(rows).model_dump(mode="json"),
        parts=parts,
        cut_rows=len(rows) - sum(map(len, spans)),
        timing=rows.report(),
        notes=rows.notes,
        work=work,
    )


def _shape(rows: Rows, part: Part) -> dict[str, str]:
    shape = {"embodiment": rows.header.embodiment, "fps": f"{rows.fps:g}"}
    for name, signal in (("state", rows.state), ("action", rows.action)):
        shape |= {name: ", ".join(signal.names)} if signal else {}
    shape |= {f"the unit of {n}": arm.units for n, arm in rows.rig.arms.items() if arm.units}
    for name, clip in part.cameras.items():
        shape[f"camera {name}"] = f"{clip.width}x{clip.height}"
        shape[f"the view of {name}"] = rows.rig.cameras[name].view
    return shape | {f"depth {n}": f"{c.width}x{c.height} {c.dtype}" for n, c in part.depth.items()}


def _store_images(job: Job, rows: Rows, spans: list[range], parts: list[Part]) -> Work:
    form = format_named(job.options.format)
    colour = form.colour[str(job.options.video)]
    wanted = [
        (part, clips, camera, frames[span.start : span.stop], storage)
        for span, part in zip(spans, parts, strict=True)
        for clips, streams, storage in (
            (part.cameras, rows.cameras, colour),
            (part.depth, rows.depths, form.depth),
        )
        for camera, frames in streams.items()
    ]
    at_once = 1 if colour.shares_file else max(1, min(job.threads, len(wanted), MAX_CLIPS_AT_ONCE))

    def store(number: int) -> tuple[Clip, Work]:
        part, clips, camera, frames, storage = wanted[number]
        path, shared = part.table.with_name(f"{number}.clip"), part.table.with_suffix(".all")
        target = Target(path, shared, camera, len(frames), rows.fps)
        return _clip(job, frames, storage, target, depth=clips is part.depth)

    total = Work()
    with ThreadPoolExecutor(at_once) as threads:
        stored = (threads.map if at_once > 1 else map)(store, range(len(wanted)))
        for (_, clips, camera, *_), (clip, work) in zip(wanted, stored, strict=True):
            clips[camera] = clip
            total.add(work)
    return total


def _clip(
    job: Job, frames: Frames, storage: Storage, target: Target, *, depth: bool
) -> tuple[Clip, Work]:
    formats = frames.formats
    if len({(each.width, each.height) for each in formats}) > 1:
        raise TeleopError(f"{frames.name}: its images change size")
    if storage.copies_jpeg and all(each.is_plain_jpeg for each in formats):
        return write_clip(frames, storage, target, depth=depth), Work(copied=len(frames))
    key = key_of(frames.digest, formats, storage.name, target.fps)
    if storage.cached and (note := job.cache.get(job.folder.name, key, target.path)):
        return Clip.from_note(note, target.path), Work(reused=len(frames))
    clip = write_clip(frames, storage, target, depth=depth)
    added = job.cache.put(job.folder.name, key, clip.path, clip.note()) if storage.cached else 0
    return clip, Work(encoded=len(frames), cached_bytes=added)


def _bag_sha256(job: Job, scratch: Path) -> str:
    files, empty = mcap_files(job.folder), scratch / "empty"
    # No program can set ctime back, so any write to a file changes the key.
    key = key_of([(s.st_ino, s.st_size, s.st_ctime_ns) for s in map(Path.stat, files)])
    if known := job.cache.get(job.folder.name, key, empty):
        return str(known)
    digest = sha256_of(files)
    empty.write_bytes(b"")
    job.cache.put(job.folder.name, key, empty, digest)
    return digest

"""ALOHA's HDF5, as ACT and ACT++ read it: one file for each episode."""

import h5py
import numpy as np
from isal import isal_zlib

from teleop_recorder.bags.images import Picture
from teleop_recorder.export.dataset import STATE, Dataset, Layout, Part
from teleop_recorder.export.formats.base import Format, write_json
from teleop_recorder.export.formats.hdf5_pixels import RGB, Pixels, opened, take_over
from teleop_recorder.export.media import pictures
from teleop_recorder.export.media.clips import Clip, read_stills, still_sizes, stills
from teleop_recorder.export.options import Options
from teleop_recorder.export.reruns import run_spending
from teleop_recorder.workers.pool import Pool

QVEL = "observations/qvel"
_RENAMED = {
    STATE: "observations/qpos",
    "state.velocity": QVEL,
}


def deflated_chunk(picture: Picture) -> bytes:
    """What HDF5's shuffle and gzip filters make of one image, several times sooner."""
    depth = pictures.depth_of(picture)
    planes = np.ascontiguousarray(depth).view(np.uint8).reshape(-1, depth.itemsize).T
    return isal_zlib.compress(np.ascontiguousarray(planes).data, 1)


def write(dataset: Dataset, options: Options, pool: Pool) -> None:
    jobs = [(dataset.layout, part) for part in dataset.parts]
    run_spending(pool, _write_episode, jobs, lambda job: job[1].clip_paths)
    stats = {_path(name): each for name, each in dataset.stats.items()}
    write_json(dataset.layout.root / "stats.json", stats)


def _path(column: str) -> str:
    if column.startswith(("pose.", "sensor.")):
        return "observations/" + column.replace(".", "/", 1)
    return _RENAMED.get(column, column.replace(".", "/", 1))


def _write_episode(job: tuple[Layout, Part]) -> None:
    layout, part = job
    path = layout.root / f"episode_{part.index}.hdf5"
    jpegs = {name: clip for name, clip in part.cameras.items() if clip.layout != Pixels.layout}
    if has_pixels := part.cameras and not jpegs:
        take_over(next(iter(part.cameras.values())).path, path)
    with opened(path, "r+" if has_pixels else "w") as file:
        file.attrs.update(part.facts, instruction=part.task, fps=layout.fps, compress=bool(jpegs))
        file.attrs["sim"] = part.facts["source"] == "simulation"
        _write_numbers(file, layout, part)
        for name in part.texts:
            file.create_dataset(name, data=part.text_column(name), dtype=h5py.string_dtype())
        if jpegs:
            file["compress_len"] = [_write_jpegs(file, *each) for each in jpegs.items()]
        for name, clip in part.depth.items():
            _write_depth(file, name, clip, part.length)


def _write_numbers(file: h5py.File, layout: Layout, part: Part) -> None:
    columns, values = layout.columns, layout.read(part)
    for name, column in columns.items():
        stored = file.create_dataset(_path(name), data=values[name])
        if column.names:
            stored.attrs["names"] = list(column.names)
    if STATE in values and QVEL not in file:
        # ACT reads it whether or not the arm measures it.
        file[QVEL] = np.gradient(values[STATE], 1 / layout.fps, axis=0)
        file[QVEL].attrs["derived"] = True


def _write_jpegs(file: h5py.File, camera: str, clip: Clip) -> list[int]:
    """As ACT++ has them: rows padded to one length. Gives their true lengths."""
    sizes = still_sizes(clip.path)
    width = max(sizes)
    images = file.create_dataset(
        f"observations/images/{camera}", (len(sizes), width), "u1", chunks=(1, width)
    )
    for row, jpeg in enumerate(read_stills(clip.path)):
        images.id.write_direct_chunk((row, 0), jpeg.ljust(width, b"\0"))
    return sizes


def _write_depth(file: h5py.File, camera: str, clip: Clip, length: int) -> None:
    size = clip.height, clip.width
    images = file.create_dataset(
        f"observations/depth/{camera}",
        (length, *size),
        clip.dtype,
        chunks=(1, *size),
        shuffle=True,
        compression="gzip",
    )
    images.attrs["unit"] = "m" if clip.dtype == "float32" else "mm"
    for row, chunk in enumerate(read_stills(clip.path)):
        images.id.write_direct_chunk((row, 0, 0), chunk)


FORMAT = Format(
    {"rgb": RGB, "copy": stills(pictures.swapped_jpeg)},
    stills(deflated_chunk),
    write,
)

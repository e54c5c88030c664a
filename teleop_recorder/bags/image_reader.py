"""Where a camera's frames are and what form each has, without decoding any."""

import numpy as np

from teleop_recorder.bags.columns import Decoder, Group, Layout
from teleop_recorder.bags.frames import Frames
from teleop_recorder.bags.images import (
    COMPRESSED,
    RAW,
    ImageFormat,
    compressed_format,
    raw_format,
)
from teleop_recorder.bags.scan import Batch, Ints, Shelf, gather


class ImageReader:
    def __init__(self) -> None:
        self.frame_id = ""
        self._decoder = Decoder(until="data")
        self._formats: dict[ImageFormat, int] = {}
        self._tables: list[Ints] = []

    def add(self, batch: Batch) -> None:
        # Block, offset, size and format.
        table = np.column_stack([batch.blocks, batch.offsets, batch.sizes, batch.sizes])
        self._tables.append(table)
        if batch.channel.type not in (RAW, COMPRESSED):
            table[:, 3] = self._unusable(f"a {batch.channel.type} is no Image or CompressedImage")
            return
        for group in self._decoder.groups(batch):
            members, layout = group.members, group.layout
            if not layout:
                table[members, 3] = self._unusable(group.problem)
                continue
            self.frame_id = layout.shape.header.frame_id
            stated = group.numbers([layout.shape.data])[:, 0].astype(np.int64)
            sizes = np.minimum(stated, batch.sizes[members] - layout.size)
            table[members, 1] += layout.size
            table[members, 2] = sizes
            if batch.channel.type == RAW:
                table[members, 3] = self._raw(group, layout, sizes)
            else:
                starts = batch.starts[members] + layout.size
                table[members, 3] = self._compressed(batch, layout.shape.format, starts, sizes)

    def finish(self, name: str, shelf: Shelf, order: Ints) -> Frames:
        table = np.concatenate(self._tables)[order]
        index = np.arange(len(table))
        return Frames(name, shelf, tuple(self._formats), index, table[:, 3], table[:, :3])

    def _id(self, form: ImageFormat) -> int:
        return self._formats.setdefault(form, len(self._formats))

    def _unusable(self, problem: str) -> int:
        return self._id(ImageFormat("unknown", "bgr8", 0, 0, problem=problem))

    def _raw(self, group: Group, layout: Layout, sizes: Ints) -> list[int]:
        shape = layout.shape
        numbers = group.numbers([shape.width, shape.height, shape.step, shape.is_bigendian])
        keys = list(map(tuple, np.column_stack([numbers.astype(np.int64), sizes]).tolist()))
        ids = {key: self._id(raw_format(shape.encoding, *key)) for key in dict.fromkeys(keys)}
        return [ids[key] for key in keys]

    def _compressed(self, batch: Batch, label: str, starts: Ints, sizes: Ints) -> Ints:
        def parse(number: int) -> tuple[ImageFormat, slice]:
            return compressed_format(label, batch.data[starts[number] :][: sizes[number]].tobytes())

        form, where = parse(0)
        ids = np.full(len(starts), self._id(form))
        alike = np.zeros(len(starts), bool)
        if not form.problem and sizes.min() >= where.stop:
            # A frame that begins, states its size and ends as the first does needs no parsing.
            pieces = [(0, 2), (where.start, where.stop - where.start), (sizes - 2, 2)]
            marks = np.hstack([gather(batch.data, starts + at, size) for at, size in pieces])
            if marks[0, -2:].tobytes() in (b"\xff\xd9", b"\x60\x82"):
                alike = (marks == marks[0]).all(axis=1)
        for number in np.flatnonzero(~alike).tolist():
            ids[number] = self._id(parse(number)[0])
        return ids

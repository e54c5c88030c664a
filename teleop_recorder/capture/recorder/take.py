"""One episode whose bag is open."""

import errno
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from segment_marker.marks import Mark
from segment_marker.timeline import Timeline, build_timeline
from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.bags import durable, metadata
from teleop_recorder.bags.cdr import encode_string
from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.repair import needs_repair
from teleop_recorder.bags.writer import BagWriter
from teleop_recorder.campaign.episode import HEADER, MARKS, Episode
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.campaign.locks import Lock
from teleop_recorder.capture.recorder.history import POST_ROLL_NS, TICK_NS, Batch

EDGE_NS = 3 * TICK_NS // 2
"""Other streams run this much longer than the reference, so that its outer frames have sets."""

_LAST_SET_NS = 4 * TICK_NS
_SYNC_NS = SECOND_NS // 2


class Take:
    """Times without another name are steady. A write that fails raises OSError."""

    def __init__(
        self, episode: Episode, lock: Lock, writer: BagWriter, syncer: Executor, reference: str
    ) -> None:
        self.episode = episode
        self.timeline = Timeline()
        self.marks: dict[tuple[str, int], Mark] = {}
        """The operator's marks, and the cut if there is one."""
        self._lock, self._writer, self._syncer = lock, writer, syncer
        self._reference = reference
        self._from_ns, self._until_ns = 0, 2**63 - 1
        self._last_ns = self._last_reference_ns = self._covered_ns = self._synced_ns = 0
        self._next_seq = 0
        self._sync: Future[None] = syncer.submit(_sync_all, episode.folder.parent, episode.folder)

    def begin(
        self,
        header: EpisodeHeader,
        start: Mark,
        from_ns: int,
        held: list[Burst],
        batches: list[Batch],
    ) -> None:
        """Write what comes before the present: header, start, standing messages and pre-roll."""
        firsts = [burst.received_ns[0] for batch in batches[:1] for burst in batch.bursts]
        first_ns = min([start.log_ns, *firsts])
        self._from_ns = from_ns
        self._writer.write(Burst.of(HEADER, encode_string(header.to_json()), first_ns))
        self.add_mark(start, 0)
        for burst in held:
            # At their own times they would put hours of nothing before the episode.
            self._writer.write(replace(burst, received_ns=[first_ns]))
        for batch in batches:
            self.write(batch)

    @property
    def streaming(self) -> bool:
        return self._covered_ns < self._until_ns

    def add_mark(self, mark: Mark, at_ns: int) -> None:
        """`at_ns` is the steady time of the mark's stamp."""
        if mark.key in self.marks:
            return
        if mark.kind != "fault":
            self.marks[mark.key] = mark
            was_running = self.timeline.running
            self.timeline = build_timeline(self.marks.values())
            if was_running and not self.timeline.running:
                self._until_ns = at_ns + POST_ROLL_NS + EDGE_NS
        self._writer.write(Burst.of(MARKS, encode_string(mark.to_json()), mark.log_ns))

    def own_mark(self, **fields: Any) -> Mark:
        self._next_seq += 1
        return Mark(episode=self.episode.id, by="recorder", seq=self._next_seq - 1, **fields)

    def write(self, batch: Batch) -> None:
        # A batch holds all that came since the one before, which after a stall is long ago.
        if self.streaming:
            inner = self._from_ns + EDGE_NS <= batch.at_ns
            inner &= self._covered_ns < self._until_ns - EDGE_NS
            for burst in batch.bursts:
                if inner or burst.channel.topic != self._reference:
                    self._writer.write(burst)
            self._last_ns = batch.at_ns
            self._covered_ns = max(self._covered_ns, batch.at_ns - batch.lag_ns)
            if inner:
                self._last_reference_ns = batch.at_ns
        for matched, burst in batch.sets:
            members = self._from_ns <= matched.first_ns and matched.last_ns <= self._last_ns
            if members and self._from_ns + EDGE_NS <= matched.frame_ns <= self._last_reference_ns:
                self._writer.write(burst)

    def flush(self, now_ns: int) -> None:
        self._writer.flush()
        if self._sync.done() and now_ns - self._synced_ns >= _SYNC_NS:
            self._sync.result()
            self._synced_ns = now_ns
            self._sync = self._syncer.submit(self._writer.sync)

    def streams_done(self, now_ns: int) -> bool:
        return not self.streaming and now_ns - self._last_ns >= _LAST_SET_NS

    def close(self) -> Future[None]:
        """The future is done when the bag is on the disk."""
        self._writer.flush()
        self._writer.close()
        if needs_repair(self.episode.folder):
            raise OSError(errno.ENOSPC, "the end of the bag could not be written")
        self.episode.annotations_file.touch()
        return self._syncer.submit(self._settle)

    def abandon(self) -> None:
        """After a failed write: leave the bag as one that needs recovery."""
        with suppress(OSError, RuntimeError, ValueError):
            self._writer.close()
        with suppress(OSError):
            (self.episode.folder / metadata.FILE_NAME).unlink()
        self._lock.release()

    def _settle(self) -> None:
        folder = self.episode.folder
        with self._lock:
            _sync_all(self._writer.path, folder / metadata.FILE_NAME, folder)


def _sync_all(*paths: Path) -> None:
    for path in paths:
        durable.sync(path)

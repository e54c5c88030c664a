"""Open and close bags as the marks say. No ROS here: batches and marks come in as values."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.bags.writer import BagWriter
from teleop_recorder.campaign import recovery
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.campaign.locks import Lock
from teleop_recorder.capture.recorder.disk import Disk
from teleop_recorder.capture.recorder.health import StreamFault
from teleop_recorder.capture.recorder.history import PRE_ROLL_NS, TICK_NS, Batch, History
from teleop_recorder.capture.recorder.take import EDGE_NS, Take


@dataclass(frozen=True)
class Surroundings:
    """What the bags need from the node."""

    header: Callable[[Mark], EpisodeHeader]
    stamp: Callable[[], dict[str, int]]
    """The time fields of a mark made now."""
    standing_faults: Callable[[], list[StreamFault]]
    publish: Callable[[Mark], None]
    log: Callable[[str], None]
    reference_topic: str = ""


class Takes:
    def __init__(
        self, campaign: Campaign, writer: type[BagWriter], history: History, node: Surroundings
    ) -> None:
        self._campaign, self._writer, self._history, self._node = campaign, writer, history, node
        campaign.episodes_folder.mkdir(exist_ok=True)
        self.disk = Disk(campaign.episodes_folder)
        self.open: dict[str, Take] = {}
        self.newest: list[Mark] = []
        """The marks of the newest episode."""
        self.failure: str | None = None
        """Why the last episode could not be stored whole."""
        self._syncer = ThreadPoolExecutor(1, "sync")
        # One thread, so that late marks wait for the recovery of their episode.
        self._janitor = ThreadPoolExecutor(1, "janitor")
        self._recovery: subprocess.Popen[bytes] | None = None
        self._closing = False
        self._later(self._janitor.submit(self._recover))

    def add_marks(self, marks: list[Mark], now_ns: int) -> None:
        wall_ns = time.time_ns()
        over = {mark.episode for mark in marks if mark.kind in ("end", "discard")}
        late: dict[str, list[Mark]] = {}
        for mark in marks:
            at_ns = now_ns - max(wall_ns - mark.log_ns, -5 * SECOND_NS)
            self._note(mark)
            if take := self.open.get(mark.episode):
                with self._guard(take):
                    take.add_mark(mark, at_ns)
            elif self._campaign.episode(mark.episode).folder.exists():
                late.setdefault(mark.episode, []).append(mark)
            # An episode that was over before we listened left nothing to record.
            elif mark.kind == "start" and (
                mark.episode not in over or self._history.reaches(at_ns)
            ):
                self._begin(mark, min(at_ns, now_ns), now_ns)
        for episode_id, its_marks in late.items():
            self._later(
                self._janitor.submit(self._campaign.episode(episode_id).add_marks, its_marks)
            )

    def add_faults(self, faults: list[StreamFault], now_ns: int) -> None:
        for take in list(self.open.values()):
            if take.streaming:
                with self._guard(take):
                    for fault in faults:
                        self._fault(take, fault, now_ns)

    def add_batch(self, batch: Batch) -> None:
        now_ns = batch.at_ns
        if self.open and self.disk.free_bytes() < 2 * len(self.open) * batch.size:
            self.disk.release()
            self.failure = "the disk is full"
            self._cut_all(self.failure, now_ns)
        for take in list(self.open.values()):
            with self._guard(take):
                take.write(batch)
                take.flush(now_ns)
                # The bag waits for the causes that are owed, so that it holds them too.
                owed = take.timeline.unexplained and self.newest[0].episode == take.episode.id
                if take.streams_done(now_ns) and not owed:
                    self._close(take)
        self._history.add(batch)

    def in_post_roll(self, now_ns: int) -> bool:
        takes = self.open.values()
        return any(not (take.timeline.running or take.streams_done(now_ns)) for take in takes)

    def close(self, reason: str, now_ns: int) -> None:
        self._closing = True
        self._cut_all(reason, now_ns)
        if self._recovery:
            self._recovery.terminate()  # it is safe to stop, and the next start does it again
        self._janitor.shutdown()
        self._syncer.shutdown()
        self.disk.release()

    def _begin(self, start: Mark, press_ns: int, now_ns: int) -> None:
        for older in list(self.open.values()):
            with self._guard(older):
                self._cut(older, "another episode began", now_ns)
        episode, history = self._campaign.episode(start.episode), self._history
        try:
            header = self._node.header(start)
            self.disk.reserve(history.bytes_per_second())
            lock = Lock(self._campaign, episode.id)
            try:
                writer = self._writer(episode.folder, history.chunk_bytes())
            except OSError:
                lock.release()
                raise
        except (OSError, TeleopError) as error:
            self._failed(start.episode, error)
            return
        take = Take(episode, lock, writer, self._syncer, self._node.reference_topic)
        self.open[episode.id], self.failure = take, None
        faults = self._node.standing_faults()
        if not history.reaches(press_ns):
            faults.append(StreamFault("late_start", "", "recording began after the start mark"))
        with self._guard(take):
            from_ns = press_ns - PRE_ROLL_NS - EDGE_NS - TICK_NS
            take.begin(header, start, from_ns, *history.since(from_ns, press_ns))
            for fault in faults:
                self._fault(take, fault, now_ns)

    def _fault(self, take: Take, fault: StreamFault, now_ns: int) -> None:
        details = {"fault": fault.kind, "stream": fault.stream or None, "count": fault.count}
        self._say(take, now_ns, kind="fault", text=fault.text, **details)

    def _cut(self, take: Take, reason: str, now_ns: int) -> None:
        if take.timeline.running:
            self._say(take, now_ns, kind="cut", text=reason)

    def _cut_all(self, reason: str, now_ns: int) -> None:
        for take in list(self.open.values()):
            with self._guard(take):
                self._cut(take, reason, now_ns)
                self._close(take)

    def _say(self, take: Take, now_ns: int, **fields: Any) -> None:
        mark = take.own_mark(**self._node.stamp(), **fields)
        self._note(mark)
        self._node.publish(mark)
        take.add_mark(mark, now_ns)

    def _note(self, mark: Mark) -> None:
        current = self.newest[0].episode if self.newest else None
        if mark.kind == "start" and mark.episode != current:
            self.newest = [mark]
        elif mark.episode == current and mark.kind != "fault" and mark not in self.newest:
            self.newest = [*self.newest, mark]

    def _close(self, take: Take) -> None:
        self._later(take.close())
        del self.open[take.episode.id]
        self._node.log(f"episode {take.episode.id} saved: {take.timeline.outcome or 'for review'}")

    @contextmanager
    def _guard(self, take: Take) -> Iterator[None]:
        """A bag that cannot be written ends its episode, and not the recorder."""
        try:
            yield
        except OSError as error:
            self.disk.release()
            del self.open[take.episode.id]
            take.abandon()
            self._failed(take.episode.id, error)
            if not self._closing:
                self._later(self._janitor.submit(self._recover))

    def _failed(self, episode_id: str, error: Exception) -> None:
        self.failure = f"the episode could not be stored: {getattr(error, 'strerror', error)}"
        self._node.log(f"{episode_id}: {self.failure}")
        fields = {"by": "recorder", "seq": 0, "kind": "cut", "text": self.failure}
        self._note(Mark(episode=episode_id, **fields, **self._node.stamp()))

    def _recover(self) -> None:
        # In a process of its own, so that copying gigabytes cannot hold up the recording.
        found = recovery.unfinished(self._campaign, recovery.suspects(self._campaign))
        if found and not self._closing:
            argv = [sys.executable, "-m", recovery.__name__, str(self._campaign.root)]
            self._recovery = subprocess.Popen([*argv, *(episode.id for episode in found)])
            self._recovery.wait()

    def _later(self, job: Future[None]) -> None:
        def report(done: Future[None]) -> None:
            if error := done.exception():
                self._node.log(f"error: {error}")

        job.add_done_callback(report)

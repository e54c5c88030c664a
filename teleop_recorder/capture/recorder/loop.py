"""The recorder's one loop: drain, match, write, and say how it is going."""

import secrets
import time
from typing import TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.messages import ArmsState, RecorderState, Status
from segment_marker.node.channels import publisher, qos_of
from segment_marker.script import Script
from segment_marker.wire import SessionMessage
from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.bags.cdr import decode_string, encode_string, json_channel
from teleop_recorder.bags.channel import Burst, Channel, qos
from teleop_recorder.bags.writer import choose_writer
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.describe import describe_episode, software_versions
from teleop_recorder.campaign.header import EpisodeHeader, SyncSet
from teleop_recorder.campaign.recovery import owed_marks
from teleop_recorder.capture.bringup.plan import Session
from teleop_recorder.capture.recorder.diagnostics import Diagnostics
from teleop_recorder.capture.recorder.disk import LOW_MINUTES, START_SECONDS
from teleop_recorder.capture.recorder.history import PRE_ROLL_NS, TICK_NS, Batch, History
from teleop_recorder.capture.recorder.matchers import choose_matcher
from teleop_recorder.capture.recorder.streams import LiveStreams
from teleop_recorder.capture.recorder.sync import Synchroniser
from teleop_recorder.capture.recorder.take import EDGE_NS
from teleop_recorder.capture.recorder.takes import Surroundings, Takes
from teleop_recorder.capture.recorder.taps import Tap
from teleop_recorder.capture.seams import describe_seams
from teleop_recorder.config.streams import Stream

SYNC = json_channel(SyncSet)
ARMS = json_channel(ArmsState, latched=True)
DIAGNOSTICS = Channel("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", [qos()])

_MATCH_EVERY, _CHECK_EVERY, _REPORT_EVERY = 2, 5, 20
_LOSS_SHOWN_NS = 5 * SECOND_NS
_DEAF_NS = 8 * SECOND_NS
_LOSS_ADVICE = "; start its driver with our fastdds.xml, as `teleop doctor` explains"

S = TypeVar("S", bound=SessionMessage)


class Recorder:
    def __init__(self, node: Node, session: Session, token: str) -> None:
        self._node, self._session, self._token = node, session, token
        self._log = node.get_logger()
        self._seams = describe_seams()
        self._log.info("; ".join(f"{job}: {name}" for job, name in self._seams.items()))
        software_versions()  # slow the first time, so not at the first press

        rig = session.rig
        self._simulated = node.get_parameter("use_sim_time").value
        clock = [Stream("clock", "/clock", "tf")] if self._simulated else []
        self._streams = LiveStreams(node, rig.streams() + clock)
        self._sync = Synchroniser(self._streams.monitors, rig.fps, choose_matcher())
        self._diagnostics = Diagnostics(rig.name, self._streams, self._sync)
        self._marks, self._arms = Tap(node, Mark.TOPIC), Tap(node, ArmsState.TOPIC)
        self._status = Tap(node, Status.TOPIC)
        self._arms_payload = b""
        self._hears_operator, self._operator = False, session.operator
        self._audible_ns = time.monotonic_ns()

        members = [(monitor.stream, tap.topic) for monitor, tap in self._streams.members]
        self._compressed = {topic: stream for stream, topic in members if stream.jpeg_quality}
        self._compressor = None
        if self._compressed:
            from teleop_recorder.capture.recorder.compress import Compressor

            self._compressor = Compressor(self._compressed)
        standing = {ARMS.topic} | {t for s, t in members if s.role in ("action", "policy", "info")}
        sensors = {topic for stream, topic in members if stream.role == "sensor"}
        self._history = History(lambda c: c.topic in standing or (c.topic in sensors and c.latched))

        self._publish_state = publisher(node, RecorderState)
        self._publish_header = publisher(node, EpisodeHeader)
        self._sync_publisher = node.create_publisher(String, SyncSet.TOPIC, qos_of(SyncSet))
        self._diagnostics_publisher = node.create_publisher(DiagnosticArray, DIAGNOSTICS.topic, 10)
        reference = next((t for s, t in members if s.matched and s.role == "camera"), "")
        surroundings = Surroundings(
            self._header,
            self._stamp,
            lambda: self._streams.as_faults(self._problems),
            publisher(node, Mark),
            lambda text: self._log.info(text),
            reference,
        )
        self._takes = Takes(session.campaign, choose_writer(), self._history, surroundings)
        self._takes.newest = owed_marks(session.campaign, rig.name, session.operator)
        self._state = RecorderState(session=token, instance=secrets.token_hex(4))
        self._problems: dict[Stream, str] = {}
        self._losing: dict[str, tuple[int, str]] = {}
        self._refusal: list[str] = []
        self._turns = -1

    def turn(self, last: bool = False) -> None:
        self._turns += 1
        now_ns = time.monotonic_ns()
        checking, reporting = self._turns % _CHECK_EVERY == 0, self._turns % _REPORT_EVERY == 0
        # Until it is ready, every turn checks, so that it is ready as soon as it can be.
        checking |= bool(self._state.waiting_for) and self._turns < 100
        if checking:
            self._streams.poll_graph()
            for tap in (self._marks, self._arms, self._status):
                tap.poll_graph()
            # DDS can connect one way seconds before the other, which would delay a start mark.
            for status, _ in self._read(self._status, Status):
                self._hears_operator = True
                if status.operator not in (None, self._operator):
                    self._operator = str(status.operator)
                    self._refusal = self._check_consent()
            if self._status.received or not self._status.publishers:
                self._audible_ns = now_ns
        # Marks first: the data drained after them then reaches at least to their time.
        if marks := [mark for mark, _ in self._read(self._marks, Mark) if mark.by == "operator"]:
            self._takes.add_marks(marks, time.monotonic_ns())
        # Again, or a stall above would date this batch too early for a pre-roll that needs it.
        now_ns = time.monotonic_ns()
        bursts = self._streams.drain(now_ns) + self._arms_changes()
        if self._compressor:
            bursts = self._compressor.swap(bursts, now_ns, last)
        batch = Batch(now_ns, bursts, self._streams.lag_ns())
        if self._turns % _MATCH_EVERY == 0 or last:
            self._match(batch)
        if reporting:
            self._streams.review(now_ns)
        if checking or last:
            self._check(now_ns, reporting or last)
        if reporting:
            batch.bursts.append(self._report(now_ns))
        self._takes.add_batch(batch)
        if checking or self._takes.newest is not self._state.marks:
            self._announce(now_ns, reporting)

    @property
    def deaf(self) -> bool:
        """A latched message has not come, seconds after its publisher was found."""
        return time.monotonic_ns() - self._audible_ns > _DEAF_NS and not self._status.received

    def finish(self) -> None:
        """Let a post-roll run out, then close every bag."""
        while self._takes.in_post_roll(time.monotonic_ns()) and not self._running():
            time.sleep(TICK_NS / 1e9)
            self.turn()
        self.turn(last=True)
        self._takes.close("recording was stopped", time.monotonic_ns())
        self._announce(time.monotonic_ns(), True)

    def _running(self) -> bool:
        return any(take.timeline.running for take in self._takes.open.values())

    def _read(self, tap: Tap, kind: type[S]) -> list[tuple[S, Burst]]:
        """The valid messages on one of our own topics that are meant for this session."""
        found = []
        if drained := tap.drain():
            burst = drained[0]
            for payload, at_ns in zip(burst.payloads, burst.received_ns, strict=True):
                try:
                    message = kind.from_json(decode_string(payload))
                except TeleopError as error:
                    self._log.error(str(error), throttle_duration_sec=5.0)
                    continue
                if message.is_for(self._token):
                    found.append((message, Burst.of(ARMS, payload, at_ns)))
        return found

    def _arms_changes(self) -> list[Burst]:
        changes = []
        for _, burst in self._read(self._arms, ArmsState):
            if burst.payloads[0] != self._arms_payload:
                self._arms_payload = burst.payloads[0]
                changes.append(burst)
        return changes

    def _match(self, batch: Batch) -> None:
        wall_ns = time.time_ns()
        listened_to = self._sync_publisher.get_subscription_count()
        for matched in self._sync.step(batch.at_ns):
            payload = encode_string(matched.set.to_json())
            # In the bag a set sits beside its frame, and not where matching caught up.
            log_ns = wall_ns - (time.monotonic_ns() - matched.frame_ns)
            batch.sets.append((matched, Burst.of(SYNC, payload, log_ns)))
            if listened_to:
                self._sync_publisher.publish(payload)

    def _check(self, now_ns: int, with_losses: bool) -> None:
        faults = self._streams.check(now_ns)
        before, self._problems = self._problems, self._streams.problems()
        told = {stream.name for stream in before} | {fault.stream for fault in faults}
        faults += self._streams.as_faults(
            {s: t for s, t in self._problems.items() if s.name not in told}
        )
        for fault in faults if self._takes.open else ():
            self._log.warning(fault.text)
        if with_losses:
            faults += self._streams.losses()
        for fault in faults:
            # A camera that skips a single frame is in the bag, but is not worth an alarm.
            if fault.kind in ("lost", "time_jump") or (fault.kind == "gap" and fault.count != 1):
                advice = _LOSS_ADVICE if fault.kind == "lost" else ""
                self._losing[fault.stream] = now_ns, fault.text + advice
        if faults:
            self._takes.add_faults(faults, now_ns)
        self._losing = {k: v for k, v in self._losing.items() if now_ns - v[0] < _LOSS_SHOWN_NS}

    def _report(self, now_ns: int) -> Burst:
        losing = {name: text for name, (_, text) in self._losing.items()}
        message = self._diagnostics.report(now_ns, self._problems, losing, self._state.disk_minutes)
        payload = serialize_message(message)
        self._diagnostics_publisher.publish(payload)
        return Burst.of(DIAGNOSTICS, payload, time.time_ns())

    def _announce(self, now_ns: int, heartbeat: bool) -> None:
        problems, takes, running = self._problems, self._takes, self._running()
        waiting = [text for stream, text in problems.items() if stream.required]
        if not waiting and not self._streams.warm(now_ns, PRE_ROLL_NS + EDGE_NS):
            waiting.append("a second of every stream, for the pre-roll")
        if not waiting and not self._hears_operator:
            waiting.append("the recorder to hear the operator node")
        if heartbeat:
            self._refusal = self._check_consent()
        waiting += self._refusal
        # An optional stream's absence is news only once the rest of the rig is up.
        alerts = list(problems.values()) if running or not waiting else []
        alerts += [text for _, text in self._losing.values()]
        alerts += [takes.failure] if takes.failure else []
        rate, minutes = self._history.bytes_per_second(), self._state.disk_minutes
        if rate and (heartbeat or self._state.waiting_for):
            minutes = round(max(takes.disk.free_bytes(), 0) / rate / 60, 1)
        if not takes.disk.has_room_to_start(rate):
            waiting.append(f"disk: no room for {START_SECONDS} s of recording; free some space")
        elif minutes is not None and minutes < LOW_MINUTES:
            alerts.append(f"disk: less than {LOW_MINUTES} minutes left")
        fields = {"waiting_for": waiting, "alerts": alerts, "marks": takes.newest}
        if heartbeat or any(getattr(self._state, key) != value for key, value in fields.items()):
            self._state = self._state.model_copy(update=fields | {"disk_minutes": minutes})
            self._publish_state(self._state)

    def _check_consent(self) -> list[str]:
        try:
            consent.require(self._session.campaign, self._operator)
        except TeleopError as error:
            return [f"consent: {error}"]
        return []

    def _stamp(self) -> dict[str, int]:
        stamp = {"stamp_ns": self._streams.ros_ns()}
        return stamp | {"wall_ns": time.time_ns()} if self._simulated else stamp

    def _header(self, start: Mark) -> EpisodeHeader:
        session, records = self._session, self._streams.records()
        # The mark says what the operator was shown, which is what counts.
        task, conditions = start.task or session.script.task, start.conditions or {}
        if start.protocol and start.task_instruction:
            script = Script(task, start.task_instruction, (), conditions=conditions)
            shown = {"protocol": start.protocol, "campaign": str(start.protocol.get("name", ""))}
        else:
            script, shown = session.campaign.protocol.script(task, conditions), {}
        if self._compressor:
            self._compressor.name_topics(records)
        header = describe_episode(
            start.episode,
            session.rig.model_copy(update={"use_sim_time": self._simulated}),
            session.campaign.protocol,
            script,
            consent.require(session.campaign, start.operator or session.operator),
            records,
            self._seams,
        ).model_copy(update=shown)
        self._publish_header(header)
        return header

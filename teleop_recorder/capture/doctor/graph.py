"""The rig's topics on the live graph, judged by the recorder's own health checks."""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node

from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.capture.discover.listening import decode, listen, listener
from teleop_recorder.capture.discover.survey import controller_joints
from teleop_recorder.capture.doctor import contents
from teleop_recorder.capture.doctor.finding import Finding
from teleop_recorder.capture.recorder.health import Monitor
from teleop_recorder.capture.recorder.streams import LiveStreams
from teleop_recorder.capture.recorder.taps import Tap
from teleop_recorder.config.rig import Rig, pose_topic
from teleop_recorder.config.streams import Stream

_SAMPLES = 20
_JPEG_SHARE = 0.1


def look(rig: Rig, namespace: str) -> tuple[list[Finding], float]:
    """The findings, and the bytes a second to be written; 0 while that is not known."""
    streams = [each for each in rig.streams() if each.role not in ("tf", "info")]
    with listener("teleop_doctor", rig.use_sim_time, namespace) as node:
        live = LiveStreams(node, streams)
        samples: dict[str, list[bytes]] = {}

        def step() -> bool:
            live.poll_graph()
            for burst in live.drain(time.monotonic_ns()):
                kept = samples.setdefault(burst.channel.topic, [])
                kept += burst.payloads
                del kept[: -1 if burst.channel.type.endswith("Image") else -_SAMPLES]
            waiting = (m for m, tap in live.members if tap.channel and m.stream.steady)
            return all(monitor.count > _SAMPLES for monitor in waiting)

        listen(node, step, least_s=2)
        live.check(time.monotonic_ns())
        live.review(time.monotonic_ns())
        problems = live.problems()
        findings: list[Finding] = []
        load, complete = 0.0, True
        for monitor, tap in live.members:
            stream, payloads = monitor.stream, samples.get(tap.topic, [])
            found = list(_stream(rig, monitor, tap, problems.get(stream)))
            if tap.channel:
                messages = [decode(payload, tap.channel.type) for payload in payloads]
                found += _contents(node, rig, stream, tap.channel.type, messages)
            findings += found or [Finding("topic", "ok", _summary(monitor, tap), None, stream.name)]
            if payloads and monitor.period_ns:
                shrunk = stream.jpeg_quality and stream.role == "camera"
                size = len(payloads[-1]) * (_JPEG_SHARE if shrunk else 1)
                load += size * SECOND_NS / monitor.period_ns
            complete &= bool(payloads) or stream.role != "camera"
        return findings, load if complete else 0


def _summary(monitor: Monitor, tap: Tap) -> str:
    kind = tap.channel.type.rpartition("/")[2] if tap.channel else "no type"
    rate = f" at {SECOND_NS / monitor.period_ns:.0f} Hz" if monitor.period_ns else ""
    age = f", {monitor.offset_ns / 1e6:.0f} ms old" if monitor.offset_ns is not None else ""
    return f"{monitor.stream.name}: {tap.topic}, {kind}{rate}{age}"


def _started_by_us(rig: Rig, stream: Stream) -> bool:
    owner = stream.name.partition(".")[0]
    if stream.role == "pose":
        return stream.topic == pose_topic(owner)
    if stream.role == "action":
        return rig.arms[owner].driven
    if (camera := rig.cameras.get(owner)) is None:
        return False
    mate = rig.cameras.get(camera.stereo_with or "")
    return bool(camera.device or camera.driver or (mate and mate.driver))


def _stream(rig: Rig, monitor: Monitor, tap: Tap, problem: str | None) -> Iterator[Finding]:
    stream = monitor.stream
    name = stream.name
    if not tap.publishers and _started_by_us(rig, stream):
        yield Finding("topic", "ok", f"{name}: {tap.topic} starts with the recording", None, name)
        return
    if stream.role == "input" and not tap.publishers:
        problem = f"{name}: no publisher on {tap.topic}"
    if problem:
        fix = "start what publishes it, in this ROS_DOMAIN_ID, or correct the rig's topic"
        check = "topic"
        if tap.unusable:
            fix = "source the workspace that holds this message package"
        elif monitor.wrong_clock:
            check, (problem, _, fix) = "clock", problem.rpartition("; ")
        yield Finding(check, "fail" if stream.required else "warn", problem, fix, name)
        return
    if stream.role == "camera" and (rig.cameras[name].device or rig.cameras[name].driver):
        text = f"{name}: {tap.topic} is already published, and recording starts it again"
        yield Finding("topic", "warn", text, "stop it, or remove `driver` or `device`", name)
    if monitor.zero_stamps:
        text = f"{name}: its stamps are zero, so it is timed on arrival"
        if stream.steady:  # A command with no stamp is usual: it means "now".
            yield Finding("clock", "warn", text, "have its driver set header.stamp", name)
    if monitor.lost:
        text = f"{name}: {monitor.lost} messages were lost in transport"
        yield Finding("transport", "warn", text, "see the other transport findings", name)
    span_ns = monitor.times[-1] - monitor.times[0] if monitor.times else 0
    wanted = stream.rate or rig.fps
    if stream.steady and span_ns > 0:
        rate = (len(monitor.times) - 1) * SECOND_NS / span_ns
        if rate < 0.9 * wanted:
            text = f"{name}: {tap.topic} runs at {rate:.1f} Hz, below {wanted:g}"
            fix = "raise its rate (a camera slows in dim light or on a full USB bus), or lower fps"
            yield Finding("rate", "warn", text, fix, name)


def _contents(
    node: Node, rig: Rig, stream: Stream, type_name: str, messages: list[Any]
) -> Iterator[Finding]:
    owner, kind = stream.name.partition(".")[0], type_name.rpartition("/")[2]
    messages = [each for each in messages if each is not None]
    problems: Iterator[contents.Problem] = iter(())
    if stream.role in ("camera", "depth"):
        problems = contents.image(rig.cameras[owner], stream.role, kind, messages)
    elif stream.role == "pose" and kind != "PoseStamped":
        problems = iter([(f"is a {kind}, not a PoseStamped", "give a PoseStamped topic")])
    elif stream.role in ("state", "action", "leader"):
        order = controller_joints(node, stream.topic) if kind == "Float64MultiArray" else ()
        problems = contents.joints(rig.arms[owner], stream, kind, messages, order)
    for text, fix in problems:
        yield Finding("content", "fail", f"{stream.name}: {stream.topic} {text}", fix, stream.name)

"""Stream health as a REP 107 diagnostics message."""

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from teleop_recorder.capture.recorder.health import Monitor
from teleop_recorder.capture.recorder.streams import LiveStreams
from teleop_recorder.capture.recorder.sync import Synchroniser
from teleop_recorder.config.streams import Stream

_DRIFT_EVERY = 15


class Diagnostics:
    def __init__(self, rig_name: str, streams: LiveStreams, sync: Synchroniser) -> None:
        self._rig_name, self._streams, self._sync = rig_name, streams, sync
        self._counts: dict[str, tuple[int, int]] = {}
        self._drifts: dict[str, float | None] = {}
        self._reports = 0

    def report(
        self,
        now_ns: int,
        problems: dict[Stream, str],
        losing: dict[str, str],
        disk_minutes: float | None,
    ) -> DiagnosticArray:
        self._reports += 1
        statuses = []
        for monitor in self._streams.monitors:
            stream = monitor.stream
            text = problems.get(stream) or losing.get(stream.name)
            if not text and monitor.zero_stamps and stream.steady:
                text = f"{stream.name}: stamps are zero, so receive times are used"
            level = DiagnosticStatus.WARN if text else DiagnosticStatus.OK
            if stream in problems and stream.required:
                level = DiagnosticStatus.ERROR
            statuses.append(self._status(stream.name, level, text, self._values(monitor, now_ns)))
        totals = {
            "frames": self._sync.frames,
            "sets": self._sync.sets,
            "disk_minutes": disk_minutes,
        }
        statuses.append(self._status("recorder", DiagnosticStatus.OK, None, totals))
        message = DiagnosticArray(status=statuses)
        seconds, nanoseconds = divmod(self._streams.ros_ns(), 10**9)
        message.header.stamp = Time(sec=seconds, nanosec=nanoseconds)
        return message

    def _values(self, monitor: Monitor, now_ns: int) -> dict[str, float | None]:
        name = monitor.stream.name
        before_ns, before = self._counts.get(name, (now_ns, 0))
        self._counts[name] = now_ns, monitor.count
        if self._reports % _DRIFT_EVERY == 0:
            self._drifts[name] = monitor.drift_ppm()
        return {
            "rate_hz": (monitor.count - before) * 1e9 / (now_ns - before_ns or 2**63),
            "age_ms": _ms(now_ns - monitor.heard_ns if monitor.heard_ns else None),
            "lost": monitor.lost,
            "never_published": monitor.missed,
            "skew_ms": _ms(self._sync.skews_ns.get(name)),
            "clock_offset_ms": _ms(monitor.offset_ns),
            "drift_ppm": self._drifts.get(name),
        }

    def _status(
        self, name: str, level: bytes, text: str | None, values: dict[str, float | None]
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=level,
            name=f"teleop_recorder: {name}",
            message=text or "OK",
            hardware_id=self._rig_name,
            values=[
                KeyValue(key=key, value=str(round(value, 1)))
                for key, value in values.items()
                if value is not None
            ],
        )


def _ms(nanoseconds: int | None) -> float | None:
    return None if nanoseconds is None else nanoseconds / 1e6

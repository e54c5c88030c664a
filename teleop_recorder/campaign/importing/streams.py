"""Find a rig's streams among a bag's topics."""

from collections.abc import Mapping

from segment_marker.errors import TeleopError, suggest
from teleop_recorder.bags.cdr import stamps_ns
from teleop_recorder.bags.foreign.storage import Topics
from teleop_recorder.bags.foreign.survey import Survey, TopicSurvey
from teleop_recorder.bags.types import is_stamped, types_of
from teleop_recorder.campaign.header import StreamRecord
from teleop_recorder.campaign.importing.cuts import Span
from teleop_recorder.campaign.importing.marked import ARMS_TOPIC, SECOND_NS, is_simulation_time
from teleop_recorder.config.rig import Rig
from teleop_recorder.config.streams import Stream

_COMMANDS = ("action", "policy", "info")
_UNMISSED = ("info", "tf", "input")


def stream_records(
    rig: Rig, found: Survey, listed: Topics, namespace: str, notes: list[str]
) -> dict[str, StreamRecord]:
    """Raises, naming every required stream that the bag cannot give."""
    records, problems = {}, []
    for stream in rig.streams():
        topic = _topic_of(stream, listed, namespace)
        packed = f"{topic}/compressed" if stream.jpeg_quality else None
        held = found.topics.get(topic) or found.topics.get(packed or "")
        problem = None
        if not held:
            problem = _absence(topic, found, listed)
        elif listed.encodings[held.channel.topic] != "cdr":
            problem = f"{topic} is encoded as {listed.encodings[held.channel.topic]!r}, not as CDR"
        else:
            try:
                types_of(held.channel)
            except TeleopError as error:
                problem = str(error)
        if problem and stream.required:
            problems.append(f"{stream.name}: {problem}")
        elif problem and stream.role not in _UNMISSED:
            notes.append(f"optional stream {stream.name}: {problem}")
        stamped = not held or is_stamped(held.channel)
        records[stream.name] = StreamRecord(
            topic=topic,
            role=stream.role,
            type=held.channel.type if held else None,
            required=stream.required,
            clock="stamp" if stamped and stream.clock == "stamp" else "receive",
            latency_ns=stream.latency_ns,
            compressed_topic=packed,
        )
    if problems:
        raise TeleopError("\n  ".join([f"it does not fit the rig {rig.name}:", *problems]))
    return records


def _topic_of(stream: Stream, listed: Topics, namespace: str) -> str:
    bare = stream.topic.lstrip("/")
    names = [f"{namespace}/{bare}"] * (stream.topic == bare) + [f"/{bare}", bare]
    return next((name for name in names if name in listed.channels), names[0])


def _absence(topic: str, found: Survey, listed: Topics) -> str:
    if topic in listed.channels:
        return f"the bag has no messages on {topic}"
    if stem := [each for each in found.topics if each.endswith(topic) or each.startswith(topic)]:
        return f"the bag has no topic {topic}; did you mean {min(stem, key=len)!r}?"
    return f"the bag has no topic {topic}; {suggest(topic, found.topics)}"


def standing_topics(
    rig: Rig, records: Mapping[str, StreamRecord], found: Survey, namespace: str
) -> set[str]:
    """Those whose last message stays in force until the next."""
    topics = {namespace + ARMS_TOPIC, "/tf_static"}
    for topic, each in found.topics.items():
        if each.channel.latched or each.channel.type == "sensor_msgs/msg/CameraInfo":
            topics.add(topic)
    for stream in rig.streams():
        if stream.role in _COMMANDS or (stream.role == "sensor" and not stream.steady):
            topics.add(records[stream.name].topic)
    # An old measurement is no measurement, whatever its publisher's QoS.
    topics -= {records[stream.name].topic for stream in rig.streams() if stream.steady}
    return topics & found.topics.keys()


def simulation_span(rig: Rig, records: Mapping[str, StreamRecord], found: Survey) -> Span | None:
    """The bag's simulation time, if it is on one: by /clock, or else by the densest stream."""
    steady = [records[each.name] for each in rig.streams() if each.steady]
    stamped = [found.topics.get(each.topic) for each in steady if each.clock == "stamp"]
    streams = sorted(filter(None, stamped), key=lambda each: len(each.log_ns))
    if source := found.topics.get("/clock", streams[-1] if streams else None):
        first_ns, last_ns = stamps_ns(list(source.outer))
        if 0 <= first_ns < last_ns and (rig.use_sim_time or _is_simulated(source, streams)):
            return first_ns, last_ns + 1
    if rig.use_sim_time:
        raise TeleopError("the rig has use_sim_time, but it has no /clock or stamps that advance")
    return None


def _is_simulated(source: TopicSurvey, streams: list[TopicSurvey]) -> bool:
    """Whether all streams share a clock that is /clock, or that no crystal would keep so badly."""
    first_ns, last_ns = stamps_ns(list(source.outer))
    ends = [stamps_ns([each.outer[1]])[0] - int(each.log_ns[-1]) for each in (source, *streams)]
    if not streams or not is_simulation_time(last_ns, int(source.log_ns[-1])):
        return False
    slip_ns = abs(ends[0] - (first_ns - int(source.log_ns[0])))
    unsteady = slip_ns > max(SECOND_NS // 4, (last_ns - first_ns) // 1000)
    return max(ends) - min(ends) < 5 * SECOND_NS and (source.channel.topic == "/clock" or unsteady)

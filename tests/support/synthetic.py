"""Campaigns made without ROS, whose right rows are known.

Frames carry their own number, and joints are `position(seconds)`:

    campaign = make_campaign(tmp_path / "campaign")
    episode = add_episode(campaign, seconds=2)
    add_episode(campaign, streams={"wrist": camera(rate=22, kind="raw")}, marks=[...])

Times are in seconds from the episode's start mark. Streams run from ROLL before it to ROLL after
the end. Frame n of a camera is taken at `n / rate - ROLL + phase`.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import yaml

from segment_marker.marks import Mark
from teleop_recorder.bags.cdr import encode_string
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.mcap_writer import McapWriter
from teleop_recorder.bags.types import is_stamped, standard_types, with_definition
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.describe import describe_episode
from teleop_recorder.campaign.episode import HEADER, MARKS
from teleop_recorder.campaign.header import StreamRecord
from teleop_recorder.config.rig import Rig

START_NS = 1_800_000_000 * 10**9
ROLL = 0.5
JOINTS = ("shoulder", "elbow", "gripper")
COMMAND_LEAD = 0.1
"""A default command sent at t is `position(t + COMMAND_LEAD)`."""
BITS = 16

RIG = {
    "name": "bench",
    "fps": 30,
    "cameras": {
        "wrist": {"topic": "/wrist/image_raw/compressed", "view": "wrist"},
        "head": {"topic": "/head/image_raw/compressed", "view": "egocentric"},
    },
    "arms": {
        "main": {
            "joints": list(JOINTS),
            "state": "/follower/joint_states",
            "action": "/follower/commands",
        }
    },
}
PROTOCOL = {
    "name": "kitchen",
    "tasks": {
        "cube_to_bowl": {
            "instruction": "Put the {object} in the bowl",
            "segments": [
                {"name": "approach", "instruction": "Move above the {object}"},
                {"name": "grasp", "instruction": "Grasp the {object}"},
                {"name": "place", "instruction": "Put it in the bowl"},
            ],
        }
    },
    "failure_causes": ["slip", "misgrasp"],
    "conditions": {"object": ["red cube", "sponge"]},
}


def ns(seconds):
    return round(seconds * 1e9)


def position(seconds, joints=3):
    """Shape (..., joints). Linear in time, so that interpolation is exact."""
    return np.asarray(seconds)[..., None] * 0.1 * np.arange(1, joints + 1) + np.arange(joints)


def numbered(number, size=(64, 48)):
    """A BGR frame: its number as stripes above, and plain red below."""
    width, height = size
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    pixels = np.empty((height, width, 3), np.uint8)
    pixels[: height // 2] = (bits * 255)[:, None]
    pixels[height // 2 :] = (30, 60, 200)
    return pixels


def number_of(pixels):
    """Undoes `numbered`, also after lossy coding."""
    height, width = pixels.shape[:2]
    stripes = pixels[height // 4, ((np.arange(BITS) + 0.5) * width / BITS).astype(int)]
    return int(((stripes.reshape(BITS, -1).mean(axis=1) > 127) << np.arange(BITS)).sum())


def numbered_depth(number, size=(64, 48)):
    """uint16 that uses all 16 bits; its first pixel is the number."""
    return ((np.arange(size[0] * size[1]) * 257 + number) % 65536).astype("u2").reshape(size[::-1])


def message(type_name, *fields):
    """A standard message; `type_name` is like `sensor_msgs/Image`."""
    return standard_types().types[type_name.replace("/", "/msg/")](*fields)


def serialise(value):
    return bytes(standard_types().serialize_cdr(value, value.__msgtype__))


def header(stamp_ns, frame=""):
    return message(
        "std_msgs/Header", message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame
    )


def joint_state(stamp_ns, names, positions, velocities=(), efforts=()):
    arrays = (np.array(each, float) for each in (positions, velocities, efforts))
    return message("sensor_msgs/JointState", header(stamp_ns), list(names), *arrays)


def raw_image(stamp_ns, pixels, encoding="bgr8"):
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    height, width = pixels.shape[:2]
    step = len(data) // height
    return message("sensor_msgs/Image", header(stamp_ns), height, width, encoding, 0, step, data)


def compressed_image(stamp_ns, data, label="bgr8; jpeg compressed bgr8"):
    data = np.frombuffer(data, np.uint8)
    return message("sensor_msgs/CompressedImage", header(stamp_ns), label, data)


def pose_stamped(stamp_ns, xyz, quaternion):
    parts = message("geometry_msgs/Point", *xyz), message("geometry_msgs/Quaternion", *quaternion)
    return message(
        "geometry_msgs/PoseStamped", header(stamp_ns), message("geometry_msgs/Pose", *parts)
    )


@dataclass(frozen=True)
class Source:
    """`make(number, seconds, stamp_ns)` gives a message, a list of them, or None for none.

    It may give bytes if `type` is set.
    """

    make: object
    rate: float = 30
    phase: float = 0
    delay: float = 0.002
    """From the moment to its receipt; a number, or a function of the moment."""
    stamp: object = None
    """Maps the true time in nanoseconds to the stamp."""
    drop: tuple = ()
    """(from, to) spans in which nothing is sent."""
    type: str = ""
    definition: tuple | None = None

    def but(self, **changes):
        return replace(self, **changes)

    def messages(self, start_ns, seconds):
        """Log time, type and payload."""
        for number in range(int((seconds + 2 * ROLL) * self.rate) + 1):
            at = number / self.rate - ROLL + self.phase
            if any(first <= at < last for first, last in self.drop):
                continue
            true_ns = start_ns + ns(at)
            made = self.make(number, at, self.stamp(true_ns) if self.stamp else true_ns)
            log_ns = true_ns + ns(self.delay(at) if callable(self.delay) else self.delay)
            for each in [] if made is None else made if isinstance(made, list) else [made]:
                if isinstance(each, bytes):
                    yield log_ns, self.type, each
                else:
                    yield log_ns, each.__msgtype__, serialise(each)


def camera(kind="jpeg", size=(64, 48), payloads=None, **options):
    """`kind` is jpeg, png, raw, depth or compressedDepth. `payloads` are JPEG files to cycle."""

    def make(number, _, stamp_ns):
        if payloads:
            return compressed_image(stamp_ns, payloads[number % len(payloads)])
        if kind == "raw":
            return raw_image(stamp_ns, numbered(number, size))
        if kind == "depth":
            return raw_image(stamp_ns, numbered_depth(number, size), "16UC1")
        if kind == "compressedDepth":
            data = bytes(12) + cv2.imencode(".png", numbered_depth(number, size))[1].tobytes()
            return compressed_image(stamp_ns, data, "16UC1; compressedDepth png")
        data = cv2.imencode(f".{kind}", numbered(number, size))[1]
        return compressed_image(stamp_ns, data, f"bgr8; {kind} compressed bgr8")

    return Source(make, **options)


def joints(names=JOINTS, motion=None, lead=0.0, velocity=False, rate=100, **options):
    """JointState messages of `motion(seconds + lead)`, by default `position`."""
    motion = motion or (lambda at: position(at, len(names)))

    def make(_, at, stamp_ns):
        speeds = (motion(at + lead + 1e-3) - motion(at + lead)) / 1e-3 if velocity else ()
        return joint_state(stamp_ns, names, motion(at + lead), speeds)

    return Source(make, rate, **options)


def poses(rate=50, **options):
    """At `position(seconds)`, and turned about z by one radian a second."""

    def make(_, at, stamp_ns):
        return pose_stamped(stamp_ns, position(at), (0, 0, np.sin(at / 2), np.cos(at / 2)))

    return Source(make, rate, **options)


def wrench(rate=200, **options):
    """Force and torque are `position(seconds, 6)`."""

    def make(_, at, stamp_ns):
        halves = (message("geometry_msgs/Vector3", *v) for v in position(at, 6).reshape(2, 3))
        value = message("geometry_msgs/Wrench", *halves)
        return message("geometry_msgs/WrenchStamped", header(stamp_ns), value)

    return Source(make, rate, **options)


def default_sources(rig):
    """For each stream of the rig that has an obvious one, by the rig's name for it."""
    found = {}
    for stream in rig.streams():
        owner = stream.name.partition(".")[0]
        packed = "compressed" in stream.topic
        if stream.role == "camera":
            found[stream.name] = camera("jpeg" if packed else "raw")
        elif stream.role == "depth":
            found[stream.name] = camera("compressedDepth" if packed else "depth")
        elif stream.role == "state":
            found[stream.name] = joints(rig.arms[owner].joints, velocity=True)
        elif stream.role == "action":
            found[stream.name] = joints(rig.arms[owner].action_names, lead=COMMAND_LEAD, rate=50)
        elif stream.role == "pose":
            found[stream.name] = poses()
        elif stream.role == "sensor":
            found[stream.name] = wrench()
    return found


def make_campaign(root, protocol=PROTOCOL, operators=("op1",)):
    root = Path(root)
    root.mkdir(parents=True)
    (root / "campaign.yaml").write_text(yaml.safe_dump(protocol, sort_keys=False))
    campaign = Campaign(root)
    for operator in operators:
        consent.grant(campaign, operator)
    return campaign


def make_marks(episode_id, script, start_ns, seconds, marks=(), outcome="success"):
    """The start, segments of equal length unless `marks` has its own, `marks`, and the end.

    Each of `marks` is (seconds, kind) or (seconds, kind, fields), such as
    (1.2, "failure", {"cause": "slip"}). A `segment` with no fields is the script's next.
    """
    steps = iter(script.steps)
    events = [(0, "start", {"task": script.task, "conditions": dict(script.conditions)}), *marks]
    if not any(each[1] == "segment" for each in marks):
        count = len(script.steps)
        events += [(seconds * n / count, "segment") for n in range(1, count)]
    events.append((seconds, "end", {"outcome": outcome}))
    made = []
    for seq, (at, kind, *rest) in enumerate(sorted(events, key=lambda each: each[0])):
        fields = dict(*rest)
        if kind in ("start", "segment") and "segment" not in fields:
            step = next(steps)
            fields |= {"segment": step.name, "instruction": step.instruction}
        made.append(
            Mark(episode=episode_id, seq=seq, kind=kind, **{"stamp_ns": start_ns + ns(at)} | fields)
        )
    return made


def source_bursts(sources, start_ns, seconds):
    """One burst a message, from sources by topic."""
    bursts = []
    for topic, source in sources.items():
        channels = {}
        for log_ns, type_name, payload in source.messages(start_ns, seconds):
            if type_name not in channels:
                definition = source.definition or with_definition(Channel(topic, type_name))
                channels[type_name] = Channel(topic, type_name, definition=definition)
            bursts.append(Burst.of(channels[type_name], payload, log_ns))
    return bursts


def json_burst(channel, value, log_ns):
    return Burst.of(channel, encode_string(value.to_json()), log_ns)


def write_bag(folder, bursts, chunk_bytes=1 << 20):
    writer = McapWriter(Path(folder), chunk_bytes)
    for burst in sorted(bursts, key=lambda each: each.received_ns[0]):
        writer.write(burst)
    writer.close()
    return Path(folder)


def add_episode(
    campaign,
    rig=RIG,
    *,
    seconds=2.0,
    streams=None,
    marks=(),
    outcome="success",
    task=None,
    conditions=None,
    operator="op1",
    start_ns=None,
    number=None,
    extra=(),
    chunk_bytes=1 << 20,
):
    """Write an episode as the recorder would, an hour after the campaign's last.

    `streams` replaces sources by stream name (None: nothing was sent), or adds them by topic.
    `extra` are further bursts.
    """
    rig = rig if isinstance(rig, Rig) else Rig.model_validate(rig)
    protocol = campaign.protocol
    number = len(campaign.episode_ids()) if number is None else number
    start_ns = START_NS + number * 3600 * 10**9 if start_ns is None else start_ns
    chosen = {key: values[0] for key, values in protocol.conditions.items()} | (conditions or {})
    script = protocol.script(task or next(iter(protocol.tasks)), chosen)
    episode_id = f"20270115-{number:06d}-000-synthetic"
    topics = {stream.name: "/" + stream.topic.lstrip("/") for stream in rig.streams()}
    sources = default_sources(rig) | (streams or {})
    by_topic = {topics.get(name, name): each for name, each in sources.items() if each}
    bursts = [*source_bursts(by_topic, start_ns, seconds), *extra]
    channels = {burst.channel.topic: burst.channel for burst in bursts}
    records = {}
    for stream in rig.streams():
        channel = channels.get(topics[stream.name])
        records[stream.name] = StreamRecord(
            topic=topics[stream.name],
            role=stream.role,
            type=channel and channel.type,
            required=stream.required,
            clock=stream.clock if not channel or is_stamped(channel) else "receive",
            latency_ns=stream.latency_ns,
            compressed_topic=f"{stream.topic}/compressed" if stream.jpeg_quality else None,
        )
    described = describe_episode(episode_id, rig, protocol, script, operator, records, {})
    bursts.insert(0, json_burst(HEADER, described, max(start_ns - ns(ROLL), 0)))
    for mark in make_marks(episode_id, script, start_ns, seconds, marks, outcome):
        bursts.append(json_burst(MARKS, mark, mark.log_ns))
    episode = campaign.episode(episode_id)
    write_bag(episode.folder, bursts, chunk_bytes)
    episode.annotations_file.touch()
    return episode

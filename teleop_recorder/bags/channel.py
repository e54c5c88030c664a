"""What a bag says about one topic, and a run of its messages."""

from dataclasses import dataclass, field
from typing import Any

Qos = dict[str, Any]
"""One publisher's QoS, as version 9 of rosbag2's metadata spells it."""

FOREVER = {"sec": 9223372036, "nsec": 854775807}


def qos(*, reliable: bool = True, latched: bool = False, depth: int = 10) -> Qos:
    return {
        "history": "keep_last",
        "depth": depth,
        "reliability": "reliable" if reliable else "best_effort",
        "durability": "transient_local" if latched else "volatile",
        "deadline": dict(FOREVER),
        "lifespan": dict(FOREVER),
        "liveliness": "automatic",
        "liveliness_lease_duration": dict(FOREVER),
        "avoid_ros_namespace_conventions": False,
    }


@dataclass(frozen=True)
class Channel:
    topic: str
    type: str
    offered_qos: list[Qos] = field(default_factory=list)
    type_hash: str = ""
    definition: tuple[str, str] | None = None
    """Encoding and text. Left out, it is read from the installed message package."""

    @property
    def latched(self) -> bool:
        durabilities = {each["durability"] for each in self.offered_qos}
        return durabilities == {"transient_local"}


@dataclass(slots=True)
class Burst:
    """Consecutive serialised messages of one topic, as parallel lists."""

    channel: Channel
    payloads: list[bytes]
    received_ns: list[int]
    sent_ns: list[int]

    @classmethod
    def of(cls, channel: Channel, payload: bytes, at_ns: int) -> "Burst":
        return cls(channel, [payload], [at_ns], [at_ns])

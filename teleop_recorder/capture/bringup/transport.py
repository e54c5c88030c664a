"""The DDS environment of what we start."""

import fcntl
import os
import random
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.config.shipped import shipped

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def transport_environment() -> dict[str, str]:
    """What to add to the environment: our Fast DDS profile, unless the user has set one up."""
    theirs = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    if (
        any(os.environ.get(name) for name in theirs)
        or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    ):
        return {}
    return dict.fromkeys(PROFILE_VARIABLES, str(shipped("fastdds.xml")))


def remove_dead_segments() -> None:
    """Free the 64 MB that each killed process leaves in /dev/shm, as `fastdds shm clean` does."""
    for lock in Path("/dev/shm").glob(f"fast*_{'[0-9a-f]' * 16}_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with suppress(OSError), lock.open("rb") as file:
            # A new owner may not have taken its lock yet.
            if segment.stat().st_size >= 64 << 20 and time.time() - lock.stat().st_mtime > 5:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """The environment for a ROS domain that nothing on this machine uses and none can leave."""
    taken = {os.environ.get("ROS_DOMAIN_ID")}
    # These domains' ports lie above Linux's ephemeral range, and robots rarely use them.
    for domain in random.SystemRandom().sample(range(215, 232), 17):
        if str(domain) in taken or _in_use(domain):
            continue
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0teleop_recorder.domain.{domain}")
            except OSError:
                continue
            yield {
                "ROS_DOMAIN_ID": str(domain),
                "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
                "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
                # Each of these could lead to another machine.
                "ROS_STATIC_PEERS": "",
                "ROS_DISCOVERY_SERVER": "",
                **dict.fromkeys(PROFILE_VARIABLES, str(shipped("fastdds.xml"))),
            }
            return
    raise TeleopError("ROS domains 215 to 231 are all in use on this machine")


def _in_use(domain: int) -> bool:
    """Every DDS participant listens on a UDP port in its domain's block of 250."""
    rows = Path("/proc/net/udp").read_text().splitlines()[1:]
    ports = (int(row.split()[1].rpartition(":")[2], 16) for row in rows)
    return any((port - 7400) // 250 == domain for port in ports)

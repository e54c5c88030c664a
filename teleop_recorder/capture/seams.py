"""The names of what does each of the four jobs that the ROS wheels have no package for."""

import os
from importlib.util import find_spec

from teleop_recorder.bags.writer import choose_writer

BRING_UP_VARIABLE = "TELEOP_BRING_UP"
"""Set by whatever starts the nodes, since they cannot tell."""


def frames_library() -> str | None:
    return "tf2_ros" if find_spec("tf2_ros") else None


def describe_seams() -> dict[str, str]:
    from teleop_recorder.capture.recorder.matchers import choose_matcher

    return {
        "bring_up": os.environ.get(BRING_UP_VARIABLE, "by hand"),
        "writer": choose_writer().NAME,
        "matching": choose_matcher().NAME,
        "frames": frames_library() or "episode header only",
    }

"""Play an episode, or one segment of it, with every topic under /replay."""

from pathlib import Path

from launch import LaunchDescription

from teleop_recorder.capture.bringup.launching import Given, launch_description
from teleop_recorder.capture.bringup.replay import replay_nodes
from teleop_recorder.capture.bringup.spec import NodeSpec

ARGUMENTS = {
    "episode": ("The episode's folder.", None),
    "segment": ("Play only the segment with this name.", ""),
    "rate": ("Speed; 1 is real time.", "1"),
    "loop": ("Play it again and again.", "false"),
}


def nodes(given: Given) -> list[NodeSpec]:
    episode = Path(given["episode"])
    return replay_nodes(episode, given["segment"], given.number("rate"), given.flag("loop"))


def generate_launch_description() -> LaunchDescription:
    return launch_description(ARGUMENTS, nodes)

"""The operator node's entry point: files and parameters become plain values."""

import json
import threading
from collections.abc import Sequence

from rclpy.node import Node

from segment_marker.choices import Choice
from segment_marker.controller import Setup
from segment_marker.errors import TeleopError
from segment_marker.inputs.settings import Input
from segment_marker.machine import OTHER_CAUSE
from segment_marker.node.run import run_operator
from teleop_recorder.campaign import consent
from teleop_recorder.capture.memory import Launched
from teleop_recorder.capture.node import (
    memory_parameter,
    parameter,
    rig_parameter,
    run_node,
    session_parameter,
)
from teleop_recorder.capture.steward.trial import StoredTrials
from teleop_recorder.config.protocol import choose
from teleop_recorder.config.rig import ros_name


def _first_choice(campaign: Launched, task: str, operator: str, conditions: str) -> Choice:
    try:
        pairs = json.loads(conditions or "[]")
    except ValueError:
        pairs = None
    if not isinstance(pairs, list) or not all(isinstance(pair, str) for pair in pairs):
        raise TeleopError(
            f'conditions should be a JSON list like ["key=value"], not {conditions!r}'
        )
    return Choice(
        task=choose("task", task, campaign.protocol.tasks),
        operator=consent.require(campaign, operator) if operator else None,
        conditions=campaign.protocol.read_conditions(pairs),
    )


def _with_known_causes(settings: Input, causes: Sequence[str]) -> Input:
    """Bound causes in the campaign's spelling, so that one cause never gets two labels."""

    def spelled(binding: str) -> str:
        action, _, cause = binding.partition(":")
        return f"cause:{choose('failure cause', cause, causes)}" if cause else action

    bindings = {button: spelled(binding) for button, binding in settings.bindings.items()}
    action = settings.action and spelled(settings.action)
    return settings.model_copy(update={"bindings": bindings, "action": action})


def _run(node: Node, stopping: threading.Event) -> None:
    rig = rig_parameter(node)
    campaign = parameter(node, "campaign", "", "The campaign folder; empty only drives the arms.")
    task = parameter(node, "task", "", "The task to record.")
    conditions = parameter(node, "conditions", "", 'A JSON list of "key=value".')
    operator = parameter(
        node, "operator", "", "The operator's id; empty leaves it to the recorder."
    )
    has_steward = parameter(node, "steward", False, "Take guidance from a steward, and miss it.")
    memory = memory_parameter(node)
    book = Launched(campaign, memory) if campaign else None
    setup = Setup(
        book,
        (book.recall() or _first_choice(book, task, operator, conditions)) if book else None,
        stored_trial=StoredTrials(book, rig) if book and has_steward else None,
        forgetful=not memory,
        driven=rig.driven,
        needs_recorder=parameter(
            node, "needs_recorder", True, "False marks into somebody else's `ros2 bag record`."
        ),
        session=session_parameter(node),
        sim_time=bool(node.get_parameter("use_sim_time").value),
    )
    causes = (*book.protocol.failure_causes, OTHER_CAUSE) if book else ()
    run_operator(
        node,
        stopping,
        setup,
        [_with_known_causes(each, causes) if book else each for each in rig.inputs],
        cause_services={ros_name(cause.replace(" ", "_"))[:100]: cause for cause in causes},
        screen=parameter(node, "screen", True, "One large prompt in the terminal, or log lines."),
        sounds=parameter(node, "sounds", True, "A distinct sound for each event."),
    )


if __name__ == "__main__":
    run_node("operator", _run)

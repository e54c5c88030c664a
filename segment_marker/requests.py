"""Which presses from a screen are obeyed. A screen can stop the arms, but never move them."""

from segment_marker.errors import suggest
from segment_marker.gestures import Moment
from segment_marker.machine import Machine
from segment_marker.messages import Request

MAX_AGE_NS = 5_000_000_000
_MARKING = ("advance", "skip", "fail", "abort", "undo", "discard")
_INTERVENING = ("intervene", "release")


def refusal_of(request: Request, machine: Machine, driven: bool) -> str | None:
    """Why a press other than `stop` is not obeyed. What is not listed here is refused."""
    action = request.action or ""
    if action == "engage":
        return "only a button at the rig can engage the arms"
    if driven and (action in _INTERVENING or (action == "undo" and machine.undoes_intervention)):
        return "only a button at the rig can begin or end an intervention"
    known = [*_MARKING, *_INTERVENING, *(f"cause:{cause}" for cause in machine.causes), "stop"]
    if action not in known:
        return f"it is not an action; {suggest(action, known)}"
    return "it was pressed too long ago" if request.age_ns > MAX_AGE_NS else None


def pressed_at(request: Request, received: Moment, sim_time: bool) -> Moment:
    age_ns = request.age_ns if request.age_ns <= MAX_AGE_NS else 0
    # Simulation time has no known rate, so it cannot be counted back.
    ros_ns = received.ros_ns - (0 if sim_time else age_ns)
    return Moment(ros_ns, received.wall_ns - age_ns, received.steady_ns - age_ns)

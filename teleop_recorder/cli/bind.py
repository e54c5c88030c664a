"""`teleop bind`: learn bindings by asking for each press."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from segment_marker.errors import TeleopError, printable

NextPress = Callable[[float], str | None]
Action = Annotated[
    list[str] | None,
    typer.Option(help="What to bind; repeat it. Default: advance, fail and undo."),
]


def bind(
    rig: Annotated[Path | None, typer.Argument(help="The rig file to change.")] = None,
    action: Action = None,
    topic: Annotated[str | None, typer.Option(help="Learn from this topic, not a pedal.")] = None,
    name: Annotated[str | None, typer.Option(help="Part of the pedal's name.")] = None,
    usb_id: Annotated[str | None, typer.Option(help="The pedal's id, such as 3553:b001.")] = None,
    path: Annotated[Path | None, typer.Option(help="The pedal's event node.")] = None,
    wait: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for each press.")] = 30,
    show: Annotated[bool, typer.Option("--list", help="List input devices and stop.")] = False,
) -> None:
    """Press each button when asked, and the rig file gets the bindings."""
    from pydantic import ValidationError

    from segment_marker.actions import read_binding
    from segment_marker.inputs.discovery import event_nodes
    from segment_marker.inputs.fields import ANY_MESSAGE
    from segment_marker.inputs.settings import JOY_TYPE, Input
    from teleop_recorder.config.edit_inputs import save_input
    from teleop_recorder.config.rig import load_rig

    if show:
        rows = [printable(f"{n.usb_id}  {n.path}  {n.name}") for n in event_nodes() if n.keys]
        print("\n".join(rows) or "No input device with keys was found.")
        return
    if rig is None:
        raise TeleopError("name the rig file: teleop bind RIG")
    pedals = [each for each in load_rig(rig).inputs if each.type == "pedal"]
    given = {"topic": topic, "name": name, "usb_id": usb_id, "path": path and str(path.absolute())}
    entry: dict[str, Any] = {"type": "joy" if topic else "pedal"}
    entry |= {key: value for key, value in given.items() if value}
    if len(entry) == 1 and pedals:
        entry |= pedals[0].model_dump(include={"name", "usb_id", "path"}, exclude_none=True)
    try:
        settings = Input.model_validate(entry)
        actions = [read_binding(each) for each in action or ("advance", "fail", "undo")]
    except ValidationError as error:
        raise TeleopError("; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors())) from None
    except ValueError as error:
        raise TeleopError(str(error)) from None

    with ExitStack() as stack:
        if settings.topic:
            try:
                from segment_marker.node.learn import topic_presses
            except ImportError as error:
                raise TeleopError(f"learning from a topic needs ROS 2: {error}") from None
            type_name, next_press = stack.enter_context(topic_presses(settings.topic, wait))
            if type_name != JOY_TYPE:
                entry |= {"type": "topic", "message_type": type_name}
            if type_name in ("std_msgs/msg/Bool", "std_msgs/msg/Empty"):
                actions = actions[:1]
        else:
            next_press = stack.enter_context(_pedal_presses(settings))
        learned = _ask(actions, next_press, wait)
    if ANY_MESSAGE in learned:
        entry["action"] = learned[ANY_MESSAGE]
    else:
        numbered = entry["type"] == "joy"
        entry["bindings"] = {
            int(b) if numbered and b.isdigit() else b: a for b, a in learned.items()
        }
    save_input(rig, entry)
    print(f"Saved in {rig}.")


def _ask(actions: list[str], next_press: NextPress, wait_s: float) -> dict[str, str]:
    learned: dict[str, str] = {}
    for action in actions:
        print(f"Press and release the button for {action}.", flush=True)
        deadline = time.monotonic() + wait_s
        while (button := next_press(deadline - time.monotonic())) in learned:
            print(f"  That one is {learned[str(button)]}; press another.", flush=True)
        if button is None:
            raise TeleopError(
                f"no press for {action} in {wait_s:g} s, so nothing was saved; "
                "with fewer buttons, name each one with --action (one pedal: --action solo)"
            )
        print(f"  {button!r} is {action}.", flush=True)
        learned[button] = action
    return learned


@contextmanager
def _pedal_presses(settings: Any) -> Iterator[NextPress]:
    import os
    import select

    from segment_marker.inputs.discovery import find_pedal
    from segment_marker.inputs.keycodes import KEY_MAX
    from segment_marker.inputs.pedal import EventDecoder, open_grabbed

    decoders: dict[int, EventDecoder] = {}
    down: list[str] = []
    presses: list[str] = []

    def next_press(seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        while not presses and (left := deadline - time.monotonic()) > 0:
            for descriptor in select.select(list(decoders), [], [], left)[0]:
                if not (data := os.read(descriptor, 6144)):
                    raise TeleopError("the pedal was unplugged, so nothing was saved")
                for key, change, _ in decoders[descriptor].feed(data):
                    if change == "down":
                        down.append(key)
                    elif down:
                        # A pedal that types a combination is known by its last key.
                        presses.append(down[-1])
                        down.clear()
        return presses.pop(0) if presses else None

    with ExitStack() as stack:
        for path in find_pedal(settings, range(KEY_MAX + 1)):
            decoders[descriptor := open_grabbed(path)] = EventDecoder()
            stack.callback(os.close, descriptor)
        yield next_press

"""The console's routes."""

from typing import Any

from fastapi import FastAPI, HTTPException, Response, WebSocket

from segment_marker.actions import SOLO
from segment_marker.display.sounds import SOUNDS, tone
from segment_marker.gestures import HOLD_NS
from segment_marker.inputs.settings import DEFAULT_BINDINGS, TYPE_KEY
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.capture.console.link import SAFE_ACTIONS, Link
from teleop_recorder.config.rig import Rig
from teleop_recorder.web.console.hub import Hub
from teleop_recorder.web.console.sockets import Control, send_frames
from teleop_recorder.web.security import Access
from teleop_recorder.web.server import make_app


def console_app(access: Access, rig: Rig, campaign: Campaign, hub: Hub, link: Link) -> FastAPI:
    app = make_app("console", access)
    app.router.add_event_handler("startup", hub.start)
    protocol = campaign.protocol
    hub.news["rig"] = {
        "name": rig.name,
        "campaign": protocol.name,
        "fps": rig.fps,
        "cameras": [
            {"name": name, "rate": each.rate or rig.fps} for name, each in rig.cameras.items()
        ],
        "steady": [each.name for each in rig.streams() if each.steady],
        "keys": _keys(rig),
        "solo": any(SOLO in each.buttons.values() for each in rig.inputs if each.enabled),
        "type_key": TYPE_KEY,
        "hold_ms": HOLD_NS / 1e6,
        "sounds": list(SOUNDS),
    }

    @app.get("/api/choices")
    def choices() -> dict[str, Any]:
        return {
            "tasks": {name: task.instruction for name, task in protocol.tasks.items()},
            "conditions": protocol.conditions,
            "operators": sorted(name for name, yes in consent.consents(campaign).items() if yes),
        }

    @app.get("/sounds/{name}.wav")
    def sound(name: str) -> Response:
        if name not in SOUNDS:
            raise HTTPException(404, "no such sound")
        return Response(tone(name), media_type="audio/wav")

    @app.websocket("/control")
    async def control(socket: WebSocket) -> None:
        await Control(socket, hub, link).run()

    @app.websocket("/frames")
    async def frames(socket: WebSocket) -> None:
        await send_frames(socket, hub, len(rig.cameras))

    return app


def _keys(rig: Rig) -> dict[str, str]:
    """The terminal's keys, without those that could move an arm."""
    own = [each.buttons for each in rig.inputs if each.type == "keyboard"]
    keys = own[0] if own else DEFAULT_BINDINGS["keyboard"]
    safe = (*SAFE_ACTIONS, SOLO)
    return {key: binding for key, binding in keys.items() if binding.partition(":")[0] in safe}

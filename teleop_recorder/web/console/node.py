"""The `console` node."""

import sys
import threading
from typing import Any

from segment_marker.errors import TeleopError, printable
from teleop_recorder.capture.console.link import Link
from teleop_recorder.capture.console.previews import Previews
from teleop_recorder.capture.memory import Launched
from teleop_recorder.capture.node import (
    memory_parameter,
    parameter,
    rig_parameter,
    session_parameter,
)
from teleop_recorder.web.console.hub import Hub


def console(node: Any, stopping: threading.Event) -> None:
    try:
        _serve(node, stopping)
    except (TeleopError, ImportError) as error:
        # To exit would end the launch, or have it start this node again every second.
        why = printable(str(error))
        print(f"No console: {why}. Recording goes on without it.", file=sys.stderr, flush=True)
        stopping.wait()


def _serve(node: Any, stopping: threading.Event) -> None:
    # colcon does not install FastAPI.
    from teleop_recorder.web.console.app import console_app
    from teleop_recorder.web.console.kept_token import with_kept_token
    from teleop_recorder.web.security import Access
    from teleop_recorder.web.server import serving

    rig, session = rig_parameter(node), session_parameter(node)
    folder = parameter(node, "campaign", "", "The campaign's folder.")
    campaign = Launched(folder, memory_parameter(node))
    host = parameter(node, "host", "127.0.0.1", "Where to listen. Beyond loopback, with a token.")
    port = parameter(node, "port", -1, "-1 is the usual port or the next free one; 0 is any.")
    access = with_kept_token(Access(host, None if port == -1 else port))

    hub = Hub()
    link = Link(node, session, rig.name, hub.tell)
    previews = Previews(node, [camera.topic for camera in rig.cameras.values()], hub.tell)
    hub.want = previews.want
    with previews.running(), serving(console_app(access, rig, campaign, hub, link), access) as url:
        # Not through the ROS logger, which would publish the token on /rosout.
        print(f"Console: {url}", flush=True)
        link.run(stopping)

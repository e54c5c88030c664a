"""A scene as an RViz configuration."""

from typing import Any

from teleop_recorder.capture.layouts.scene import Scene


def rviz_config(scene: Scene) -> dict[str, Any]:
    axes = {"Shape": "Axes", "Axes Length": 0.08, "Axes Radius": 0.005}
    displays = [
        _display("Grid", "Grid") | {"Cell Size": 0.1, "Plane Cell Count": 20},
        # The frames stay in view when the replay has ended.
        _display("TF", "TF") | {"Marker Scale": 0.2, "Frame Timeout": 1_000_000},
        *(_display("Image", name, topic) for name, topic in scene.cameras.items()),
        *(_display("Image", name, topic, on=False) for name, topic in scene.depths.items()),
        *(_display("Pose", name, topic) | axes for name, topic in scene.poses.items()),
        *(_display("Wrench", name, topic, on=False) for name, topic in scene.wrenches.items()),
    ]
    view = {"Class": "rviz_default_plugins/Orbit", "Distance": 1.5, "Pitch": 0.5, "Yaw": 0.8}
    return {
        "Panels": [{"Class": "rviz_common/Displays", "Name": "Displays"}],
        "Visualization Manager": {
            "Class": "",
            "Name": "root",
            "Enabled": True,
            "Value": True,
            "Global Options": {"Fixed Frame": scene.frame},
            "Displays": displays,
            # Not the default ones, which publish goals that a live robot may obey.
            "Tools": [{"Class": "rviz_default_plugins/MoveCamera"}],
            "Views": {"Current": view | {"Name": "Current View"}},
        },
        "Window Geometry": {"Width": 1440, "Height": 900},
    }


def _display(kind: str, name: str, topic: str | None = None, on: bool = True) -> dict[str, Any]:
    display: dict[str, Any] = {"Class": f"rviz_default_plugins/{kind}", "Name": name}
    display |= {"Enabled": on, "Value": on}
    if topic:
        # Best effort matches whatever the recorded publisher offered.
        display["Topic"] = {"Value": topic, "Reliability Policy": "Best Effort", "Depth": 5}
    return display

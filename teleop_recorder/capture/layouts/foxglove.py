"""A scene as a layout for Foxglove or Lichtblick."""

from typing import Any

from segment_marker.marks import Mark
from teleop_recorder.capture.layouts.scene import PREFIX, Curves, Scene


def foxglove_layout(scene: Scene) -> dict[str, Any]:
    configs: dict[str, Any] = {}

    def panel(kind: str, title: str, **config: Any) -> str:
        key = f"{kind}!{len(configs) + 1}"
        configs[key] = config | dict.fromkeys(("foxglovePanelTitle", "lichtblickPanelTitle"), title)
        return key

    # Lichtblick cannot decode compressedDepth.
    depths = {n: topic for n, topic in scene.depths.items() if "compressedDepth" not in topic}
    images = [
        panel("Image", name, imageMode={"imageTopic": topic})
        for name, topic in (scene.cameras | depths).items()
    ]
    space = panel(
        "3D",
        "Frames",
        followTf=scene.frame,
        cameraState={"distance": 1.5, "near": 0.01},
        scene={"transforms": {"axisScale": 0.2, "showLabel": False}},
        topics={topic: {"visible": True} for topic in scene.poses.values()},
        layers={"grid": {"layerId": "foxglove.Grid", "instanceId": "grid", "size": 2}},
    )
    marks = panel("RawMessages", "Marks", topicPath=f"{PREFIX}/{Mark.TOPIC}.data")
    plots = [panel("Plot", name, **_plot(curves)) for name, curves in scene.plots.items()]
    rows = [images, plots, [space, marks]]
    return {
        "configById": configs,
        "globalVariables": {},
        "userNodes": {},
        "playbackConfig": {"speed": 1},
        "layout": _split([_split(row, "row") for row in rows if row], "column"),
    }


def _plot(curves: Curves) -> dict[str, Any]:
    paths = [
        {"value": path, "label": label, "enabled": True, "timestampMethod": "receiveTime"}
        for label, path in curves
    ]
    return {"paths": paths, "xAxisVal": "timestamp", "followingViewWidth": 15}


def _split(parts: list[Any], direction: str) -> Any:
    """Equal shares, as a tree of pairs."""
    if len(parts) == 1:
        return parts[0]
    return {
        "direction": direction,
        "first": parts[0],
        "second": _split(parts[1:], direction),
        "splitPercentage": round(100 / len(parts), 1),
    }

"""From how many sides the scene was seen."""

from collections.abc import Iterator

from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject


def inspect(subject: Subject) -> Iterator[Finding]:
    cameras, rows = subject.rig.cameras, subject.rows
    seen = list(rows.cameras) if rows else [each.stream.name for each in subject.tracks("camera")]
    views: list[set[str]] = []
    for name in seen:
        view = {name, cameras[name].stereo_with or name}
        views = [each for each in views if not each & view] + [
            view.union(*(each for each in views if each & view))
        ]
    if len(views) < (wanted := subject.limits.coverage.min_viewpoints):
        text = f"{len(views)} viewpoint{'s' * (len(views) != 1)}, where {wanted} are wanted"
        text += "; a stereo pair counts as one" * (len(views) < len(seen))
        advice = "Record a wrist, an egocentric and an overhead view, so that one always sees the "
        advice += "grasp; or lower quality.coverage.min_viewpoints."
        yield Finding("coverage.viewpoints", "warn", None, text, value=len(views), advice=advice)

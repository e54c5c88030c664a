"""The image checks: of one episode, and against the rig's other episodes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from statistics import median

from teleop_recorder.config.quality import ImageLimits, Quality
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.images import frozen, moved, pictures
from teleop_recorder.quality.images.stream import Footage
from teleop_recorder.quality.images.witnesses import Witnesses
from teleop_recorder.quality.subject import Subject

_LEAST_PEERS = 2


def inspect(subject: Subject) -> Iterator[Finding]:
    cameras, depths = (
        [Footage(subject, t) for t in subject.tracks(r)] for r in ("camera", "depth")
    )
    # Decoding is most of the gate's work, and lets go of the interpreter's lock.
    with ThreadPoolExecutor(subject.threads) as threads:
        list(threads.map(attrgetter("survey"), cameras + depths))
    witnesses = Witnesses(subject, cameras)
    for footage in cameras + depths:
        yield from pictures.undecodable(footage)
        yield from pictures.size_changed(footage)
    for footage in cameras:
        yield from pictures.exposure(footage)
        yield from pictures.blurred(footage)
        yield from frozen.frozen_colour(footage, witnesses)
        yield from moved.within_episode(footage)
    for footage in depths:
        yield from pictures.empty_depth(footage)
        yield from frozen.frozen_depth(footage, witnesses)


def compare(report: Report, peers: Sequence[Report], limits: Quality) -> Iterator[Finding]:
    yield from _out_of_focus(report, peers, limits.images)
    if limits.grade(moved.CHECK) != "off":
        yield from moved.against_peers(report, peers, limits.images)


def _out_of_focus(
    report: Report, peers: Sequence[Report], limits: ImageLimits
) -> Iterator[Finding]:
    """Alone, an episode that is soft throughout may just show a scene with no sharp edges."""
    for name, own in report.measures.get("images", {}).items():
        widths = [each.measures.get("images", {}).get(name, {}).get("width") for each in peers]
        known, width = [each for each in widths if each], own.get("width")
        if not width or len(known) < _LEAST_PEERS:
            continue
        if (ratio := width / median(known)) > limits.blur_ratio:
            heavy = ratio > limits.blur_ratio**2 and width > pictures.HEAVY_BLUR * limits.blur_width
            text = f"it is out of focus: its sharpest edges are {width:.1f} pixels wide, "
            text += f"against {median(known):.1f} in {len(known)} other episodes"
            span, advice = (report.start_ns, report.end_ns), pictures.BLUR_ADVICE
            yield Finding(
                "images.blurred", "fail" if heavy else "warn", name, text, *span, width, advice
            )

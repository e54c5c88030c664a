"""What an export did, for the person who ran it."""

from dataclasses import dataclass
from typing import Any

from segment_marker.errors import printable
from teleop_recorder.export.left_out import MOST_LISTED, LeftOut, count, left_out_lines


@dataclass(frozen=True)
class Written:
    """One dataset."""

    path: str
    embodiment: str
    episodes: int
    frames: int
    fps: float
    difference: str
    """Why it is apart from the first dataset."""


@dataclass(frozen=True)
class Exported:
    id: str
    spans: int
    frames: int
    cut_frames: int
    timing: dict[str, dict[str, Any]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    out: str
    release: str
    parent: str | None
    format: str
    recipe: str
    split: str
    datasets: list[Written]
    episodes: list[Exported]
    left_out: list[LeftOut]
    notices: list[str]
    images: dict[str, int]
    """How many were `encoded`, `copied` from the bag, and `reused` from the cache."""
    seconds: float

    def lines(self) -> list[str]:
        lines = [
            f"Exported {count(len(self.episodes), 'episode')} as {self.format} "
            f"({self.split} split) in {self.seconds:.1f} s"
        ]
        lines.append(f"  release {self.release}{f', after {self.parent}' if self.parent else ''}")
        for each in self.datasets:
            size = f"{count(each.episodes, 'episode')}, {each.frames} frames at {each.fps:g} fps"
            lines.append(f"  {each.path}: {size}")
            lines += [f"    kept apart, as its {each.difference}"] if each.difference else []
        if counts := [f"{number} {how}" for how, number in self.images.items() if number]:
            lines.append(f"  images: {', '.join(counts)}")
        if cut := [each for each in self.episodes if each.cut_frames]:
            lines.append(
                f"  cut {count(sum(each.cut_frames for each in cut), 'frame')} driven by a policy "
                f"or leading to a failure from {count(len(cut), 'episode')}; "
                "--recipe all keeps them"
            )
        lines += self._timing_lines()
        notes: dict[str, list[str]] = {}
        for episode in self.episodes:
            for note in episode.notes:
                notes.setdefault(note, []).append(episode.id)
        for note, ids in sorted(notes.items(), key=lambda each: -len(each[1]))[:MOST_LISTED]:
            lines.append(f"  {ids[0] if len(ids) == 1 else count(len(ids), 'episode')}: {note}")
        if (more := len(notes) - MOST_LISTED) > 0:
            lines.append(f"  and {count(more, 'other note')}, which --json lists")
        return lines + [f"  {each}" for each in self.notices] + left_out_lines(self.left_out)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "datasets": list(map(vars, self.datasets)),
            "episodes": list(map(vars, self.episodes)),
            "left_out": [each._asdict() for each in self.left_out],
        }

    def _timing_lines(self) -> list[str]:
        by_stream: dict[str, list[dict[str, Any]]] = {}
        for episode in self.episodes:
            for stream, report in episode.timing.items():
                by_stream.setdefault(stream, []).append(report)
        lines = []
        for stream, reports in by_stream.items():
            repeats, gaps = (sum(r[key] for r in reports) for key in ("repeats", "gaps"))
            if repeats or gaps:
                lines.append(
                    f"  {stream}: {count(repeats, 'repeated frame')}, {count(gaps, 'gap')}"
                )
        return lines


def as_text(lines: list[str]) -> str:
    return "\n".join(map(printable, lines))

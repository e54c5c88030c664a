"""What an export did, for the person who ran it."""

from dataclasses import dataclass
from typing import Any

from segment_marker.errors import printable
from teleop_recorder.export.selection import LeftOut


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
    format: str
    split: str
    datasets: list[Written]
    episodes: list[Exported]
    left_out: list[LeftOut]
    images: dict[str, int]
    """How many were `encoded`, `copied` from the bag, and `reused` from the cache."""
    seconds: float

    def lines(self) -> list[str]:
        lines = [
            f"Exported {_count(len(self.episodes), 'episode')} as {self.format} "
            f"({self.split} split) in {self.seconds:.1f} s"
        ]
        for each in self.datasets:
            size = f"{_count(each.episodes, 'episode')}, {each.frames} frames at {each.fps:g} fps"
            lines.append(f"  {each.path}: {size}")
            lines += [f"    kept apart, as its {each.difference}"] if each.difference else []
        if counts := [f"{count} {how}" for how, count in self.images.items() if count]:
            lines.append(f"  images: {', '.join(counts)}")
        if cut := [each for each in self.episodes if each.cut_frames]:
            lines.append(
                f"  cut {_count(sum(each.cut_frames for each in cut), 'frame')} driven by a policy "
                f"or leading to a failure from {_count(len(cut), 'episode')}; "
                "--recipe all keeps them"
            )
        lines += self._timing_lines()
        notes: dict[str, list[str]] = {}
        for episode in self.episodes:
            for note in episode.notes:
                notes.setdefault(note, []).append(episode.id)
        for note, ids in notes.items():
            lines.append(f"  {ids[0] if len(ids) == 1 else _count(len(ids), 'episode')}: {note}")
        return lines + left_out_lines(self.left_out)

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
                    f"  {stream}: {_count(repeats, 'repeated frame')}, {_count(gaps, 'gap')}"
                )
        return lines


def left_out_lines(left_out: list[LeftOut]) -> list[str]:
    heading = [f"Left out {_count(len(left_out), 'episode')}:"] if left_out else []
    return heading + [f"  {each.id}: {each.reason}" for each in left_out]


def as_text(lines: list[str]) -> str:
    return "\n".join(map(printable, lines))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

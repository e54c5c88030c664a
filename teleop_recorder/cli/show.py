"""`teleop show`."""

import json
from collections import Counter
from typing import TYPE_CHECKING

from segment_marker.errors import printable
from teleop_recorder.cli.options import AsJson, EpisodeFolder

if TYPE_CHECKING:
    from segment_marker.timeline import Timeline
    from teleop_recorder.campaign.episode import Episode

Row = tuple[int, int | None, str, str]


def show(episode: EpisodeFolder, as_json: AsJson = False) -> None:
    """Print an episode's timeline: segments, failures, stream faults and annotations."""
    from teleop_recorder.campaign.episode import Episode

    found = Episode.at(episode)
    if as_json:
        print(json.dumps(found.summary(), indent=1))
    else:
        print_timeline(found)


def print_timeline(episode: "Episode") -> None:
    header, timeline, review = episode.header, episode.untrimmed, episode.review
    start_ns = timeline.start_ns or 0
    outcome = episode.timeline.outcome or (
        "held for review" if timeline.held_for_review else "no outcome"
    )
    reason = f" ({timeline.end_reason})" if timeline.end_reason else ""
    seconds = ((timeline.end_ns or start_ns) - start_ns) / 1e9
    flags = "  staged" * timeline.staged + "  golden" * review.golden
    lines = [f"{episode.id}  {outcome}{reason}  {seconds:.1f} s{flags}"]
    if header:
        facts = [
            f"operator {header.operator}",
            *(f"{k}: {v}" for k, v in header.conditions.items()),
        ]
        lines += [f"  {header.task}: {header.instruction}", f"  {', '.join(facts)}"]
    rows = _rows(timeline) + (
        [(*review.trim, "KEPT", "the rest is trimmed")] if review.trim else []
    )
    rows.sort(key=lambda row: row[0])
    width = max((len(row[2]) for row in rows), default=0)
    for from_ns, to_ns, what, text in rows:
        until = "" if to_ns is None else f"- {(to_ns - start_ns) / 1e9:6.2f}"
        lines.append(f"  {(from_ns - start_ns) / 1e9:6.2f} {until:8}  {what:{width}}  {text}")
    for line in lines + _annotation_lines(episode):
        print(printable(line.rstrip()))


def _annotation_lines(episode: "Episode") -> list[str]:
    names = {each.key: each.name for each in episode.untrimmed.segments}
    start_ns, lines = episode.untrimmed.start_ns or 0, []
    for each in episode.standing_edits:
        fields = each.edit.model_dump(exclude_none=True, exclude={"failure"}) if each.edit else {}
        if "segment" in fields:
            fields["segment"] = names.get(fields["segment"], "a merged segment")
        if "golden" in fields:
            fields["golden"] = "" if fields["golden"] else "off"
        kind = fields.pop("kind")
        said = ", ".join(
            f"{name[:-3]} {(value - start_ns) / 1e9:.2f} s" if name.endswith("_ns") else value
            for name, value in fields.items()
            if value != ""
        )
        lapsed = episode.review.lapsed.get(each.id)
        ending = f" (does not apply: {lapsed})" if lapsed else ""
        lines.append(f"  {each.id}  {each.author}  {kind}{': ' * bool(said)}{said}{ending}")
    return ["Annotations", *lines] if lines else []


def _rows(timeline: "Timeline") -> list[Row]:
    rows: list[Row] = [(s.start_ns, s.end_ns, s.name, s.instruction) for s in timeline.segments]
    for failure in timeline.failures:
        ending = "not recovered" if failure.recovered_ns is None else "recovered"
        text = f"{failure.cause or 'cause not given'}, {ending}"
        rows.append((failure.at_ns, failure.recovered_ns, "FAILURE", text))
    rows += [(each.start_ns, each.end_ns, "INTERVENTION", "") for each in timeline.interventions]
    rows += [(each.at_ns, None, "SAID", each.text) for each in timeline.interjections]
    # Counted faults are summed, since a bad cable makes one every second.
    totals: Counter[str] = Counter()
    spans: dict[str, tuple[int, int]] = {}
    silent: dict[str | None, int] = {}
    for fault in timeline.faults:
        if fault.kind == "resumed" and fault.stream in silent:
            row = silent.pop(fault.stream)
            rows[row] = (rows[row][0], fault.at_ns, "FAULT", f"{fault.stream} was silent")
        elif fault.count is None:
            if fault.kind == "silent":
                silent[fault.stream] = len(rows)
            rows.append((fault.at_ns, None, "FAULT", fault.text))
        else:
            totals[fault.text] += fault.count
            spans[fault.text] = spans.get(fault.text, (fault.at_ns,))[0], fault.at_ns
    for text, (first_ns, last_ns) in spans.items():
        until_ns = last_ns if last_ns > first_ns else None
        rows.append((first_ns, until_ns, "FAULT", f"{text} ({totals[text]})"))
    return rows

"""The same data under two ids."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from teleop_recorder.align.recording import ROW_ROLES
from teleop_recorder.align.track import Track
from teleop_recorder.quality.finding import Finding, Report
from teleop_recorder.quality.subject import Subject

_SAMPLE_BYTES = 4096
_ADVICE = "It would count twice in training, or in both train and eval. To keep this one in its "
_ADVICE += "place, reject the other in review."


def fingerprints(subject: Subject) -> dict[str, str]:
    """Of the whole bag's streams, whatever they are called: `content` leaves their times out."""
    contents, timed = [], []
    for track in subject.tracks(*ROW_ROLES):
        contents.append(digest := _content(track))
        # The bag's own times, which no latency or clock correction has moved.
        times_ns = track.stamps_ns if track.stamps_ns.any() else track.received_ns
        timed.append(hashlib.sha256(digest + times_ns.tobytes()).digest())
    if not contents:
        return {}
    return {
        name: hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]
        for name, digests in (("content", contents), ("data", timed))
    }


def _content(track: Track) -> bytes:
    digest = hashlib.sha256()
    if track.numbers:
        # Sorted, so that the order in which a rig lists its joints makes no difference.
        digest.update(np.sort(track.numbers.values, axis=1).tobytes())
    if (frames := track.frames) is not None:
        # Each frame's size and middle: hashing raw video whole would cost more than all the checks.
        blocks, offsets, sizes = frames.places.T
        taken = np.clip(sizes, 0, _SAMPLE_BYTES)
        places = np.column_stack([blocks, offsets + np.maximum(sizes - taken, 0) // 2, taken])
        digest.update(sizes.tobytes())
        for sample in replace(frames, places=places).payloads():
            digest.update(sample)
    return digest.digest()


def fingerprint_of(report: Report, kind: str = "data") -> str | None:
    found: str | None = report.measures.get("integrity", {}).get(kind)
    return found


def repeats(report: Report, original: str | None, peers: Sequence[Report]) -> Iterator[Finding]:
    """`original` is the first id that has its data."""
    if original and original < report.id:
        text = f"it holds the same data as {original}"
        yield Finding("integrity.duplicate", "fail", None, text, advice=_ADVICE)
    elif content := fingerprint_of(report, "content"):
        same = [each.id for each in peers if fingerprint_of(each, "content") == content]
        if same and same[0] < report.id:
            text = f"its pictures and numbers are those of {same[0]}, under other stamps"
            advice = "If it is a replay or a second conversion, reject one of the two in review."
            yield Finding("integrity.copy", "warn", None, text, advice=advice)

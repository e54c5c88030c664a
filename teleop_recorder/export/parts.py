"""The columns, texts and facts that a span of an episode's rows gives, in any format."""

import json
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.align.rows import Rows
from teleop_recorder.export.dataset import ACTION, STATE, Column, Part, Runs

Values = dict[str, tuple[NDArray[Any], Sequence[str] | None]]


def imitate(rows: Rows) -> NDArray[np.bool_]:
    """The rows that show a person doing the right thing."""
    return ~(rows.labels.lead_up | rows.labels.by_policy)


def make_parts(
    rows: Rows, annotations: dict[str, Any], spans: list[range], paths: list[Path], finishes: bool
) -> list[Part]:
    """Writes each span's numbers to its path. `finishes` is false if the rows lack the ending."""
    values, labels, facts = _values(rows, finishes), rows.labels, _facts(rows, annotations)
    segments = [annotations["segments"][number] for number in labels.segment.tolist()]
    texts = {
        "subtask": labels.instruction,
        "segment": [each["name"] for each in segments],
        "rationale": [each["rationale"] for each in segments],
        "grasp": [each["grasp"] for each in segments],
        "failure_cause": labels.cause,
        "outcome": [annotations["outcome"]] * len(rows),
    }
    columns = {
        name: Column(array.dtype.name, names and list(names))
        for name, (array, names) in values.items()
    }
    fields = [(name, array.dtype, array.shape[1:]) for name, (array, _) in values.items()]
    parts = []
    for span, path in zip(spans, paths, strict=True):
        table = np.empty(len(span), fields)
        for name, (array, _) in values.items():
            table[name] = array[span.start : span.stop]
        table["next.done"][-1] = True
        np.save(saved := BytesIO(), table)  # Given a path, numpy hides why a write failed.
        path.write_bytes(saved.getbuffer())
        ends = finishes and span.stop == len(rows) and rows.timeline.ended_as != "interrupted"
        part = Part(
            length=len(span),
            facts=facts | {"first_row": span.start, "reaches_end": ends},
            task=rows.header.instruction,
            columns=columns,
            texts={name: _runs(each[span.start : span.stop]) for name, each in texts.items()},
            interjections=[(n - span.start, text) for n, text in labels.interjections if n in span],
            incomplete=[name for name in columns if not np.isfinite(table[name]).all()],
            table=path,
        )
        parts.append(part)
    return parts


def _values(rows: Rows, finishes: bool) -> Values:
    """Only the first two have names that make LeRobot feed them to a policy."""
    signals = {STATE: rows.state, ACTION: rows.action, "state.velocity": rows.velocity}
    signals |= {f"pose.{name}": each for name, each in rows.poses.items()}
    signals |= {f"sensor.{name}": each for name, each in rows.sensors.items()}
    with np.errstate(over="ignore"):
        values: Values = {
            name: (each.values.astype(np.float32), each.names)
            for name, each in signals.items()
            if each and each.names
        }
    labels, success = rows.labels, np.zeros(len(rows), bool)
    success[-1] = finishes and rows.timeline.outcome in ("success", "recovered")
    singles = {
        "next.done": np.zeros(len(rows), bool),
        "next.success": success,
        "next.reward": success.astype(np.float32),
        "intervention": labels.intervention,
        "failure": labels.failure,
        "recovering": labels.recovering,
        "failure_lead_up": labels.lead_up,
        "by_policy": labels.by_policy,
        "imitate": imitate(rows),
        "timing.true_ns": rows.true_ns,
    }
    for name, timing in rows.timing.items():
        singles[f"timing.offset_ms.{name}"] = (timing.offset_ns / 1e6).astype(np.float32)
    singles["timing.held"] = rows.held
    for name in rows.cameras:
        singles[f"timing.repeated.{name}"] = rows.timing[name].repeated
    return values | {name: (array, None) for name, array in singles.items()}


def _facts(rows: Rows, annotations: dict[str, Any]) -> dict[str, str | int]:
    header = rows.header
    facts = {
        "episode_id": rows.id,
        "task_name": header.task,
        "operator": header.operator,
        "source": header.source,
        "embodiment": header.embodiment,
        "conditions": header.conditions,
        **annotations,
        "calibration": rows.calibration,
        "extrinsics": rows.extrinsics,
        "views": {name: camera.view for name, camera in rows.rig.cameras.items()},
        # These depend on the other episodes, and a release fills them in.
        "verdict": "unchecked",
        "checks": [],
        "rank": 0,
        "preferences": [],
    }
    return {
        name: value if isinstance(value, str | int) else json.dumps(value)
        for name, value in facts.items()
    }


def _runs(texts: list[str]) -> Runs:
    return [(row, text) for row, text in enumerate(texts) if not row or text != texts[row - 1]]

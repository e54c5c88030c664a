"""The dataset card, README.md. It is made from release.json alone, and has no date or parent."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from segment_marker.errors import printable
from teleop_recorder.export.left_out import count

NAME = "README.md"
_MOST_ROWS = 30
_MARKUP = re.compile(r"[\\`*\[\]|~#!$:@{}]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE)
_ENTITIES = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}

_RECIPES = {
    "imitation": "Successes and recoveries. Rows driven by a policy or leading to a failure are "
    "cut out, and each remaining span is an episode of the dataset.",
    "pretrain": "Successes, recoveries and failures, balanced over tasks and conditions. Every row "
    "is kept, and `imitate` is false on those that should not be imitated.",
    "golden": "Each task's best successes by credentialed operators, with their `rank`.",
    "all": "Every outcome but discarded. Every row is kept, and `imitate` is false on those that "
    "should not be imitated.",
}
_LOADING = {
    "lerobot": 'LeRobotDataset("local/dataset", root=FOLDER)  # LeRobot 0.4 or later',
    "lerobot-v2": 'LeRobotDataset("local/dataset", root=FOLDER)  # LeRobot 0.3',
    "rlds": 'tfds.builder_from_directory(FOLDER).as_dataset(split="{split}")',
    "hdf5": 'h5py.File(f"{{FOLDER}}/episode_0.hdf5")',
}


def card(release: Mapping[str, Any]) -> str:
    options, episodes = release["options"], release["episodes"]
    datasets, split = release["datasets"], options["split"]
    tags = ["teleoperation", *["LeRobot"] * options["format"].startswith("lerobot")]
    seconds = sum(each["frames"] / each["fps"] for each in datasets)
    length = f"{seconds / 3600:.1f} h" if seconds >= 3600 else f"{seconds / 60:.1f} min"
    operators = count(len({each["operator"] for each in episodes}), "operator")
    notes = [each["annotations"] for each in episodes]
    blocks = [
        f"---\npretty_name: {quoted(release['campaign'])}\ntask_categories: [robotics]\n"
        f"tags: [{', '.join(tags)}]\n---",
        f"# {plain(release['campaign'])}",
        f"Release `{release['id']}`: {count(len(episodes), 'recorded episode')} ({length}) by "
        f"{operators}, as `{options['format']}`. This is the **{split}** split"
        + (": do not train on it." if split == "eval" else "."),
        f"Recipe `{options['recipe']}`. {_RECIPES[options['recipe']]}",
        f"```python\n{_LOADING[options['format']].format(split=split)}\n```",
        "## Datasets",
        _table(
            ["Folder", "Embodiment", "Episodes", "Frames", "FPS", "Cameras", "State", "Action"],
            (
                [each[key] for key in ("path", "embodiment", "episodes", "frames")]
                + [
                    f"{each['fps']:g}",
                    *(", ".join(each[k]) for k in ("cameras", "state", "action")),
                ]
                for each in datasets
            ),
        ),
        "## Recorded episodes",
        _counts("Task", (each["task"] for each in episodes)),
        _counts("Instruction", (each["instruction"] for each in episodes)),
        _counts("Outcome", (n["outcome"] + " (staged)" * n["staged"] for n in notes)),
        _counts("Failure cause", (c for n in notes for c in _causes(n))),
        _counts("Condition", (f"{k} = {v}" for e in episodes for k, v in e["conditions"].items())),
        _counts("Source", (each["source"] for each in episodes)),
        _counts("Annotation", (name for each in notes for name in _annotated(each))),
        f"It has {count(len(release['preferences']), 'preference pair')}.",
        "## Quality",
        "Episodes that fail the quality gate are left out, unless a reviewer overrode it."
        if options["gate"]
        else "**The quality gate was skipped**, so faulty recordings may be included.",
        _counts("Verdict", (each["verdict"] for each in episodes)),
        _counts("Check with findings", (name for each in episodes for name in each["checks"])),
        "## Provenance",
        f"Exported by teleop_recorder {plain(release['software']['teleop_recorder'])}. Operators "
        "are pseudonyms, and each had given consent at the time. `release.json` lists the "
        "episodes, their annotations, the parent release and each file's hash. "
        "`teleop verify` checks them.",
        _table(["Option", "Value"], ([k, _shown(v)] for k, v in options.items() if _is_set(v))),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def plain(text: object) -> str:
    """Markdown that shows `text` itself, on one line."""
    return _MARKUP.sub(r"\\\g<0>", printable(str(text))).translate(_ENTITIES)


def quoted(text: str) -> str:
    """A YAML string. It has no markup either, for readers that show front matter as Markdown."""
    escaped = (c if c.isalnum() or c in " _.,-" else f"\\U{ord(c):08x}" for c in text)
    return f'"{"".join(escaped)}"'


def _causes(notes: Mapping[str, Any]) -> set[str]:
    return {each["cause"] or "(not given)" for each in notes["failures"]}


def _annotated(notes: Mapping[str, Any]) -> list[str]:
    names = [name for name in ("reason", "counterfactual", "golden", "trim") if notes[name]]
    names += [n for n in ("rationale", "grasp") if any(each[n] for each in notes["segments"])]
    return names + [f"decision = {notes['decision']}"] * bool(notes["decision"])


def _is_set(value: object) -> bool:
    return value not in (None, (), [])


def _shown(value: object) -> object:
    return ", ".join(value) if isinstance(value, tuple | list) else value


def _counts(heading: str, values: Iterable[str]) -> str:
    rows = sorted(Counter(values).items(), key=lambda row: (-row[1], row[0]))
    if rest := rows[_MOST_ROWS:]:
        rows[_MOST_ROWS:] = [(f"({count(len(rest), 'other')})", sum(n for _, n in rest))]
    return _table([heading, "Episodes"], rows) if rows else ""


def _table(headings: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *(map(plain, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)

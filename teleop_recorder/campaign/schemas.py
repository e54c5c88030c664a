"""The JSON Schemas of everything that is stored or published. `make schemas` writes them."""

import json
import sys
from pathlib import Path

from segment_marker.marks import Mark
from segment_marker.messages import (
    ArmsState,
    Drive,
    Guidance,
    Notice,
    RecorderState,
    Request,
    Status,
)
from segment_marker.wire import Message
from teleop_recorder.campaign.consent import Consent
from teleop_recorder.campaign.edits import Annotation
from teleop_recorder.campaign.header import EpisodeHeader, SyncSet
from teleop_recorder.campaign.latency import LatencyCalibration
from teleop_recorder.campaign.releases import ReleaseNote
from teleop_recorder.campaign.split_record import Assignment
from teleop_recorder.campaign.trials import TrialNote

KINDS: tuple[type[Message], ...] = (
    Mark,
    EpisodeHeader,
    SyncSet,
    Status,
    Request,
    Notice,
    Guidance,
    RecorderState,
    Drive,
    ArmsState,
    Annotation,
    Consent,
    ReleaseNote,
    Assignment,
    TrialNote,
    LatencyCalibration,
)


def schemas() -> dict[str, str]:
    """The text of each schema, by file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{Path(kind.TOPIC).stem}.json": json.dumps(dialect | kind.model_json_schema(), indent=1)
        + "\n"
        for kind in KINDS
    }


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")

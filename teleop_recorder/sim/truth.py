"""What really happened in a run, to judge a recording against."""

from pathlib import Path

from pydantic import BaseModel

from teleop_recorder.sim.faults import Fault
from teleop_recorder.sim.world import FOLLOWER_LAG_NS


class Press(BaseModel):
    action: str
    at_ns: int


class EpisodeTruth(BaseModel):
    id: str | None = None
    outcome: str = "interrupted"
    presses: list[Press] = []
    """The first one starts the episode."""
    slip_ns: int | None = None
    """When the cube left the pads; the operator reacts later."""


class Truth(BaseModel):
    version: int = 1
    seed: int
    epoch_ns: int
    """When the simulation began; drift counts from here."""
    follower_lag_ns: int = FOLLOWER_LAG_NS
    faults: list[Fault] = []
    episodes: list[EpisodeTruth] = []

    def write(self, path: Path) -> None:
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(self.model_dump_json(indent=2) + "\n")
        partial.replace(path)

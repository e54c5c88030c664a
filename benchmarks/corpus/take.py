"""An episode in memory. It is never changed: each method gives a new one."""

import copy
from dataclasses import dataclass, replace

from benchmarks.corpus.streams import Stream
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.config.protocol import Task
from teleop_recorder.config.rig import Rig
from tests.support.synthetic import add_episode

OPERATORS = ("op1", "op2", "op3")


@dataclass(frozen=True, eq=False)
class Take:
    rig: dict
    task: str
    plan: dict
    """The task, as campaign.yaml has it."""
    seconds: float
    streams: dict[str, Stream]
    """By the rig's name for each."""
    marks: tuple = ()
    """Between the start and the end, as `synthetic.make_marks` takes them."""
    outcome: str = "success"

    def but(self, **changes) -> "Take":
        return replace(self, **changes)

    def with_streams(self, streams: dict) -> "Take":
        """None removes a stream's messages."""
        merged = self.streams | streams
        return self.but(streams={name: each for name, each in merged.items() if each})

    def with_camera(self, name: str, **keys) -> "Take":
        """Change a camera's keys in the rig file. None removes one."""
        rig = copy.deepcopy(self.rig)
        merged = rig["cameras"][name] | keys
        rig["cameras"][name] = {key: value for key, value in merged.items() if value is not None}
        return self.but(rig=rig)

    def device(self, camera: str) -> list[str]:
        """The streams that share a camera's stamps: depth, camera_info and a stereo mate."""
        pairs = [{name, each.get("stereo_with")} for name, each in self.rig["cameras"].items()]
        mates = {name for pair in pairs if camera in pair for name in pair}
        return [
            name
            for name in self.streams
            if name.partition(".")[0] in mates and not name.endswith(".pose")
        ]

    def with_latency(self, camera: str, late_ms: float) -> "Take":
        """The camera stamps and sends each frame this long after it was taken."""
        late_ns = round(late_ms * 1e6)
        return self.with_streams({n: self.streams[n].later(late_ns) for n in self.device(camera)})

    def write(self, campaign: Campaign, **options):
        """`options` are those of `synthetic.add_episode`: operator, conditions, start_ns."""
        rig = Rig.model_validate(self.rig)
        as_recorded = Campaign(campaign.root)
        tasks = {self.task: Task.model_validate(self.plan)}
        as_recorded.protocol = campaign.protocol.model_copy(update={"tasks": tasks})
        return add_episode(
            as_recorded,
            rig,
            seconds=self.seconds,
            streams=dict.fromkeys(stream.name for stream in rig.streams()) | self.streams,
            marks=self.marks,
            outcome=self.outcome,
            **options,
        )

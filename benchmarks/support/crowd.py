"""A campaign of very many short episodes: python -m benchmarks.support.crowd DIR COUNT.

Each is a real bag of its own, with one small camera and an arm that moves in its own way.
"""

import random
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.config.rig import Rig
from teleop_recorder.workers.choose import open_pool
from tests.support import synthetic

OPERATORS = [f"op{number}" for number in range(1, 9)]
CONDITIONS = {
    "object": ["red cube", "sponge", "cup", "spoon", "towel", "marker"],
    "scene": ["kitchen", "office", "workshop"],
    "lighting": ["bright", "dim"],
}
TASK = synthetic.PROTOCOL["tasks"]["cube_to_bowl"] | {"target": {"episodes": 10_000}}
PROTOCOL = synthetic.PROTOCOL | {
    "tasks": dict.fromkeys(["to_bowl", "to_shelf", "to_drawer", "to_bin"], TASK),
    "conditions": CONDITIONS,
    "quotas": {"targets": [{"over": list(CONDITIONS), "episodes": 280}]},
    "eval": {"share": 0.1},
}
SECONDS = 1.5


@cache
def _rig():
    cameras = {"wrist": synthetic.RIG["cameras"]["wrist"]}
    return Rig.model_validate(synthetic.RIG | {"fps": 10, "cameras": cameras})


def _add(root, numbers):
    campaign = Campaign(root)
    for number in numbers:
        chance = random.Random(number)
        pace, phase = chance.uniform(0.8, 1.2), chance.uniform(0, 6)

        def motion(at, pace=pace, phase=phase):
            return 0.4 * np.sin(pace * at + phase + np.arange(3))

        outcome = chance.choices(["success", "recovered", "failure"], [80, 12, 8])[0]
        marks = [(0.7, "failure", {"cause": chance.choice(PROTOCOL["failure_causes"])})]
        marks += [(0.9, "recovered")] * (outcome == "recovered")
        synthetic.add_episode(
            campaign,
            _rig(),
            number=number,
            seconds=SECONDS,
            start_ns=synthetic.START_NS + number * 60 * 10**9,
            streams={
                "wrist": synthetic.camera(rate=10),
                "main.state": synthetic.joints(motion=motion, rate=20),
                "main.action": synthetic.joints(motion=motion, rate=10, lead=0.05),
            },
            marks=marks * (outcome != "success"),
            outcome=outcome,
            task=chance.choice(list(PROTOCOL["tasks"])),
            conditions={key: chance.choice(values) for key, values in CONDITIONS.items()},
            operator=OPERATORS[number // 100 % len(OPERATORS)],
        )


def make_crowd(root, count, workers=None):
    """Adds what `root` lacks of `count` episodes."""
    root = Path(root).absolute()
    if not root.exists():
        synthetic.make_campaign(root, PROTOCOL, OPERATORS)
    campaign = Campaign(root)
    missing = range(len(campaign.episode_ids()), count)
    with open_pool(workers) as pool:
        pool.run(partial(_add, root), (missing[n : n + 100] for n in range(0, len(missing), 100)))
    return campaign


if __name__ == "__main__":
    make_crowd(sys.argv[1], int(sys.argv[2]))

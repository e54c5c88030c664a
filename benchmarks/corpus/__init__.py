"""Good episodes, made without ROS from the simulated rig and from public recordings.

    campaign = build("/tmp/campaign", ["sim", "koch"], seeds=range(3))

or, to change an episode before it is written:

    take = make("sim", seed=1).with_latency("wrist", 80)
    episode = take.write(campaign, operator="op2")

The same source and seed always give the same episode. Frames are kept in a temporary folder, or in
$CORPUS_CACHE, so only the first use of a seed is slow: about 6 s for `sim`.
"""

from functools import lru_cache

from benchmarks.corpus import real, simulated
from benchmarks.corpus.take import OPERATORS, Take
from tests.support.shared import DATA
from tests.support.synthetic import make_campaign

SOURCES = {
    "sim": simulated.simulated,
    "koch": real.koch,
    "franka": real.franka,
    "aloha": real.aloha,
    "umi": real.umi,
    "so101": real.so101,
}
PROTOCOL = {
    "name": "corpus",
    "tasks": simulated.TASKS | real.TASKS,
    "failure_causes": ["slip", "misgrasp", "collision", "human_interruption"],
    "conditions": {"object": ["red cube"], "lighting": ["bright", "dim"]},
}


def available() -> list[str]:
    return list(SOURCES) if DATA.is_dir() else ["sim"]


@lru_cache(4)
def make(source: str, seed: int) -> Take:
    return SOURCES[source](seed)


def new_campaign(root, **protocol):
    """An empty campaign with every source's task. Keywords replace keys of campaign.yaml."""
    return make_campaign(root, PROTOCOL | protocol, OPERATORS)


def build(root, sources=("sim",), seeds=range(3), latency_ms=None, **protocol):
    """One episode for each source and seed. `latency_ms` says how late cameras stamp, by name."""
    campaign = new_campaign(root, **protocol)
    for source in sources:
        for seed in seeds:
            take = make(source, seed)
            for camera, late_ms in (latency_ms or {}).items():
                if camera in take.streams:
                    take = take.with_latency(camera, late_ms)
            take.write(campaign, operator=OPERATORS[seed % len(OPERATORS)])
    return campaign

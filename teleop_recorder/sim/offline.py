"""Whole episodes without ROS or a clock: the same seed always gives the same run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from teleop_recorder.sim.faults import Fault, Injector, Sample
from teleop_recorder.sim.hand import Hand
from teleop_recorder.sim.optics import pinholes
from teleop_recorder.sim.render import View
from teleop_recorder.sim.script import ROLL_S, Attempt, Stage
from teleop_recorder.sim.truth import Truth
from teleop_recorder.sim.world import TICK_NS, History, World, advance, cube_on_table


@dataclass(frozen=True)
class Run:
    history: History
    """The follower, its commands and the cube."""
    leader: Hand
    truth: Truth

    def samples(self, stream: str) -> Iterator[Sample]:
        """The instant shown and the stamp of each message of a stream, faults included."""
        truth = self.truth
        injector = Injector(truth.faults, truth.seed, truth.epoch_ns)
        camera = pinholes().get(stream.removesuffix(".depth"))
        span = truth.epoch_ns, self.history.latest.at_ns
        times = camera.exposures_ns(truth.epoch_ns, *span) if camera else range(*span, TICK_NS)
        starts = [episode.presses[0].at_ns for episode in truth.episodes]
        for at_ns in times:
            episode_ns = max((each for each in starts if each <= at_ns), default=None)
            if sample := injector.sample(stream, at_ns, episode_ns):
                yield sample

    def image(self, camera: str, at_ns: int) -> np.ndarray:
        return View(pinholes()[camera], self.history.at(at_ns)).colour(self.truth.seed)


class _Offline(Stage):
    """The leader's joints go straight to the follower as commands."""

    def __init__(self, epoch_ns: int) -> None:
        self.history = History(World(epoch_ns))

    @property
    def world(self) -> World:
        return self.history.latest

    def now_ns(self) -> int:
        return self.world.at_ns

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds * 1e9 / TICK_NS)):
            world = advance(self.world, self.now_ns() + TICK_NS)
            if self.hand.placed and self.hand.placed[0] == self.now_ns():
                world = replace(world, cube=cube_on_table(*self.hand.placed[1:]))
            self.history.add(world.commanded(self.hand.joints(world.at_ns)))

    def press(self, action: str, log: Callable[[int], None]) -> None:
        log(self.now_ns())
        self.wait(0.06)


def simulate(
    seed: int,
    episodes: int = 1,
    faults: Sequence[Fault] = (),
    epoch_ns: int = 1_700_000_000 * 10**9,
) -> Run:
    stage = _Offline(epoch_ns)
    truth = Truth(seed=seed, epoch_ns=epoch_ns, faults=list(faults))
    for number in range(episodes):
        attempt = Attempt(stage, seed, number)
        attempt.set_up()
        attempt.perform()
        stage.wait(ROLL_S)
        truth.episodes.append(attempt.truth)
    return Run(stage.history, stage.hand, truth)

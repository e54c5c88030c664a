import pytest

from teleop_recorder.sim.offline import simulate


@pytest.fixture(scope="package")
def run():
    return simulate(seed=3, episodes=2)

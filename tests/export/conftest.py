import pytest

from tests.export import cases
from tests.support.synthetic import make_campaign


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    return cases.mixed_campaign(tmp_path_factory.mktemp("mixed") / "campaign")


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    return cases.colour_campaign(tmp_path_factory.mktemp("colours") / "campaign")


@pytest.fixture
def campaign(tmp_path):
    return make_campaign(tmp_path / "campaign", operators=("op1", "op2"))


@pytest.fixture
def state_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def annotated(tmp_path_factory):
    return cases.annotated_campaign(tmp_path_factory.mktemp("annotated") / "campaign")

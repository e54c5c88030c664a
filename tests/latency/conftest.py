import pytest

from tests.support.synthetic import make_campaign


@pytest.fixture
def campaign(tmp_path):
    return make_campaign(tmp_path / "campaign")

import pytest

from tests.support.synthetic import make_campaign


@pytest.fixture
def kitchen(tmp_path):
    return make_campaign(tmp_path / "it's a kitchen", operators=("op1", "op2"))

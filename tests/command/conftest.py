import pytest
from scoring import Scoring


@pytest.fixture
def files(cairs, tmp_path):
    return Scoring(cairs, tmp_path)

import pytest
from scoring import Scoring
from validating import Validating


@pytest.fixture
def files(cairs, tmp_path):
    return Scoring(cairs, tmp_path)


@pytest.fixture
def validate(cairs, tmp_path):
    return Validating(cairs, tmp_path)

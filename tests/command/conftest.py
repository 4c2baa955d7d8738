from functools import partial

import pytest
from fhir_reading import inputs_of, refusal_of
from scoring import Scoring
from validating import Validating


@pytest.fixture
def files(cairs, tmp_path):
    return Scoring(cairs, tmp_path)


@pytest.fixture
def validate(cairs, tmp_path):
    return Validating(cairs, tmp_path)


@pytest.fixture
def inputs(cairs):
    return partial(inputs_of, cairs)


@pytest.fixture
def bundle_refusal(cairs):
    return partial(refusal_of, cairs)

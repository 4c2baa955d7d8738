import pytest


@pytest.fixture(scope="session")
def command(cairs):
    """The command, by a name that does not hide the package."""
    return cairs

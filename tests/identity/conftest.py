import pytest

from tests.support.issuer import Issuer


@pytest.fixture
def issuer():
    made = Issuer()
    yield made
    made.close()

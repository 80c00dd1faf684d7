import pytest

from tests.relayed.caller import new_token


@pytest.fixture
def token(owner):
    return new_token(owner)

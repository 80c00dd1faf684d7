import pytest

from chat.runtime import runtime
from tests.python_api import tools


@pytest.fixture(autouse=True)
def own_tools(settings):
    settings.AGENT_TOOLS = [tools.__name__]


@pytest.fixture
def model(owner, provider):
    """The loopback provider, for a test whose runs end in the background."""
    yield provider
    runtime.wait()

import pytest

from chat.runs.background import background
from chat.runtime.database import database_thread
from tests.python_api import tools


@pytest.fixture(autouse=True)
def own_tools(settings):
    settings.AGENT_TOOLS = [tools.__name__]


@pytest.fixture
def model(owner, provider):
    """The loopback provider, for a test whose runs end in the background."""
    yield provider
    background.wait()
    database_thread.finish()

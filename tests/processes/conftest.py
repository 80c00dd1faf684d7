from contextlib import ExitStack

import pytest

from chat.models import ApiToken
from tests.processes.tool_log import ToolLog
from tests.support.local import serving_tiny_model


@pytest.fixture(autouse=True)
def tools(monkeypatch, tmp_path):
    """Offers the tools of `tools.py` in every process that the test starts."""
    log = ToolLog(tmp_path)
    for name, value in log.env.items():
        monkeypatch.setenv(name, value)
    return log


@pytest.fixture
def connect(owner):
    """Makes a client for a server's pages and its API alike."""
    token = ApiToken.objects.issue(owner)

    def connect(site):
        client = site.client()
        client.headers["Authorization"] = f"Bearer {token}"
        stack.callback(client.close)
        return client

    with ExitStack() as stack:
        yield connect


@pytest.fixture
def hub():
    with serving_tiny_model() as hub:
        yield hub

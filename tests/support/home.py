"""A home folder whose files a test may change."""

import os
from unittest.mock import patch

import pytest

from chat.providers.configured import SETTINGS


@pytest.fixture
def own_home(settings, tmp_path):
    """No provider is set up, and the environment fixes none of their variables."""
    (home := tmp_path / "home").mkdir()
    settings.AGENT_HOME, settings.AGENT_ENV_FILES = home, [home / ".env"]
    with patch.dict(os.environ):
        for name in (*SETTINGS, "AGENT_MCP_CONFIG"):
            os.environ.pop(name, None)
        yield home

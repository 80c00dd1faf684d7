import json
import sys

import pytest

from chat.runtime import runtime
from tests.mcp.support import SERVER, HttpServer


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Writes the file and forgets the servers that were read before, as a restart would."""
    path = tmp_path / "mcp.json"
    monkeypatch.setenv("AGENT_MCP_CONFIG", str(path))

    def write(servers):
        runtime.mcp.close()
        path.write_text(json.dumps({"mcpServers": servers}))
        return path

    yield write
    runtime.mcp.close()


@pytest.fixture
def awkward(tmp_path):
    return {"command": sys.executable, "args": [SERVER, str(tmp_path / "calls")], "approval": False}


@pytest.fixture(params=["sessions", "stateless"])
def http(request, tmp_path):
    server = HttpServer(tmp_path, request.param)
    server.start()
    yield server
    server.kill()

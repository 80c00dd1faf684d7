import json
import re
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from chat.runtime.mcp import read_entries
from chat.tools.mcp.config import read_config
from tests.support.migrated import migrated
from tests.support.site import ROOT, command


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_guide_s_example_is_read_however_it_is_saved(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("DOCS_TOKEN", "abc")
    example = re.search(r"```json\n(.*?)```", (ROOT / "docs/tools.md").read_text("utf-8"), re.S)[1]
    (path := tmp_path / "mcp.json").write_text(example, encoding, newline="\r\n")
    docs, git, time = read_config(path).values()
    assert docs.headers == {"Authorization": "Bearer abc"}
    assert docs.needs_approval("search")
    assert [git.needs_approval(name) for name in ("git_status", "git_commit")] == [False, True]
    assert not time.needs_approval("get_current_time")


def test_a_relative_path_starts_at_home_and_its_tools_can_be_called(configure, tmp_path):
    configure({"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}})
    env = {"AGENT_HOME": migrated(tmp_path), "AGENT_MCP_CONFIG": "mcp.json", "DATABASE_URL": ""}
    done = command("tools", "time__get_current_time", '{"timezone": "Asia/Tokyo"}', **env)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["datetime"].endswith("+09:00")


def test_what_other_clients_write_is_understood(configure, tmp_path):
    path = configure(
        {
            "a": {"command": "x", "args": ["${UNSET_HERE:-b}"], "env": None, "autoApprove": ["t"]},
            "b": {"type": "streamable-http", "serverUrl": "http://127.0.0.1/mcp"},
            "off": {"command": "${UNSET_HERE}", "disabled": True},
        }
    )
    a, b = read_config(path).values()
    assert (a.args, a.cwd, a.approval, b.url) == (
        ["b"],
        str(tmp_path),
        True,
        "http://127.0.0.1/mcp",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"mcpServers": {\n// note\n}}', "line 2, column 1"),
        ('{"mcpServers": {"a": {}, "a": {}}}', "'a' is given twice"),
        ("[]", "must have the form"),
        ({}, 'either a "command" or a "url"'),
        ({"url": "s3cret"}, '"url" must be an address'),
        ({"url": "http://127.0.0.1", "type": "ws"}, "'ws' is not supported"),
        ({"command": "x", "args": "s3cret"}, "args: Input should be a valid list"),
        ({"command": "x", "env": {"K": "s3cret${UNSET_HERE}"}}, "UNSET_HERE is not set"),
        ({"command": "x", "approval": ["t"]}, '{"except"'),
        ({"command": "x", "permissions": "a.b"}, "write 'permissions' as 'permission'"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(configure, content, cause):
    path = configure({})
    text = content if isinstance(content, str) else json.dumps({"mcpServers": {"a": content}})
    path.write_text(text)
    with pytest.raises(ImproperlyConfigured, match=re.escape(cause)) as caught:
        read_entries()
    assert str(path) in str(caught.value)
    assert "s3cret" not in str(caught.value)

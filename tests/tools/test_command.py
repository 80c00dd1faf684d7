"""`agentsite tools` with the guide's examples, and start-up with a broken file."""

import re
import shlex

import pytest

from tests.support.migrated import migrated
from tests.support.site import ROOT, command

GUIDE = (ROOT / "docs/tools.md").read_text("utf-8")
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.S))

pytestmark = pytest.mark.usefixtures("provider")


@pytest.fixture
def home(tmp_path):
    for name, code in FILES.items():
        (tmp_path / name).write_text(code, "utf-8")
    (tmp_path / ".env").write_text(re.search(r"```ini\n(.*?)```", GUIDE, re.S)[1])
    return migrated(tmp_path)


def test_the_guides_examples(home, owner):
    typed, shown = re.search(r"^\$ agentsite (.*)\n(.*\n)", GUIDE, re.M).groups()
    result = command(*shlex.split(typed), AGENT_HOME=home)
    assert (result.returncode, result.stdout, result.stderr) == (0, shown, "")

    failed = command("tools", "split_bill", '{"total": 80}', AGENT_HOME=home)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "people: Field required" in failed.stderr


def test_the_guides_tools_use_the_database_as_the_owner(home, owner, stranger):
    env = {"AGENT_TOOLS": home / "accounts_tools.py"}
    assert command("tools", "list_colleagues", **env).stdout == '["stranger"]\n'
    changed = command("tools", "change_email", '{"address": "a@example.com"}', **env)
    owner.refresh_from_db()
    assert (changed.stdout, owner.email) == ("Changed.\n", "a@example.com")


def test_the_list_shows_tools_and_servers(home, owner):
    (home / "mcp.json").write_text('{"mcpServers": {"gone": {"command": "no-such-program"}}}')
    file = home.resolve() / "accounts_tools.py"
    text = command("tools", AGENT_TOOLS=file, AGENT_MCP_CONFIG=home / "mcp.json").stdout
    blocks = {block.split()[0]: " ".join(block.split()) for block in text.split("\n\n")}
    assert f"source: {file} approval: needed permission: none" in blocks["change_email"]
    assert '"required": ["address"]' in blocks["change_email"]
    assert "permission: auth.view_user" in blocks["list_colleagues"]
    assert "source: built in" in blocks["get_weather"]
    assert re.match(r"MCP server gone: down .*cannot be started", blocks["MCP"])


@pytest.mark.parametrize("arguments", ["serve --port 0", "chat -p Hi", "tools"])
def test_the_name_of_a_built_in_tool_stops_start_up(home, owner, arguments):
    file = home / "my_tools.py"
    file.write_text(FILES[file.name].replace("split_bill", "get_weather"))
    result = command(*arguments.split(), AGENT_TOOLS=file)
    assert result.returncode == 1
    assert "my_tools.py, line 4: the name get_weather is taken by a built-in tool" in result.stderr
    assert "Traceback" not in result.stderr

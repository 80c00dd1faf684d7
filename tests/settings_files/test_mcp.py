"""Changing MCP servers with no restart."""

import asyncio
import gc
import json

import pytest

from chat.agent.messages import ToolUse
from chat.conf import edit_mcp as edit
from chat.conf.editing import Refused
from chat.runtime import runtime
from chat.tools.toolbox import Tools
from tests.mcp.support import TIME, child, ready, until

HERE, THERE = "http://127.0.0.1:9/s/K3y/mcp?key=secret", "http://127.0.0.1:9/mcp"


@pytest.fixture(autouse=True)
def path(own_home):
    runtime.mcp.close()
    yield own_home / "mcp.json"
    runtime.mcp.close()


def write(path, servers):
    path.with_name(".env").write_text("AGENT_MCP_CONFIG=mcp.json\n")
    path.write_text(json.dumps({"mcpServers": servers}))


def names():
    return [each.name for each in runtime.mcp.states()]


def test_the_first_server_makes_the_file_and_its_headers_stay_with_its_address(path):
    assert names() == edit.list_servers() == []
    edit.save_server("notes", url=HERE, transport="sse", headers={"X-Key": 'secret "#'})
    assert names() == ["notes"]
    (info,) = edit.list_servers()
    assert info == edit.ServerInfo(
        "notes", "http://127.0.0.1:9/s/…/mcp?…", "sse", ("X-Key",), False, False
    )
    edit.save_server("notes", url=info.url, transport="http")
    saved = {"url": HERE, "type": "http", "headers": {"X-Key": 'secret "#'}}
    assert json.loads(path.read_text()) == {"mcpServers": {"notes": saved}}
    with pytest.raises(Refused, match="enter the headers again"):
        edit.save_server("notes", url=THERE)
    edit.save_server("notes", url=THERE, headers={})
    assert "secret" not in path.read_text()
    edit.remove_server("notes")
    assert names() == []


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("time", {"url": THERE}),
        ("new", {"url": THERE + "/${HOME}"}),
        ("new", {"url": "file:///tmp"}),
        ("new", {"url": THERE, "headers": {"A": "${HOME}"}}),
        ("new", {"url": THERE, "headers": {"A": "a\r\nB: b"}}),
        ("new", {"url": THERE, "transport": "stdio"}),
    ],
)
def test_a_command_or_a_bad_value_is_refused(path, name, fields):
    write(path, {"time": TIME})
    before = path.read_bytes()
    with pytest.raises(Refused):
        edit.save_server(name, **fields)
    with pytest.raises(Refused, match="only in the file"):
        edit.remove_server("time")
    assert path.read_bytes() == before


def test_a_file_that_is_not_in_use_is_not_switched_on(path):
    path.write_text(json.dumps({"mcpServers": {"time": TIME}}))
    with pytest.raises(Refused, match="is not in use"):
        edit.save_server("new", url=THERE)


def test_a_faulty_edit_leaves_the_servers_as_they_were(path):
    write(path, {"notes": {"url": THERE}})
    assert names() == ["notes"]
    path.write_text("{")
    assert names() == ["notes"]
    assert "not valid JSON" in runtime.mcp.problem()
    write(path, {})
    assert (names(), runtime.mcp.problem()) == ([], "")


async def test_a_run_keeps_a_removed_server_which_ends_after_it(path):
    write(path, {"time": TIME | {"approval": False}})
    await ready()
    process, of_the_run = child("mcp_server_time"), Tools(runtime.mcp.tools())
    edit.save_server("notes", url=THERE)
    assert [each.state for each in runtime.mcp.states()] == ["idle", "ready"]
    write(path, {})
    assert runtime.mcp.tools() == []
    name = next(tool.name for tool in of_the_run if "current" in tool.name)
    result = await asyncio.wait_for(of_the_run.run(ToolUse("1", name, '{"timezone": "UTC"}')), 60)
    assert not result.is_error
    assert child("mcp_server_time") == process
    gc.disable()  # as good as so in an idle process
    try:
        cycle = [of_the_run]
        cycle.append(cycle)
        del of_the_run, cycle
        await until(lambda: not process.is_running())
    finally:
        gc.enable()

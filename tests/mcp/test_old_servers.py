"""Servers that predate the present protocol, or follow it loosely."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from chat.runtime import runtime
from chat.tools.mcp.results import read_result
from chat.tools.mcp.schemas import portable_schema
from tests.mcp.support import call, child, ready, until

SERVER = str(Path(__file__).with_name("old_server.py"))
FIND = {"name": "find", "inputSchema": {"type": "object", "properties": {"$filter": {}}}}


@pytest.fixture
def serve(configure, tmp_path):
    async def start(tools):
        arguments = [SERVER, str(journal := tmp_path / "handshakes"), json.dumps(tools)]
        configure({"old": {"command": sys.executable, "args": arguments}})
        await asyncio.wrap_future(runtime.mcp.configured().check(60))
        return journal

    return start


async def test_one_that_exits_at_the_probe_gets_the_older_handshake_from_then_on(serve, caplog):
    journal = await serve([FIND])
    assert journal.read_text().split() == ["server/discover", "initialize"]
    assert "is down" not in caplog.text
    assert (await call("old__find", filter="id")).content == 'Found 1 order.\n{"$filter": "id"}'
    child(SERVER).kill()
    await until(lambda: runtime.mcp.states()[0].state == "down")
    await ready()
    assert journal.read_text().split()[2:] == ["initialize"]


async def test_a_faulty_tool_costs_no_other_its_place(serve, caplog):
    text = {"q": {"type": "string"}}
    await serve(
        [
            {"name": "a_untyped", "inputSchema": {"properties": text, "required": True}},
            {"name": "b_bare", "description": 7, "annotations": "none", "outputSchema": []},
            {"name": "c_odd", "inputSchema": {"type": "dict", "properties": {"q": "string"}}},
            *({"description": "No name"}, {"name": ""}, None, FIND),
        ]
    )
    assert {tool.name: tool.schema.parameters for tool in runtime.mcp.tools()} == {
        "old__a_untyped": {"type": "object", "properties": text},
        "old__b_bare": {"type": "object", "properties": {}},
        "old__c_odd": {"type": "object", "properties": {"q": {}}},
        "old__find": FIND["inputSchema"],
    }
    assert not (await call("old__b_bare")).is_error
    assert "The MCP server 'old' has nameless tools. Left out: 3." in caplog.text


async def test_a_list_beyond_repair_is_named_as_the_problem(serve, caplog):
    await serve("none")
    assert "its ListToolsResult breaks the protocol at 'tools'" in caplog.text


def test_keywords_that_break_json_schema_are_dropped():
    faulty = {"type": "int", "required": True, "exclusiveMinimum": True, "enum": "a", "title": None}
    sound = {"type": ["integer", "null"], "minimum": 0.5, "enum": [1, None], "default": None}
    schema = portable_schema({"properties": {"faulty": faulty | {"minimum": 0}, "sound": sound}})
    assert schema["properties"] == {"faulty": {"minimum": 0}, "sound": sound}


@pytest.mark.parametrize(
    ("texts", "structured", "added"),
    [
        (["Found 1 order."], {"city": "杭州"}, ['{"city": "杭州"}']),
        (['{"id": 1}'], {"id": 1, "total": 2}, ['{"id": 1, "total": 2}']),
        ([], {"result": []}, ['{"result": []}']),
        (["Found:", '{ "b": 2, "a": 1 }'], {"a": 1, "b": 2}, []),
        (["42"], {"result": "42"}, []),
        (["1", "2"], {"result": [1, 2]}, []),
    ],
)
def test_structured_content_is_added_unless_the_text_says_the_same(texts, structured, added):
    content = [{"type": "text", "text": text} for text in texts]
    result = read_result({"content": content, "structuredContent": structured}, "find")
    assert result.split("\n") == texts + added

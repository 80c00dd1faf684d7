"""The names, schemas and results of a server's tools."""

import json
import re

import pytest

from chat.runtime import runtime
from chat.tools.mcp.names import tool_name
from chat.tools.mcp.schemas import portable_schema
from tests.mcp.support import call, ready
from tests.support import deepseek_frames
from tests.support.replies import Reply
from tests.support.runs import ask, branch


async def test_long_names_are_valid_stable_and_reach_their_tools(configure, awkward):
    configure({"My Docs (v2)": awkward})
    await ready()
    names = [tool.name for tool in runtime.mcp.tools() if "search" in tool.name]
    assert names == [f"My_Docs_v2__search_{'x' * 36}_{end}" for end in ("1792fd56", "5e416374")]
    assert [len(name) for name in names] == [64, 64]
    reached = [json.loads((await call(name)).content)[0] for name in names]
    assert [(len(name), name[-1]) for name in reached] == [(70, "a"), (70, "b")]


def test_names_that_would_collide_do_not():
    pairs = [("a", "b__c"), ("a__b", "c"), ("a_", "b"), ("a", "_b"), ("a", "b.c"), ("a", "b/c")]
    pairs += [("文档", "搜索"), ("文件", "搜索"), ("1", "x"), ("", "")]
    names = {tool_name(*pair) for pair in pairs}
    names.add(tool_name("a", "b__c", taken=names))
    assert len(names) == len(pairs) + 1
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) for name in names)


def is_strictly_valid(node):
    if not isinstance(node, dict):
        return not isinstance(node, list) or all(map(is_strictly_valid, node))
    needed = {"object": "properties", "array": "items"}.get(str(node.get("type")))
    is_whole = "$ref" not in node and (needed is None or needed in node)
    return is_whole and all(map(is_strictly_valid, node.values()))


async def test_a_strict_provider_accepts_awkward_schemas(
    configure, awkward, provider, conversation, runs
):
    def respond(body):
        tools = [tool["function"] for tool in body.get("tools", [])]
        schemas = [tool["parameters"] for tool in tools if tool["name"].startswith("odd__")]
        if len(schemas) == 10 and all(is_strictly_valid(s) and "oneOf" not in s for s in schemas):
            return Reply("Accepted")
        return deepseek_frames.error(400, "Invalid schema")

    provider.respond = respond
    configure({"odd": awkward})
    await ready()
    await ask(conversation, "Hello")
    assert (await branch(conversation))[-1].content == "Accepted"


def test_references_are_inlined_until_they_repeat():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    end = {"type": "object", "properties": {}, "additionalProperties": True}
    assert portable_schema({"$ref": "#/$defs/node", "$defs": {"node": node}}) == {
        "type": "object",
        "properties": {"next": end},
    }


def test_references_that_double_at_each_level_stay_small():
    levels = {
        str(n): {"properties": {side: {"$ref": f"#/$defs/{n + 1}"} for side in "abcd"}}
        for n in range(40)
    }
    assert len(json.dumps(portable_schema({"$ref": "#/$defs/0", "$defs": levels}))) < 100_000


def test_top_level_alternatives_pool_their_properties():
    text = {"type": "string"}
    first = {"properties": {"kind": {"const": 1}, "a": text}, "required": ["kind", "a"]}
    second = {"properties": {"kind": {"const": 2}}, "required": ["kind"]}
    third = {"properties": {"b": text}, "required": ["b"]}
    assert portable_schema({"anyOf": [first, second], "allOf": [third]}) == {
        "type": "object",
        "properties": {"kind": {"anyOf": [{"const": 1}, {"const": 2}]}, "a": text, "b": text},
        "required": ["b", "kind"],
    }


@pytest.mark.parametrize("http", ["sessions"], indirect=True)
async def test_structured_content_is_json_and_an_image_is_a_file(configure, awkward, http):
    configure({"pipe": awkward, "web": http.entry})
    await ready()
    for server in ("pipe", "web"):
        assert (await call(f"{server}__structured")).content == '{"city": "杭州"}'
        [image] = (await call(f"{server}__image")).files
        assert (image.label.name[-4:], image.data) == (".png", bytes(2_000_000))
        assert (await call(f"{server}__fail")).is_error
        listed = await call(f"{server}__list", ids="[1, 2]", note="[1, 2]")
        assert json.loads(listed.content)[1] == {"ids": [1, 2], "note": "[1, 2]"}


async def test_an_entry_sets_the_environment_approval_and_permission(
    configure, awkward, monkeypatch
):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "ours-alone")
    monkeypatch.setenv("DOCS_TOKEN", "theirs")
    rules = {"approval": {"except": ["env"]}, "permission": "auth.view_user"}
    configure({"odd": awkward | rules | {"env": {"TOKEN": "${DOCS_TOKEN}", "PORT": 80}}})
    await ready()
    seen = (await call("odd__env")).content
    assert "ours-alone" not in seen
    assert json.loads(seen).items() >= {"TOKEN": "theirs", "PORT": "80"}.items()
    tools = runtime.mcp.tools()
    assert [tool.name for tool in tools if not tool.approval] == ["odd__env"]
    assert {(tool.permission, tool.source) for tool in tools} == {("auth.view_user", "odd")}

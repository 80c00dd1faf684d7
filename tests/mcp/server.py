"""A real SDK server with awkward tools: `server.py JOURNAL [PORT [sessions]]`.

It adds the name of each call to the journal. Without a port it speaks over stdio.
"""

import base64
import json
import os
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from starlette.responses import Response

LONG = "search_" + "x" * 62
IMAGE = base64.b64encode(bytes(2_000_000)).decode()
SCHEMAS = {
    "list": {"properties": {"ids": {"type": "array"}, "note": {"type": "string"}}},
    "tree": {"properties": {"children": {"type": "array", "items": {"$ref": "#"}}}},
    "either": {"oneOf": [{"properties": {"a": {"type": "string"}}, "required": ["a"]}, {}]},
} | {name: {} for name in ("hang", "structured", "image", "fail", "env", LONG + "a", LONG + "b")}


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(name=name, input_schema={"type": "object"} | schema)
        for name, schema in list(SCHEMAS.items())[start : start + 6]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=None if start else "6")


async def call_tool(context, params):
    async with await anyio.open_file(sys.argv[1], "a") as journal:
        await journal.write(f"{params.name}\n")
    match params.name:
        case "hang":
            await anyio.sleep_forever()
        case "structured":
            return types.CallToolResult(content=[], structured_content={"city": "杭州"})
        case "image" if params.arguments:  # it returns the result that it is given
            return types.CallToolResult.model_validate(params.arguments)
        case "image":
            image = types.ImageContent(data=IMAGE, mime_type="image/png")
            return types.CallToolResult(content=[image])
    text = json.dumps(dict(os.environ) if params.name == "env" else [params.name, params.arguments])
    return types.CallToolResult(
        content=[types.TextContent(text=text)], is_error=params.name == "fail"
    )


server = Server("awkward", on_list_tools=list_tools, on_call_tool=call_tool)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def over_http():
    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        headers = dict(scope.get("headers", []))
        if scope["type"] == "http" and headers.get(b"authorization") != b"Bearer open-sesame":
            return await Response(status_code=401)(scope, receive, send)
        # Refusing discovery makes a client fall back to the protocol that has session ids.
        if "sessions" in sys.argv[3:] and headers.get(b"mcp-method") == b"server/discover":
            return await Response(status_code=400)(scope, receive, send)
        return await inner(scope, receive, send)

    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]))


if __name__ == "__main__":
    Path(sys.argv[1]).touch()
    over_http() if sys.argv[2:] else anyio.run(over_stdio)

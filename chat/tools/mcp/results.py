"""How a call to a server ends: its result as text and files, or lost in one of two ways."""

import json
from typing import Any

from chat.agent.files import File
from chat.tools.mcp.files import decode_file
from chat.tools.tool import ToolError


def read_result(result: dict[str, Any], tool: str) -> str | list[str | File]:
    """A file with no name of its own is named for the `tool`."""
    blocks = result.get("content", [])
    read = [_read_block(block, tool) for block in blocks]
    parts = [each for each in read if isinstance(each, str)]
    files = [each for each in read if isinstance(each, File)]
    structured = result.get("structuredContent")
    if structured is not None and not _is_repeated(structured, blocks):
        parts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n".join(filter(None, parts))
    if result.get("isError"):
        raise ToolError(text, *files)
    if files:
        return [*filter(None, [text]), *files]
    return text or "The tool finished and returned nothing."


def _is_repeated(structured: object, blocks: list[dict[str, Any]]) -> bool:
    """A server is asked to give the same as text, but many give only a remark about it."""
    texts = [block["text"] for block in blocks if "text" in block]
    values = [_parse(text) for text in texts]
    said = [*texts, *values, texts, values] if texts else []
    said += [*blocks, blocks] if blocks else []  # or a file would come again, as base64
    # What is not an object gets wrapped in one, and a list gets a block for each item.
    return any(structured in (each, {"result": each}, {"content": each}) for each in said)


def _parse(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _read_block(block: dict[str, Any], tool: str) -> str | File:
    match block:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"data": str(data)} | {"resource": {"blob": str(data)}}:
            about = block.get("resource", block)
            kind = about.get("mimeType") or "binary data"
            try:
                return decode_file(data, kind, about.get("uri", ""), tool)
            except ValueError:
                return f"[The tool returned {kind} that is not valid base64, so it was not kept.]"
        case {"type": "resource_link", "uri": str(uri)} if not uri.startswith("data:"):
            return f"[Link to {block.get('name', 'a resource')}: {uri}]"
    return f"[The tool returned {block.get('type')} content, which cannot be shown as text.]"


class UnauthorizedError(Exception):
    """The server wants the user's own account, and did not run the call."""


def connect_first(server: str) -> str:
    """The result of such a call. Its card knows it by these words, so they stay as they are."""
    return (
        f"The call was not made: the user's account at the MCP server {server} is not connected, "
        "or has lapsed. Do not call its tools again until the user has connected it, with the "
        "button on this call or under Tools in the web page. Tell them so."
    )


def server_to_connect(result: str) -> str | None:
    """The inverse of `connect_first`."""
    before, _, after = connect_first("\0").partition("\0")
    is_one = result.startswith(before) and result.endswith(after)
    return result[len(before) : -len(after)] if is_one else None


def outcome_unknown(server: str) -> str:
    return (
        f"The connection to the MCP server {server} was lost during the call: outcome "
        "unknown. It may have taken effect, so check before you call it again."
    )


def away(server: str, problem: str) -> str:
    return f"The call was not made. The MCP server {server} is away: {problem}."


class NotSentError(Exception):
    """The server cannot have acted on the call."""


class OutcomeUnknownError(Exception):
    """The connection ended after the call was sent."""

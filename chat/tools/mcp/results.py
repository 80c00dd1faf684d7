"""How a call to a server ends: its result as text for the model, or lost in one of two ways."""

import json
from typing import Any

from chat.tools.tool import ToolError


def read_result(result: dict[str, Any]) -> str:
    blocks = result.get("content", [])
    parts = [_describe(block) for block in blocks]
    structured = result.get("structuredContent")
    # A server that sends both is asked to say the same in each.
    if structured is not None and not any(block.get("text", "").strip() for block in blocks):
        parts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n".join(filter(None, parts))
    if result.get("isError"):
        raise ToolError(text)
    return text or "The tool finished and returned nothing."


def _describe(block: dict[str, Any]) -> str:
    match block:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"data": str(data)} | {"resource": {"blob": str(data)}}:
            kind = block.get("resource", block).get("mimeType", "binary data")
            size = len(data.rstrip("=")) * 3 // 4
            return f"[The tool returned {kind} of {size:,} bytes, which cannot be shown as text.]"
        case {"type": "resource_link", "uri": str(uri)} if not uri.startswith("data:"):
            return f"[Link to {block.get('name', 'a resource')}: {uri}]"
    return f"[The tool returned {block.get('type')} content, which cannot be shown as text.]"


class NotSentError(Exception):
    """The server cannot have acted on the call."""


class OutcomeUnknownError(Exception):
    """The connection ended after the call was sent."""

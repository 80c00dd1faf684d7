"""Reads a chat completions request back, for a person to look at."""

from collections.abc import Iterator
from typing import Any

from chat.providers.contents import BodySections, Content, unknown_fields


def sections(body: dict[str, Any]) -> BodySections:
    match body.pop("messages", None):
        case [{"role": "system", "content": system}, *messages]:
            pass
        case list(messages):
            system = None
        case _:
            raise ValueError("The body has no list of messages.")
    return BodySections(body, system, body.pop("tools", None), messages)


def contents(value: Any) -> Iterator[Content]:
    match value:
        case "" | None:
            pass
        case list():
            for item in value:
                yield from contents(item)
        case {"role": _, **fields}:
            yield from _message(fields)
        case str(text) | {"type": "text", "text": str(text)}:
            yield Content("text", text)
        case {"type": "thinking", "thinking": [{"text": str(text)}]}:
            yield Content("reasoning", text)
        case {"id": id, "function": {"name": name, "arguments": str(arguments)}}:
            yield Content("call", arguments, f"{name} · {id}")
        case {"function": {"name": name, "description": str(about), "parameters": schema}}:
            yield Content("tool", about, name)
            yield Content("schema", schema)
        case {"type": "image_url"}:
            yield Content("picture", value)
        case _:
            yield Content("other", value)


def _message(fields: dict[Any, Any]) -> Iterator[Content]:
    for key in ("reasoning_content", "reasoning"):
        if isinstance(fields.get(key), str) and (thought := fields.pop(key)):
            yield Content("reasoning", thought)
    if "tool_call_id" in fields and isinstance(fields.get("content"), str):
        yield Content("result", fields.pop("content"), fields.pop("tool_call_id"))
    yield from contents([fields.pop("content", ""), fields.pop("tool_calls", "")])
    yield from unknown_fields(fields)

"""Reads a Messages request back, for a person to look at."""

from collections.abc import Iterator
from typing import Any

from chat.providers.contents import BodySections, Content, unknown_fields


def sections(body: dict[str, Any]) -> BodySections:
    if not isinstance(messages := body.pop("messages", None), list):
        raise ValueError("The body has no list of messages.")
    return BodySections(body, body.pop("system", None), body.pop("tools", None), messages)


def contents(value: Any) -> Iterator[Content]:
    match value:
        case "" | None:
            pass
        case list():
            for item in value:
                yield from contents(item)
        case {"role": _, "content": content, **fields}:
            yield from contents(content)
            yield from unknown_fields(fields)
        case str(text) | {"type": "text", "text": str(text)}:
            yield Content("text", text)
        case {"type": "thinking", "thinking": str(text)}:
            yield Content("reasoning", text)
        case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
            yield Content("call", arguments, f"{name} · {id}")
        case {"type": "tool_result", "tool_use_id": id, "content": result}:
            yield Content("error" if value.get("is_error") else "result", result, id)
        case {"name": name, "description": str(about), "input_schema": schema}:
            yield Content("tool", about, name)
            yield Content("schema", schema)
        case {"type": "image"}:
            yield Content("picture", value)
        case _:
            yield Content("other", value)

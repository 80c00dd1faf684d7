"""Reads a Responses request back, for a person to look at."""

from collections.abc import Iterator
from typing import Any

from chat.providers.contents import BodySections, Content, unknown_fields


def sections(body: dict[str, Any]) -> BodySections:
    if not isinstance(items := body.pop("input", None), list):
        raise ValueError("The body has no list of input items.")
    return BodySections(body, body.pop("instructions", None), body.pop("tools", None), items)


def contents(value: Any) -> Iterator[Content]:
    match value:
        case "" | None:
            pass
        case list():
            for item in value:
                yield from contents(item)
        case {"type": "message", "role": _, "content": content, **fields}:
            yield from contents(content)
            yield from unknown_fields(fields)
        case {"type": "reasoning", "summary": summary, **fields}:
            yield from contents([summary, fields.pop("content", None)])
            yield from unknown_fields(fields)
        case str(text) | {"type": "input_text" | "output_text", "text": str(text)}:
            yield Content("text", text)
        case {"type": "summary_text" | "reasoning_text", "text": str(text)}:
            yield Content("reasoning", text)
        case {"type": "function_call", "call_id": id, "name": name, "arguments": str(arguments)}:
            yield Content("call", arguments, f"{name} · {id}")
        case {"type": "function_call_output", "call_id": id, "output": output}:
            yield Content("result", output, id)
        case {"type": "function", "name": name, "description": str(about), "parameters": schema}:
            yield Content("tool", about, name)
            yield Content("schema", schema)
        case {"type": "input_image"}:
            yield Content("picture", value)
        case _:
            yield Content("other", value)

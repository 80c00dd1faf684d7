"""What a request body holds, in terms that belong to no one protocol."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

ContentKind = Literal[
    "text", "reasoning", "tool", "schema", "call", "result", "error", "picture", "other"
]


@dataclass(frozen=True, slots=True)
class BodySections:
    """Each is still the protocol's own JSON."""

    options: dict[str, Any]
    system: Any
    tools: Any
    messages: list[Any]


@dataclass(frozen=True, slots=True)
class Content:
    """One thing in a message, a system prompt or a list of tools. `value` is text or any JSON."""

    kind: ContentKind
    value: Any
    name: str = ""  # of a tool, of a call, or of a field that is not known


def unknown_fields(fields: dict[Any, Any]) -> Iterator[Content]:
    return (Content("other", value, str(key)) for key, value in fields.items())

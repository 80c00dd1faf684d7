"""A conversation's history as plain values."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from chat.agent.events import Compacted, Passback, ToolResult


@dataclass(frozen=True, slots=True)
class ToolSchema:
    """What a model is told about a tool. `parameters` is a JSON Schema object."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Picture:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class ToolUse:
    """One tool call. `arguments` is the text as the model sent it, which need not be JSON."""

    id: str
    name: str
    arguments: str
    result: ToolResult | None = None

    @property
    def pictures(self) -> list[Picture]:
        shown = self.result.pictures if self.result else ()
        return [Picture(each.label.name, each.label.media_type, each.data) for each in shown]


def canonical(arguments: str) -> str:
    """Equal for arguments that differ only in the order of keys, in spacing or in escapes."""
    try:
        return json.dumps(json.loads(arguments.strip() or "{}"), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


@dataclass(frozen=True, slots=True)
class UserMessage:
    content: str
    pictures: tuple[Picture, ...] = ()


@dataclass(frozen=True, slots=True)
class AssistantMessage:
    """One reply. `model` says who wrote it, as `provider:model`, and so who reads `passback`."""

    content: str = ""
    reasoning_content: str = ""
    tool_calls: tuple[ToolUse, ...] = ()
    passback: tuple[Passback, ...] = ()
    model: str = ""

    @property
    def open_calls(self) -> list[ToolUse]:
        return [call for call in self.tool_calls if call.result is None]

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """Those that its calls returned."""
        return tuple(picture for call in self.tool_calls for picture in call.pictures)

    def with_result(self, result: ToolResult) -> "AssistantMessage":
        calls = (replace(c, result=result) if c.id == result.id else c for c in self.tool_calls)
        return replace(self, tool_calls=tuple(calls))


AnyMessage = UserMessage | AssistantMessage
Node = AnyMessage | Compacted  # a history holds its compactions too

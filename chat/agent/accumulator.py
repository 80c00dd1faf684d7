"""Builds an assistant message from the events of one model call."""

from typing import assert_never

from chat.agent.events import (
    LOGPROBS,
    Compacted,
    Done,
    Event,
    Failure,
    Passback,
    RawLine,
    ReasoningDelta,
    Retrying,
    Stopped,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
    Waiting,
    Warned,
)
from chat.agent.messages import AssistantMessage, ToolUse


class Accumulator:
    """`ending` is None until the call has ended."""

    def __init__(self, model: str = "") -> None:
        self.ending: Done | Failure | None = None
        self._model = model
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: dict[str, tuple[str, list[str]]] = {}
        self._passback: list[Passback] = []

    def add(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._text.append(text)
            case ReasoningDelta(text):
                self._reasoning.append(text)
            case ToolUseStart(id, name):
                self._calls[id] = (name, [])
            case ToolUseArgsDelta(id, partial_json):
                self._calls[id][1].append(partial_json)
            case Passback(kind):
                if kind != LOGPROBS:
                    self._passback.append(event)
            case Done() | Failure():
                self.ending = event
            case Retrying() | Compacted() | Warned():
                pass
            case ToolResult() | Waiting() | Stopped() | RawLine():
                pass
            case _:
                assert_never(event)

    def message(self) -> AssistantMessage:
        """The message so far. It need not be finished."""
        return AssistantMessage(
            content="".join(self._text),
            reasoning_content="".join(self._reasoning),
            tool_calls=tuple(
                ToolUse(id, name, "".join(parts)) for id, (name, parts) in self._calls.items()
            ),
            passback=tuple(self._passback),
            model=self._model,
        )

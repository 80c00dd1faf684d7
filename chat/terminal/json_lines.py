"""Prints events for a script: one JSON object a line, told apart by `type`."""

import json
from collections.abc import Iterable
from typing import TextIO, assert_never

from chat.agent.events import (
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
    Usage,
    Waiting,
    Warned,
)
from chat.agent.messages import ToolUse
from chat.terminal.pipes import write
from chat.terminal.printer import LinkFiles


class JsonPrinter:
    def __init__(self, out: TextIO, link_files: LinkFiles) -> None:
        self._out = out
        self._link_files, self._conversation_id = link_files, ""

    def begin(self, conversation_id: str, agent: str = "") -> None:
        self._conversation_id = conversation_id
        self._line("conversation", id=conversation_id, **({"agent": agent} if agent else {}))

    def user(self, text: str) -> None:
        self._line("user", text=text)

    def recall(self, calls: Iterable[ToolUse]) -> None:
        """A script gets citations as the model wrote them."""

    def note(self, text: str) -> None:
        """A script has no use for it."""

    def silence(self, seconds: int) -> None:
        """A script has a clock of its own."""

    def event(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._line("text_delta", text=text)
            case ReasoningDelta(text):
                self._line("reasoning_delta", text=text)
            case ToolUseStart(id, name):
                self._line("tool_use_start", id=id, name=name)
            case ToolUseArgsDelta(id, partial_json):
                self._line("tool_use_args_delta", id=id, partial_json=partial_json)
            case ToolResult(id, content, is_error):
                links = self._link_files(self._conversation_id, event)
                extra = {"files": links, "source": event.source}
                extra = {name: value for name, value in extra.items() if value}
                self._line("tool_result", id=id, content=content, is_error=is_error, **extra)
            case Done(reason, usage, notice):
                self._line("done", reason=reason, usage=usage_fields(usage) if usage else None)
                if notice:
                    self._line("notice", message=notice)
            case Failure(message):
                self._line("failure", message=message)
            case Retrying(message, seconds):
                self._line("retrying", message=message, seconds=seconds)
            case Warned(message):
                self._line("notice", message=message)
            case Compacted(summary, problem=problem):
                if problem:
                    self._line("notice", message=problem)
                else:
                    self._line("compacted", summary=summary)
            case Waiting(ids):
                self._line("waiting", ids=ids)
            case Stopped():
                self._line("stopped")
            case RawLine(text):
                self._line("raw", text=text)
            case Passback():
                pass
            case _:
                assert_never(event)

    def end(self) -> None:
        """No line is ever left open."""

    def _line(self, type: str, **fields: object) -> None:
        # Printable ASCII survives any output encoding, and cannot hold a control sequence.
        write(self._out, json.dumps({"type": type, **fields}, ensure_ascii=True) + "\n")


def usage_fields(usage: Usage) -> dict[str, int]:
    return {"input": usage.input, "output": usage.output, "cached": usage.cached}

"""What every protocol's decoder reports to. It makes the events, and makes them safe to store."""

from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from chat.agent.events import (
    Done,
    Event,
    Passback,
    ReasoningDelta,
    RefusalDelta,
    StopReason,
    TextDelta,
    ToolUseArgsDelta,
    ToolUseStart,
    Usage,
)
from chat.agent.notices import Notice, joined
from chat.agent.text import repair_text
from chat.providers.frames import storable

CUT_OFF = Notice("token_limit")
WINDOW_FULL = Notice("window_full")
FILTERED = Notice("filtered")
REFUSED = Notice("model_refused")
NOT_RUN = Notice("calls_not_run")
EMPTY = Notice("no_answer")


class FragmentRepairer:
    """`repair_text` for text in fragments, where an emoji's two halves can come apart."""

    def __init__(self) -> None:
        self._half = ""

    def feed(self, fragment: str) -> str:
        text, self._half = self._half + fragment, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return repair_text(text)


class Emitter:
    """Collects the events of one reply, and what is known so far of how it ends.

    A call of `output_tool` is the answer, so its arguments become text and nothing is run.
    """

    def __init__(self, taken_ids: Collection[str], output_tool: str = "") -> None:
        self.events: list[Event] = []
        self.usage: Usage | None = None
        self.reason: StopReason | None = None
        self.notice = ""
        self.on_flush: Callable[[], None] | None = None  # for a decoder that holds text back
        self._taken_ids = set(taken_ids)
        self._text = FragmentRepairer()
        self._reasoning = FragmentRepairer()
        self._arguments: dict[str, FragmentRepairer] = {}
        self._has_answer = False
        self._output_tool = output_tool
        self._output_ids: set[str] = set()

    def text(self, fragment: str, is_refusal: bool = False) -> None:
        if text := self._text.feed(fragment):
            self._has_answer = self._has_answer or not text.isspace()
            self.events.append(RefusalDelta(text) if is_refusal else TextDelta(text))

    def reasoning(self, fragment: str) -> None:
        if text := self._reasoning.feed(fragment):
            self.events.append(ReasoningDelta(text))

    def start_call(self, sent_id: str, name: str) -> str:
        """Open a call and return its id, which is unique in the conversation.

        An id that is missing or taken is made from the call's position, so that reading the
        same bytes again gives the same one.
        """
        id = repair_text(sent_id)
        spare_ids = (f"call_{number}" for number in count(len(self._taken_ids) + 1))
        while not id or id in self._taken_ids:
            id = next(spare_ids)
        self._taken_ids.add(id)
        if name and name == self._output_tool:
            self._output_ids.add(id)
            self.text("\n\n" if self._has_answer else "")
            return id
        self._arguments[id] = FragmentRepairer()
        self.events.append(ToolUseStart(id, repair_text(name)))
        return id

    def arguments(self, id: str, fragment: str) -> None:
        if id in self._output_ids:
            self.text(fragment)
        elif text := self._arguments[id].feed(fragment):
            self.events.append(ToolUseArgsDelta(id, text))

    def passback(self, kind: str, data: dict[str, Any]) -> None:
        self.events.append(Passback(kind, storable(data)))

    def flush(self) -> None:
        """Release text that was held back. Call it before a failure."""
        if self.on_flush:
            self.on_flush()

    def done(self) -> Done:
        """The ending of a whole reply. Calls run because they came, whatever reason was given."""
        reason = self.reason or StopReason.END_TURN
        not_run = NOT_RUN if self._arguments else ""
        if reason is StopReason.MAX_TOKENS:
            return Done(reason, self.usage, joined(self.notice or CUT_OFF, not_run))
        if self.notice:
            return Done(StopReason.OTHER, self.usage, joined(self.notice, not_run))
        if self._arguments:
            return Done(StopReason.TOOL_USE, self.usage)
        if reason is StopReason.TOOL_USE:
            reason = StopReason.END_TURN
        return Done(reason, self.usage, "" if self._has_answer else EMPTY)

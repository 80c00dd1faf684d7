"""Keeps one assistant message up to date in a page, by sending only what is new."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import escape

from chat.agent.events import (
    Event,
    Output,
    ReasoningDelta,
    TextDelta,
    ToolUseArgsDelta,
    ToolUseStart,
)
from chat.agent.sandbox import RUN_PYTHON
from chat.models import Message, ToolCall
from chat.models.answer import Answer
from chat.render import Patch
from chat.render.arguments import CodeStream
from chat.views.conversation.answer_text import AnswerText
from chat.views.conversation.shown import Shown


def footer_patch(shown: Shown) -> Patch:
    html = render_to_string("chat/footer.html", {"shown": shown, "message": shown.message})
    return Patch(f"m{shown.message.pk}-footer", "outerHTML", html)


class Article:
    """Remembers what the page has of a message that it was given by `chat/message.html`."""

    def __init__(self, shown: Shown) -> None:
        message = shown.message
        self.events_seen = 0
        self._has_output = False
        self._id = f"m{message.pk}"
        self._streaming = message.state == Message.State.STREAMING
        self._text = AnswerText(shown.answer or Answer([message]), message, shown.references)
        # The text of a reply that goes on with an answer lies outside its own article.
        self._lacks_text = self._streaming or shown.goes_on
        self._reasoning_length = self._reasoning_ms = 0
        self._thinking = False
        self._cards = {call.call_id: call.state for call in message.tool_call_list}
        self._code: dict[str, CodeStream] = {}  # by the id of the call
        self._ending = message.state, message.notice, shown.ends_turn
        self._waiting = shown.retry, shown.silent_ms, shown.awaits_local_model

    @property
    def open_length(self) -> int:
        """How much of its Markdown and code the next words may cause to be rendered again."""
        return self._text.open_length + sum(code.open_length for code in self._code.values())

    def wait(self, shown: Shown) -> Iterator[Patch]:
        """Show why the reply in flight brings no words, until it does."""
        shown = replace(shown, has_output=self._has_output)
        if self._waiting != (shown.retry, shown.silent_ms, shown.awaits_local_model):
            self._waiting = shown.retry, shown.silent_ms, shown.awaits_local_model
            yield footer_patch(shown)

    def grow(self, events: Sequence[Event], reasoning_ms: int) -> Iterator[Patch]:
        """Show the next events of the reply in flight."""
        self.events_seen += len(events)
        self._reasoning_ms = reasoning_ms
        self._has_output = self._has_output or any(isinstance(event, Output) for event in events)
        for _, group in groupby(events, key=lambda e: (type(e), getattr(e, "id", None))):
            run: list[Any] = list(group)
            match run[0]:
                case ReasoningDelta():
                    yield from self._add_reasoning("".join(event.text for event in run))
                case TextDelta():
                    yield from self._add_text("".join(event.text for event in run))
                case ToolUseStart(id, name):
                    yield from self._end_thought()
                    yield self._show_card(ToolCall(call_id=id, name=name, state=""))
                    if name == RUN_PYTHON:
                        self._code[id] = CodeStream(f"{self._card_id(id)}-arguments")
                case ToolUseArgsDelta(id):
                    yield from self._add_arguments(id, "".join(each.partial_json for each in run))

    def update(self, shown: Shown) -> Iterator[Patch]:
        """Show what has changed in the stored message."""
        message = shown.message
        if self._streaming:
            self._streaming, self._reasoning_ms = False, message.reasoning_ms
            yield from self._add_reasoning(message.reasoning_content[self._reasoning_length :])
            if self._reasoning_length:
                yield self._summary()
        if self._lacks_text:
            self._lacks_text = False
            yield from self._add_text(message.content[self._text.length :])
            yield from self._text.finish()
        for call in message.tool_call_list:
            if self._cards.get(call.call_id) != call.state:
                yield self._show_card(call)
                if call.files:
                    html = render_to_string("chat/returned.html", {"call": call})
                    yield Patch(self._card_id(call.call_id), "afterend", html)
        if self._ending != (message.state, message.notice, shown.ends_turn):
            self._ending = message.state, message.notice, shown.ends_turn
            yield footer_patch(shown)

    def _add_reasoning(self, text: str) -> Iterator[Patch]:
        if not text:
            return
        if not self._reasoning_length:
            self._thinking = True
            block = render_to_string("chat/reasoning.html", {"id": self._id, "thinking": True})
            yield Patch(f"{self._id}-text", "beforebegin", block.strip())
        self._reasoning_length += len(text)
        yield Patch(f"{self._id}-reasoning", "beforeend", escape(text))

    def _add_text(self, text: str) -> Iterator[Patch]:
        if text:
            yield from self._end_thought()
            yield from self._text.feed(text)

    def _add_arguments(self, call_id: str, text: str) -> list[Patch]:
        if code := self._code.get(call_id):
            return code.feed(text)
        return [Patch(f"{self._card_id(call_id)}-arguments", "beforeend", escape(text))]

    def _end_thought(self) -> Iterator[Patch]:
        if self._thinking:
            yield self._summary()

    def _summary(self) -> Patch:
        self._thinking = False
        html = render_to_string("chat/thought.html", {"milliseconds": self._reasoning_ms})
        return Patch(f"{self._id}-thought", "innerHTML", html)

    def _show_card(self, call: ToolCall) -> Patch:
        is_new = call.call_id not in self._cards
        self._cards[call.call_id] = call.state
        id = self._card_id(call.call_id)
        html = render_to_string("chat/tool_call.html", {"call": call, "card": id})
        return (
            Patch(f"{self._id}-footer", "beforebegin", html)
            if is_new
            else Patch(id, "outerHTML", html)
        )

    def _card_id(self, call_id: str) -> str:
        # By position: the call's own id is the model's text, which has no place in a selector.
        return f"{self._id}-call{list(self._cards).index(call_id)}"

"""One message as the page's templates show it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString, mark_safe

from chat.agent.citations import MARKERS
from chat.agent.text import repair_text
from chat.models import Message, ModelCall
from chat.models.answer import Answer
from chat.models.sources import Sources
from chat.render import render_markdown
from chat.render.files import may_name_files
from chat.runtime import runtime
from chat.views.conversation.linked_files import Files
from chat.views.conversation.references import PageReferences

if TYPE_CHECKING:
    from chat.views.conversation.turn import Turn

REMARK_BYTES = 240  # a sentence or two, in English or Chinese


@dataclass(frozen=True, slots=True)
class Shown:
    """A message with its place among its alternatives."""

    message: Message
    sibling_ids: Sequence[int] = ()
    answer: Answer | None = None  # of which a reply is a part
    has_output: bool = False  # whether the reply in flight has begun to show
    silent_ms: int = 0  # for how long it has brought nothing, if that is long
    sources: Sources = field(default_factory=Sources)  # what it may cite
    files: Files = field(default_factory=dict)  # what it may name
    turn: "Turn | None" = None

    @property
    def awaits_local_model(self) -> bool:
        if not self.message.model.startswith("local:") or self.message.model_call_list:
            return False
        return not runtime.local_model.is_ready

    @property
    def references(self) -> PageReferences:
        return PageReferences(self.message.conversation_id, self.sources, self.files)

    @property
    def text(self) -> str:
        """Of the whole answer, or of a summary."""
        return self.answer.text if self.answer else self.message.content

    @property
    def html(self) -> SafeString:
        return mark_safe(render_markdown(self._markdown, self.references))

    @property
    def _markdown(self) -> str:
        """An answer that a program asked for as JSON is code, and its stars are no emphasis."""
        calls = self.message.model_call_list if self.text.lstrip().startswith("{") else []
        if any(call.options.get("output_schema") for call in calls):
            with suppress(ValueError, RecursionError):
                indented = json.dumps(json.loads(self.text), ensure_ascii=False, indent=2)
                return f"```json\n{repair_text(indented)}\n```"
        return self.text

    @property
    def to_copy(self) -> str:
        return self.references.to_copy(self.text)

    @property
    def goes_on(self) -> bool:
        """Whether its text is shown in an earlier message, which it continues."""
        return self.answer is not None and self.answer.first != self.message

    @property
    def ends_turn(self) -> bool:
        """Whether it carries the footer of a finished answer."""
        return self.turn is not None and self.turn.is_done and self.turn.last == self.message

    @property
    def is_remark(self) -> bool:
        """Whether its text only leads up to its calls, like "Let me check", and folds with them."""
        if not self.message.tool_call_list or self.goes_on or self.ends_turn:
            return False
        text = self.text.strip()
        is_short = len(text.encode()) <= REMARK_BYTES and "\n" not in text
        return is_short and not (MARKERS.search(text) or may_name_files(text))

    @property
    def retry(self) -> ModelCall | None:
        return None if self.has_output else self.message.retry

    @property
    def position(self) -> int:
        return self.sibling_ids.index(self.message.pk) + 1

    @property
    def previous_id(self) -> int | None:
        return self.sibling_ids[self.position - 2] if self.position > 1 else None

    @property
    def next_id(self) -> int | None:
        return self.sibling_ids[self.position] if self.position < len(self.sibling_ids) else None

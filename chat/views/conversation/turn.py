"""All that answers one question, which the page shows with one row of steps and one footer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from chat.agent.events import Usage
from chat.models import Message, ModelCall, ToolCall
from chat.models.model_call import Cost, total_usage
from chat.templatetags.chat import duration
from chat.views.conversation.paging import piece_starts
from chat.views.conversation.shown import Shown
from chat.views.conversation.tool_phrases import tool_phrases


@dataclass(eq=False)
class Turn:
    """It may span several runs, after Continue, or none, in an imported conversation."""

    parts: Sequence[Shown]  # up to the last reply, with the summaries made on the way
    is_done: bool

    @cached_property
    def replies(self) -> list[Message]:
        return [part.message for part in self.parts if _is_reply(part)]

    @property
    def first(self) -> Message:
        return self.replies[0]

    @property
    def last(self) -> Message:
        return self.replies[-1]

    @property
    def forks(self) -> list[Shown]:
        return [part for part in self.parts if len(part.sibling_ids) > 1]

    @property
    def models(self) -> str:
        return ", ".join(dict.fromkeys(reply.model for reply in self.replies if reply.model))

    @property
    def model_names(self) -> str:
        return ", ".join(dict.fromkeys(each.short_model for each in self.replies if each.model))

    @cached_property
    def tool_calls(self) -> list[ToolCall]:
        return [call for reply in self.replies for call in reply.tool_call_list]

    @cached_property
    def thoughts(self) -> list[Message]:
        return [reply for reply in self.replies if reply.reasoning_content]

    @cached_property
    def has_steps(self) -> bool:
        return bool(self.thoughts or self.tool_calls) or any(part.goes_on for part in self.parts)

    @property
    def steps(self) -> str:
        """Such as "Thought for 4 s · searched the web ×2"."""
        phrases = tool_phrases(self.tool_calls)
        if (milliseconds := sum(reply.reasoning_ms for reply in self.thoughts)) >= 1000:
            phrases.insert(0, _("Thought for %(time)s") % {"time": duration(milliseconds)})
        elif self.thoughts:
            phrases.insert(0, _("Thought"))
        return capfirst(" · ".join(phrases)) or _("Steps")

    @property
    def usage(self) -> Usage | None:
        return total_usage(self._model_calls)

    @property
    def cost(self) -> Cost:
        return Cost.of(self._model_calls)

    @property
    def to_copy(self) -> str:
        """The words that stay in view."""
        texts = (
            part.text
            for part in self.parts
            if _is_reply(part) and not part.goes_on and not replace(part, turn=self).is_remark
        )
        return self.parts[-1].references.to_copy("\n\n".join(filter(str.strip, texts)))

    @property
    def _model_calls(self) -> list[ModelCall]:
        return [call for part in self.parts for call in part.message.own_calls]


def with_turns(thread: Iterable[Shown], live_run_id: int | None = None) -> list[Shown]:
    """Give its turn to each part of one. `thread` is a stretch of a branch that cuts none."""
    groups = (group for piece in _pieces(thread) for group in _apart_from_compactions(piece))
    return [shown for group in groups for shown in _as_turn(group, live_run_id)]


def _pieces(thread: Iterable[Shown]) -> Iterator[list[Shown]]:
    """Questions and answers in turn, cut where paging may cut them."""
    for _is_question, group in groupby(thread, lambda each: each.message.role == Message.Role.USER):
        parts = list(group)
        starts = piece_starts([part.message.run_id for part in parts])
        yield from (parts[start:stop] for start, stop in pairwise([*starts, len(parts)]))


def _apart_from_compactions(piece: list[Shown]) -> list[list[Shown]]:
    """A compaction by hand begins as an empty reply, which is no part of a finished answer."""
    groups: list[list[Shown]] = [[]]
    reply = None  # the latest of the last group
    for shown in piece:
        message = shown.message
        if reply and reply.run_id != message.run_id and not (reply.notice or reply.tool_call_list):
            groups.append([])
            reply = None
        groups[-1].append(shown)
        reply = message if _is_reply(shown) else reply
    return groups


def _as_turn(group: list[Shown], live_run_id: int | None) -> list[Shown]:
    stop = max((place + 1 for place, shown in enumerate(group) if _is_reply(shown)), default=0)
    if not stop:
        return group
    last = group[stop - 1].message
    is_live = last.run_id is not None and last.run_id == live_run_id
    turn = Turn(
        group[:stop], not (is_live or last.is_waiting or last.state == last.State.STREAMING)
    )
    return [replace(shown, turn=turn) for shown in turn.parts] + group[stop:]


def _is_reply(shown: Shown) -> bool:
    return shown.message.role == Message.Role.ASSISTANT

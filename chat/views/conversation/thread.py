"""Gathers what the page's templates show of a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from chat.models import Conversation, Message, Run, ToolCall
from chat.models.tree import Tree
from chat.calls import providers
from chat.views.conversation.meter import Meter, meter_of
from chat.views.conversation.paging import PAGE, Held, Outline
from chat.views.composer.picker import picker_context


@dataclass(frozen=True, slots=True)
class Shown:
    """A message with its place among its alternatives."""

    message: Message
    sibling_ids: Sequence[int] = ()
    can_go_on: bool = field(init=False)

    def __post_init__(self) -> None:
        # It may take a query, which a stream cannot make later, as it renders on the event loop.
        object.__setattr__(self, "can_go_on", _can_go_on(self.message))

    @property
    def position(self) -> int:
        return self.sibling_ids.index(self.message.pk) + 1

    @property
    def previous_id(self) -> int | None:
        return self.sibling_ids[self.position - 2] if self.position > 1 else None

    @property
    def next_id(self) -> int | None:
        return self.sibling_ids[self.position] if self.position < len(self.sibling_ids) else None


def _can_go_on(message: Message) -> bool:
    """Whether an answer ended early here. A summary asked for by hand holds none up."""
    if not message.notice or message.role != Message.Role.SUMMARY:
        return bool(message.notice)
    if message.state == Message.State.FAILED:
        return False  # the run goes on without the summary, if it has a question to answer
    before = message.parent
    return before is not None and (
        before.role == Message.Role.USER or bool(before.notice) or before.tool_calls.exists()
    )


class Thread:
    """A conversation as it is now. Only the messages that are shown get loaded."""

    def __init__(self, conversation: Conversation) -> None:
        # In this order, a run that ends in between is watched once too often, never once too few.
        self._run = conversation.live_run()
        conversation.refresh_from_db()
        self._conversation = conversation
        self.outline = Outline(conversation)

    def opening(self, at: int | None = None) -> dict[str, Any]:
        """The end of the current branch, or the surroundings of a message on any branch."""
        outline = self.outline
        if at is not None and at in outline.parents:
            path = outline.through(at)
            place = path.index(at)
            places = outline.stretch(path, place - PAGE // 2, place + PAGE // 2)
        else:
            path, places = outline.current, outline.end()
        context = self.context(path, places) | {"found": at}
        # The meter reads every message and call, which a long conversation does not wait for.
        if len(outline.parents) > PAGE:
            return context | {"meter_follows": True}
        return context | {"meter": whole_meter(self._conversation)}

    def changes(self, held: Held | None, to_the_end: bool = False) -> dict[str, Any]:
        """What brings a page to the current branch. It keeps what comes before `replaces`."""
        path, places, replaces = self.outline.current, self.outline.end(), None
        if held and (stale := self.outline.first_stale(held)):
            start, id = stale
            stop = self.outline.stretch(path, start, start + PAGE).stop
            if stop == len(path) or not (to_the_end or self._run):
                places, replaces = range(start, stop), id
        context = self.context(path, places) | {"replaces": replaces}
        if context["run"]:
            return context | {"meter_stays": True}  # the stream ends with it
        return context | {"meter": whole_meter(self._conversation)}

    def context(self, path: list[int], places: range) -> dict[str, Any]:
        ids = path[places.start : places.stop]
        loaded = Message.objects.prefetch_related("model_calls", "tool_calls__decided_by")
        by_id = loaded.in_bulk(ids)
        messages = [by_id[id] for id in ids if id in by_id]
        is_current, has_newer = path == self.outline.current, places.stop < len(path)
        return {
            "conversation": self._conversation,
            "run": self._watched(messages) if is_current and not has_newer else None,
            "thread": [Shown(message, self.outline.siblings(message.pk)) for message in messages],
            "older_than": ids[0] if ids and places.start else None,
            "newer_than": ids[-1] if ids and has_newer else None,
            "other_leaf": None if is_current else path[-1],
            "newest": self.outline.newest,
        }

    def _watched(self, messages: list[Message]) -> Run | None:
        if messages and messages[-1].state == Message.State.STREAMING:
            is_known = self._run and self._run.pk == messages[-1].run_id
            return self._run if is_known else messages[-1].run  # it may have begun just now
        if messages and is_waiting(messages[-1]):
            return None  # there is nothing to watch until the last decision
        return self._run


def whole_meter(conversation: Conversation) -> Meter | None:
    tree = Tree(conversation.messages.all())
    is_there = conversation.leaf_id in tree.messages
    return meter_of(conversation, tree.path(conversation.leaf_id)) if is_there else None


def is_waiting(message: Message) -> bool:
    return any(call.state == ToolCall.State.WAITING for call in message.tool_calls.all())


def composer_context(conversation: Conversation) -> dict[str, Any]:
    provider = providers.choose(conversation.model)
    thinking = conversation.thinking
    if thinking is None:
        # Also where this model has no switch, for the next one that is picked.
        thinking = providers.thinks_by_default(provider) or not providers.has_thinking(provider)
    return picker_context(provider) | {
        "ticket": uuid4(),
        "thinking": thinking,
        "effort": conversation.effort,
        "local": providers.local_host if providers.is_local(provider) else None,
        "how_to_set_a_key": providers.how_to_set_a_key(),
    }

"""Takes a question from `agentsite.api` to a run, and the run's events back to any thread."""

import os
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connections

from agentsite.python_api import outcomes
from agentsite.python_api.outcomes import Answer, Error, Event, Started, ToolCall
from chat.agent import events
from chat.agent.accumulator import Accumulator
from chat.agent.files import File
from chat.agent.text import repair_text
from chat.files.local import Attachable, LocalUpload
from chat.models import Conversation
from chat.runs import agents, refusals, start
from chat.runs.live import LiveRun
from chat.runs.uploads import read_uploads
from chat.runtime import runtime

REFUSALS: dict[int, type[Error]] = {
    404: outcomes.NotFound,
    409: outcomes.Busy,
    429: outcomes.OverLimit,
}


@dataclass(frozen=True, slots=True)
class Question:
    user: Any
    text: str
    conversation_id: object = None
    agent: str | None = None
    system: str | None = None
    model: str | None = None
    thinking: bool | None = None
    files: Iterable[Attachable] | None = None


class RunEvents:
    """The events of one question's run. Make it on the thread with the caller's connection."""

    def __init__(self, question: Question) -> None:
        _check(question)
        question = replace(question, files=_listed(question.files))
        if _is_connection_private():
            self._events = _again(runtime.on_callers_connection(partial(_to_the_end, question)))
        else:
            self._events = _converse(question)

    def next(self) -> Future[Event | None]:
        """None follows the last event."""
        return runtime.in_background(self._next())

    async def _next(self) -> Event | None:
        if isinstance(event := await anext(self._events, None), Error):
            raise event
        return event


def _check(question: Question) -> None:
    if not isinstance(question.text, str):
        raise TypeError(f"The message must be a string, not {type(question.text).__name__}.")
    for name, wanted in (("agent", str), ("system", str), ("model", str), ("thinking", bool)):
        if not isinstance(value := getattr(question, name), wanted | None):
            raise TypeError(f"{name} must be a {wanted.__name__}, not {type(value).__name__}.")
    if question.system is not None and question.conversation_id is not None:
        raise ValueError("system is for a new conversation. An existing one keeps its own.")
    if getattr(question.user, "is_anonymous", False):  # this also wakes a lazy `request.user`
        raise outcomes.InactiveUser("An anonymous user cannot ask. Sign them in first.")
    if not isinstance(question.user, model := get_user_model()):
        kind = type(question.user).__name__
        raise TypeError(f"The user must be an instance of {model._meta.label}, not {kind}.")


def _listed(files: object) -> list[Attachable]:
    """Here, as a generator may need its caller's thread."""
    if files is None:
        return []
    # An open file is iterable too, and its lines are not paths.
    if isinstance(files, str | bytes) or hasattr(files, "read") or not isinstance(files, Iterable):
        raise TypeError(f"files must be a list of paths and Files, not {type(files).__name__}.")
    for each in (listed := list(files)):
        if not isinstance(each, str | os.PathLike | File):
            kind = type(each).__name__
            raise TypeError(f"Each of files must be a path or a File(name, data), not {kind}.")
    return listed


def _is_connection_private() -> bool:
    """Whether another thread would miss the caller's rows, or meet its locks."""
    return any(
        (each.vendor == "sqlite" and each.is_in_memory_db())  # type: ignore[attr-defined]
        or (each.connection is not None and not each.get_autocommit())
        for each in connections.all()
    )


async def _to_the_end(question: Question) -> list[Event | Error]:
    return [event async for event in _converse(question)]


async def _again(stored: Iterable[Event | Error]) -> AsyncIterator[Event | Error]:
    for event in stored:
        yield event


async def _converse(question: Question) -> AsyncIterator[Event | Error]:
    try:
        live = await _send(question)
    except Error as error:
        yield error
        return
    yield Started(str(live.run.conversation_id))
    reply, names = Accumulator(), {}
    files: list[File] = []
    async for batch in live.progress.follow():
        for event in batch:
            reply.add(event)
            if isinstance(event, events.ToolResult):
                files += (File(each.label.name, each.data) for each in event.files)
            if isinstance(event, events.TextDelta | events.ReasoningDelta | events.ToolResult):
                yield event
            elif isinstance(event, events.Done):
                for call in reply.message().tool_calls:
                    names[call.id] = call.name
                    yield ToolCall(call.id, call.name, call.arguments)
                text, reply = reply.message().content, Accumulator()

    id = str(live.run.conversation_id)
    match live.progress.events[-1]:
        case events.Done(notice=notice):
            warned = (each for each in live.progress.events if isinstance(each, events.Warned))
            yield Answer(text, id, notice, tuple(each.message for each in warned), tuple(files))
        case events.Waiting(ids):
            tools = ", ".join(dict.fromkeys(names[each] for each in ids))
            yield outcomes.NeedsApproval(f"The run waits for someone to allow {tools}.", id)
        case events.Failure(message):
            yield outcomes.Failed(message, id)
        case _:
            yield outcomes.Failed("The run was stopped.", id)


async def _send(question: Question) -> LiveRun:
    try:
        conversation = await runtime.read(_conversation, question)
        model = question.model and repair_text(question.model)
        if conversation.agent_name:
            model = model or None  # an empty name is not a choice of the default model
        switches = start.Switches(model, question.thinking)
        uploads = [LocalUpload(each) for each in question.files or ()]
        switches = replace(switches, files=await read_uploads(uploads, conversation, switches))
        return await start.send(conversation, question.text, switches)
    except refusals.Refused as refusal:
        raise REFUSALS.get(refusal.status, outcomes.Refused)(str(refusal)) from None


def _conversation(question: Question) -> Conversation:
    # Read again, as a background task may hold a user who was shut out since.
    user = get_user_model()._default_manager.filter(pk=question.user.pk).first()
    if user is None or not user.is_active:
        state = "inactive" if user else "not in the database"
        raise outcomes.InactiveUser(f"The user {question.user.get_username()} is {state}.")
    if question.conversation_id is None:
        system = question.system and repair_text(question.system)
        return agents.new_conversation(user, question.agent, system_prompt=system)
    try:
        conversation = Conversation.objects.owned_by(user, question.conversation_id)
    except Conversation.DoesNotExist:
        raise outcomes.NotFound(
            f"The user {user.get_username()} has no conversation {question.conversation_id!r}."
        ) from None
    agents.check_agent(conversation, question.agent)
    return conversation

"""Takes a question from `agentsite.api` to a run, and the run's events back to any thread."""

import os
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connections
from pydantic import BaseModel

from agentsite.python_api import outcomes
from agentsite.python_api.following import follow
from agentsite.python_api.outcomes import Error, Event, Started
from agentsite.python_api.structured import schema_of
from chat.agent.files import File
from chat.agent.text import repair_text
from chat.files.local import Attachable, LocalUpload
from chat.models import Conversation
from chat.runs import agents, approval, refusals, start
from chat.runs.live import LiveRun
from chat.runs.tools.available import unknown_tools
from chat.runs.uploads import read_uploads
from chat.runtime import runtime

REFUSALS: dict[int, type[Error]] = {
    403: outcomes.NotApprover,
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
    temperature: float | None = None
    tools: Iterable[str] | None = None
    output: type[BaseModel] | None = None


class RunEvents:
    """Hands events to any thread. Make it on the thread with the caller's connection."""

    def __init__(self, events: AsyncIterator[Event | Error]) -> None:
        if _is_connection_private():
            events = _again(runtime.on_callers_connection(partial(_to_the_end, events)))
        self._events = events

    def next(self) -> Future[Event | None]:
        """None follows the last event."""
        return runtime.in_background(self._next())

    async def _next(self) -> Event | None:
        if isinstance(event := await anext(self._events, None), Error):
            raise event
        return event


def converse(question: Question) -> AsyncIterator[Event | Error]:
    _check(question)
    schema = None if question.output is None else schema_of(question.output)
    switches = start.Switches(
        thinking=question.thinking,
        temperature=None if question.temperature is None else float(question.temperature),
        only_tools=_tool_names(question.tools),
        output_schema=schema,
    )
    return _converse(replace(question, files=_listed(question.files)), switches)


def _check(question: Question) -> None:
    if not isinstance(question.text, str):
        raise TypeError(f"The message must be a string, not {type(question.text).__name__}.")
    for name, wanted in (("agent", str), ("system", str), ("model", str), ("thinking", bool)):
        if not isinstance(value := getattr(question, name), wanted | None):
            raise TypeError(f"{name} must be a {wanted.__name__}, not {type(value).__name__}.")
    if question.system is not None and question.conversation_id is not None:
        raise ValueError("system is for a new conversation. An existing one keeps its own.")
    if (temperature := question.temperature) is not None:
        if isinstance(temperature, bool) or not isinstance(temperature, int | float):
            raise TypeError(f"temperature must be a number, not {type(temperature).__name__}.")
        if not 0 <= temperature <= 2:
            raise ValueError(f"temperature must be between 0 and 2, not {temperature}.")
    check_user(question.user)


def check_user(user: Any) -> None:
    if getattr(user, "is_anonymous", False):  # this also wakes a lazy `request.user`
        raise outcomes.InactiveUser("An anonymous user cannot ask. Sign them in first.")
    if not isinstance(user, model := get_user_model()):
        kind = type(user).__name__
        raise TypeError(f"The user must be an instance of {model._meta.label}, not {kind}.")


def _tool_names(tools: object) -> list[str] | None:
    if tools is None:
        return None
    if isinstance(tools, str | bytes) or not isinstance(tools, Iterable):
        raise TypeError(f"tools must be a list of names, not {type(tools).__name__}.")
    for name in (names := list(tools)):
        if not isinstance(name, str):
            raise TypeError(f"Each of tools must be a name, not {type(name).__name__}.")
    if unknown := unknown_tools(names):
        missing = ", ".join(map(repr, sorted(unknown)))
        raise outcomes.Refused(f"No tool is named {missing}. `agentsite tools` lists them.")
    return sorted(set(names))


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


async def _to_the_end(events: AsyncIterator[Event | Error]) -> list[Event | Error]:
    return [event async for event in events]


async def _again(stored: Iterable[Event | Error]) -> AsyncIterator[Event | Error]:
    for event in stored:
        yield event


async def _converse(question: Question, switches: start.Switches) -> AsyncIterator[Event | Error]:
    try:
        live = await _send(question, switches)
    except Error as error:
        yield error
        return
    yield Started(str(live.run.conversation_id))
    async for event in follow(live.run, live, question.output):
        yield event


async def _send(question: Question, switches: start.Switches) -> LiveRun:
    try:
        conversation = await runtime.read(_conversation, question)
        model = question.model and repair_text(question.model)
        if conversation.agent_name:
            model = model or None  # an empty name is not a choice of the default model
        switches = replace(switches, model=model)
        uploads = [LocalUpload(each) for each in question.files or ()]
        switches = replace(switches, files=await read_uploads(uploads, conversation, switches))
        return await start.send(conversation, question.text, switches)
    except refusals.Refused as refusal:
        raise refused(refusal) from None


def refused(refusal: refusals.Refused) -> Error:
    if isinstance(refusal, approval.AlreadyDecided):
        return outcomes.AlreadyDecided(str(refusal))
    return REFUSALS.get(refusal.status, outcomes.Refused)(str(refusal))


def _conversation(question: Question) -> Conversation:
    user = active_user(question.user)
    if question.conversation_id is None:
        system = question.system and repair_text(question.system)
        return agents.new_conversation(user, question.agent, system_prompt=system)
    conversation = owned_conversation(user, question.conversation_id)
    agents.check_agent(conversation, question.agent)
    return conversation


def active_user(given: Any) -> Any:
    """Read again, as a background task may hold a user who was shut out since."""
    user = get_user_model()._default_manager.filter(pk=given.pk).first()
    if user is None or not user.is_active:
        state = "inactive" if user else "not in the database"
        raise outcomes.InactiveUser(f"The user {given.get_username()} is {state}.")
    return user


def owned_conversation(user: Any, id: object) -> Conversation:
    try:
        return Conversation.objects.owned_by(user, id)
    except Conversation.DoesNotExist:
        name = user.get_username()
        raise outcomes.NotFound(f"The user {name} has no conversation {id!r}.") from None

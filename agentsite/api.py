"""Ask the agent from a view, a background task or a script. See docs/python.md."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, overload
from uuid import UUID

from asgiref.sync import sync_to_async
from django.utils.asyncio import async_unsafe

from agentsite.python_api.outcomes import (
    AlreadyDecided,
    Answer,
    Busy,
    Error,
    Event,
    Failed,
    InactiveUser,
    NeedsApproval,
    NotApprover,
    NotFound,
    OverLimit,
    Refused,
    Started,
    ToolCall,
)
from chat.agent.events import ReasoningDelta, TextDelta, ToolResult, Usage
from chat.agent.files import File

if TYPE_CHECKING:
    from pydantic import BaseModel

    from agentsite.python_api.asking import RunEvents

__all__ = [
    "AlreadyDecided",
    "Answer",
    "Busy",
    "Error",
    "Event",
    "Failed",
    "InactiveUser",
    "NeedsApproval",
    "NotApprover",
    "NotFound",
    "OverLimit",
    "ReasoningDelta",
    "Refused",
    "Started",
    "TextDelta",
    "ToolCall",
    "ToolResult",
    "Usage",
    "aapprove",
    "aask",
    "approve",
    "ask",
    "astream",
    "stream",
]

_Model = TypeVar("_Model", bound="BaseModel")


class _Options(TypedDict, total=False):
    conversation_id: str | UUID | None
    agent: str | None
    system: str | None
    model: str | None
    thinking: bool | None
    files: Iterable[str | os.PathLike[str] | File] | None
    temperature: float | None
    tools: Iterable[str] | None


@overload
def ask(
    user: Any, message: str, *, output: None = None, **options: Unpack[_Options]
) -> Answer[None]: ...
@overload
def ask(
    user: Any, message: str, *, output: type[_Model], **options: Unpack[_Options]
) -> Answer[_Model]: ...
def ask(
    user: Any, message: str, *, output: "type[BaseModel] | None" = None, **options: Unpack[_Options]
) -> Answer[Any]:
    """Ask as `user`, and wait for the answer. It raises an `Error` if there is none.

    Args:
        conversation_id: One of the user's conversations. Without it, a new one begins.
        agent: The name of the agent to ask. An existing conversation must be with that one.
        system: A new conversation's system prompt, in place of the agent's instructions or of
            `AGENT_SYSTEM_PROMPT`.
        model: `MODEL` or `PROVIDER:MODEL`, for this run.
        thinking: Whether the model thinks, in this run.
        files: Paths or `File`s to attach to the message, which may then be empty.
        temperature: From 0 to 2, for this run.
        tools: Names. Of the tools that the run would have had, it is offered only these.
        output: A pydantic model. The answer's `output` is then an instance of it.
    """
    return _answer(list(stream(user, message, output=output, **options)))


@overload
async def aask(
    user: Any, message: str, *, output: None = None, **options: Unpack[_Options]
) -> Answer[None]: ...
@overload
async def aask(
    user: Any, message: str, *, output: type[_Model], **options: Unpack[_Options]
) -> Answer[_Model]: ...
async def aask(
    user: Any, message: str, *, output: "type[BaseModel] | None" = None, **options: Unpack[_Options]
) -> Answer[Any]:
    """`ask`, for async code. Cancelling it does not stop the run."""
    return _answer([event async for event in astream(user, message, output=output, **options)])


def stream(
    user: Any, message: str, *, output: "type[BaseModel] | None" = None, **options: Unpack[_Options]
) -> Iterator[Event]:
    """`ask`, event by event. The run starts at the first step, and goes on if you leave early."""
    yield from _each(_begin(user, message, output=output, **options))


async def astream(
    user: Any, message: str, *, output: "type[BaseModel] | None" = None, **options: Unpack[_Options]
) -> AsyncIterator[Event]:
    """`stream`, for async code."""
    events = await sync_to_async(_begin)(user, message, output=output, **options)
    async for event in _aeach(events):
        yield event


@overload
def approve(
    user: Any,
    conversation_id: str | UUID,
    call_id: str,
    allow: bool = True,
    reason: str = "",
    *,
    output: None = None,
) -> Answer[None] | None: ...
@overload
def approve(
    user: Any,
    conversation_id: str | UUID,
    call_id: str,
    allow: bool = True,
    reason: str = "",
    *,
    output: type[_Model],
) -> Answer[_Model] | None: ...
def approve(
    user: Any,
    conversation_id: str | UUID,
    call_id: str,
    allow: bool = True,
    reason: str = "",
    *,
    output: "type[BaseModel] | None" = None,
) -> Answer[Any] | None:
    """Allow or deny one of `NeedsApproval.calls`. After the last of them, wait for the run.

    The conversation's owner then gets its answer, or the `Error` that `ask` would raise. Anyone
    else gets None, as does the owner while other calls wait.

    Args:
        reason: Told to the model with a denial.
        output: The model that `ask` was given, to have the answer validated with it.
    """
    events = list(_each(_decide(user, conversation_id, call_id, allow, reason, output)))
    return _answer(events) if events else None


@overload
async def aapprove(
    user: Any,
    conversation_id: str | UUID,
    call_id: str,
    allow: bool = True,
    reason: str = "",
    *,
    output: None = None,
) -> Answer[None] | None: ...
@overload
async def aapprove(
    user: Any,
    conversation_id: str | UUID,
    call_id: str,
    allow: bool = True,
    reason: str = "",
    *,
    output: type[_Model],
) -> Answer[_Model] | None: ...
async def aapprove(
    user: Any,
    conversation_id: str | UUID,
    call_id: str,
    allow: bool = True,
    reason: str = "",
    *,
    output: "type[BaseModel] | None" = None,
) -> Answer[Any] | None:
    """`approve`, for async code. Cancelling it does not stop the run."""
    begun = await sync_to_async(_decide)(user, conversation_id, call_id, allow, reason, output)
    events = [event async for event in _aeach(begun)]
    return _answer(events) if events else None


@async_unsafe("In async code, use aask or astream.")
def _begin(user: Any, message: str, **options: Any) -> "RunEvents":
    from agentsite.python_api import asking  # only now need Django be set up

    return asking.RunEvents(asking.converse(asking.Question(user, message, **options)))


@async_unsafe("In async code, use aapprove.")
def _decide(*arguments: Any) -> "RunEvents":
    from agentsite.python_api import approving, asking

    return asking.RunEvents(approving.decide(approving.Decision(*arguments)))


def _each(events: "RunEvents") -> Iterator[Event]:
    while event := events.next().result():
        yield event


async def _aeach(events: "RunEvents") -> AsyncIterator[Event]:
    while event := await asyncio.wrap_future(events.next()):
        yield event


def _answer(events: list[Event]) -> Answer:
    answer = events[-1]
    assert isinstance(answer, Answer)
    return answer

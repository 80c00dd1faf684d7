"""Ask the agent from a view, a background task or a script. See docs/python.md."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypedDict, Unpack
from uuid import UUID

from asgiref.sync import sync_to_async
from django.utils.asyncio import async_unsafe

from agentsite.python_api.outcomes import (
    Answer,
    Busy,
    Error,
    Event,
    Failed,
    InactiveUser,
    NeedsApproval,
    NotFound,
    OverLimit,
    Refused,
    Started,
    ToolCall,
)
from chat.agent.events import ReasoningDelta, TextDelta, ToolResult
from chat.agent.files import File

if TYPE_CHECKING:
    from agentsite.python_api.asking import RunEvents

__all__ = [
    "Answer",
    "Busy",
    "Error",
    "Event",
    "Failed",
    "InactiveUser",
    "NeedsApproval",
    "NotFound",
    "OverLimit",
    "ReasoningDelta",
    "Refused",
    "Started",
    "TextDelta",
    "ToolCall",
    "ToolResult",
    "aask",
    "ask",
    "astream",
    "stream",
]


class _Options(TypedDict, total=False):
    conversation_id: str | UUID | None
    agent: str | None
    system: str | None
    model: str | None
    thinking: bool | None
    files: Iterable[str | os.PathLike[str] | File] | None


def ask(user: Any, message: str, **options: Unpack[_Options]) -> Answer:
    """Ask as `user`, and wait for the answer. It raises an `Error` if there is none.

    Args:
        conversation_id: One of the user's conversations. Without it, a new one begins.
        agent: The name of the agent to ask. An existing conversation must be with that one.
        system: A new conversation's system prompt, in place of the agent's instructions or of
            `AGENT_SYSTEM_PROMPT`.
        model: `MODEL` or `PROVIDER:MODEL`, for this run.
        thinking: Whether the model thinks, in this run.
        files: Paths or `File`s to attach to the message, which may then be empty.
    """
    return _answer(list(stream(user, message, **options)))


async def aask(user: Any, message: str, **options: Unpack[_Options]) -> Answer:
    """`ask`, for async code. Cancelling it does not stop the run."""
    return _answer([event async for event in astream(user, message, **options)])


def stream(user: Any, message: str, **options: Unpack[_Options]) -> Iterator[Event]:
    """`ask`, event by event. The run starts at the first step, and goes on if you leave early."""
    events = _begin(user, message, **options)
    while event := events.next().result():
        yield event


async def astream(user: Any, message: str, **options: Unpack[_Options]) -> AsyncIterator[Event]:
    """`stream`, for async code."""
    events = await sync_to_async(_begin)(user, message, **options)
    while event := await asyncio.wrap_future(events.next()):
        yield event


@async_unsafe("In async code, use aask or astream.")
def _begin(user: Any, message: str, **options: Any) -> "RunEvents":
    from agentsite.python_api.asking import Question, RunEvents  # only now need Django be set up

    return RunEvents(Question(user, message, **options))


def _answer(events: list[Event]) -> Answer:
    answer = events[-1]
    assert isinstance(answer, Answer)
    return answer

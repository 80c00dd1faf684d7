"""Takes a decision from `agentsite.api` to the call that waits for it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from agentsite.python_api.asking import active_user, check_user, owned_conversation, refused
from agentsite.python_api.following import follow, wait_for
from agentsite.python_api.outcomes import Error, Event
from agentsite.python_api.structured import schema_of
from chat.agent.text import repair_text
from chat.models import Conversation, Message, Run, ToolCall
from chat.runs import approval, approvers, refusals
from chat.runs.start import KEEP
from chat.runtime import runtime


@dataclass(frozen=True, slots=True)
class Decision:
    user: Any
    conversation_id: object
    call_id: str
    allow: bool
    reason: str
    output: type[BaseModel] | None

    def __post_init__(self) -> None:
        for name, wanted in (("call_id", str), ("allow", bool), ("reason", str)):
            if not isinstance(value := getattr(self, name), wanted):
                raise TypeError(f"{name} must be a {wanted.__name__}, not {type(value).__name__}.")
        if self.output is not None:
            schema_of(self.output)
        check_user(self.user)


async def decide(decision: Decision) -> AsyncIterator[Event | Error]:
    """Only the conversation's owner gets events, and none while other calls of that step wait."""
    kind = ToolCall.Decision.ALLOWED if decision.allow else ToolCall.Decision.DENIED
    try:
        user, conversation = await runtime.read(_find, decision)
        verdict = approval.Verdict(decision.call_id, kind, user, decision.reason)
        live = await approval.decide(conversation, verdict)
    except refusals.Refused as refusal:
        yield refused(refusal)
        return
    except Error as error:
        yield error
        return
    if user.pk != conversation.owner_id:
        if live:
            await live.wait()  # or a script would take the run down with it
    elif run := live.run if live else await _ended_run(conversation, decision.call_id):
        async for event in follow(run, live, decision.output):
            yield event


def _find(decision: Decision) -> tuple[Any, Conversation]:
    user, id = active_user(decision.user), decision.conversation_id
    conversation = approvers.find_conversation(user, str(id), decision.call_id)
    conversation = conversation or owned_conversation(user, id)
    if decision.output and user.pk == conversation.owner_id:
        reply = _reply_with(conversation, decision.call_id)
        if reply and KEEP.like(reply).output_schema != schema_of(decision.output):
            raise ValueError(f"This run was not asked for {decision.output.__name__} as output.")
    return user, conversation


def _reply_with(conversation: Conversation, call_id: str) -> Message | None:
    replies = conversation.messages.select_related("run__conversation")
    return replies.filter(tool_calls__call_id=repair_text(call_id)).first()


async def _ended_run(conversation: Conversation, call_id: str) -> Run | None:
    """After a decision that set nothing going: one of several, or one that was made before."""
    while (reply := await runtime.read(_reply_with, conversation, call_id)) and (run := reply.run):
        if not run.is_running:
            return None if await runtime.read(getattr, reply, "is_waiting") else run
        await wait_for(run)
    return None

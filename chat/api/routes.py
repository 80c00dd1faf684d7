"""The API's routes. A `context_id` is a conversation's id."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from django.http import HttpResponseBase

from chat.agent.events import Done, Failure, ReasoningDelta, Stopped, TextDelta, ToolUseStart
from chat.agent.messages import AssistantMessage
from chat.agent.text import repair_text
from chat.api import shapes
from chat.api.auth import Unauthorized
from chat.api.call import ApiError, ApiRequest, api_route
from chat.conf import limits
from chat.models import Conversation, ToolCall
from chat.runs import agents, approval, approvers, control, start
from chat.runs.held import held_runs
from chat.runs.live import LiveRun
from chat.runs.settle import recover_lapsed
from chat.runs.waiting import waiting_calls
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.views.http import sse

MAX_MODEL_LENGTH = 200
EVENTS_AT_ONCE = 1000
OUTPUT = (TextDelta, ReasoningDelta, ToolUseStart, Done, Stopped)


@api_route("agent", "system", "model", "thinking")
async def create_context(call: ApiRequest) -> shapes.Json:
    system, model = call.optional("system", str), call.optional("model", str) or ""
    if len(system or "") > (limit := limits.message_length()):
        raise ApiError(413, f'"system" is over {limit:,} characters (AGENT_MAX_MESSAGE_LENGTH).')
    if len(model) > MAX_MODEL_LENGTH or not model.isprintable():
        raise ApiError(400, '"model" is not the name of a model.')
    conversation = await runtime.read(
        agents.new_conversation,
        call.user,
        call.optional("agent", str),
        system_prompt=system and repair_text(system),
        model=model.strip() or None,
        thinking=call.optional("thinking", bool),
    )
    await runtime.write(conversation.save, force_insert=True)
    return {"context_id": conversation.pk}


@api_route("context_id")
async def get_context(call: ApiRequest) -> shapes.Json:
    conversation = await call.conversation()
    with suppress(*DATABASE_ERRORS):  # what is stored can be shown all the same
        await recover_lapsed(conversation.runs.exclude(holder=held_runs().holder))
    return await runtime.read(_context, conversation)


@api_route("context_id")
async def delete_context(call: ApiRequest) -> shapes.Json:
    await control.delete(await call.conversation())
    return {"message": "context deleted"}


@api_route("context_id")
async def stop(call: ApiRequest) -> shapes.Json:
    if trouble := await control.stop(await call.conversation()):
        raise ApiError(503, trouble)
    return {}


@api_route("context_id", "tool_call_id", "allow", "reason")
async def approve(call: ApiRequest) -> shapes.Json:
    if not call.has_token:  # or a tool that can reach this computer could approve the next one
        raise Unauthorized("Approval always needs a bearer token. `agentsite token` makes one.")
    conversation = await _to_decide(call)
    call_id, is_allowed = call.required("tool_call_id", str), call.required("allow", bool)
    decision = ToolCall.Decision.ALLOWED if is_allowed else ToolCall.Decision.DENIED
    reason = call.optional("reason", str) or ""
    await approval.decide(conversation, approval.Verdict(call_id, decision, call.user, reason))
    return {}


@api_route("context_id", "message")
async def chat(call: ApiRequest) -> shapes.Json:
    live = await _send(call)
    await live.wait()
    events = live.progress.events
    if isinstance(events[-1], Failure):
        raise ApiError(502, events[-1].message)
    answer, notice = await runtime.read(_last_reply, live)
    return shapes.completion(live.run, answer, events, notice)


@api_route("context_id", "message")
async def stream_chat(call: ApiRequest) -> HttpResponseBase:
    live = await _send(call)
    # Simple clients print nothing for an error frame, so the status waits for the first output.
    async for batch in live.progress.follow():
        if any(isinstance(event, OUTPUT) for event in batch):
            break
        if isinstance(batch[-1], Failure):
            await live.wait()  # so that the client can send again at once
            raise ApiError(502, batch[-1].message)
    return sse.response(_frames(live, call.warnings))


@api_route()
async def unknown(call: ApiRequest) -> shapes.Json:
    raise ApiError(404, "There is no such API route.")


async def _to_decide(call: ApiRequest) -> Conversation:
    """Someone else's exists only for an approver of the call that is named."""
    id, call_id = call.required("context_id", str), call.optional("tool_call_id", str) or ""
    found = await runtime.read(approvers.find_conversation, call.user, id, call_id)
    return found or await call.conversation()


async def _send(call: ApiRequest) -> LiveRun:
    message = call.required("message", str)
    return await start.send(await call.conversation(), message)


async def _frames(live: LiveRun, warnings: Sequence[str]) -> AsyncIterator[bytes]:
    chunks = shapes.Chunks(live.run, warnings)
    async for batch in live.progress.follow(sse.HEARTBEAT_SECONDS):
        # A reader that has fallen behind catches up in parts, so the server can wait between them.
        for first in range(0, len(batch) or 1, EVENTS_AT_ONCE):
            part = filter(None, map(chunks.chunk, batch[first : first + EVENTS_AT_ONCE]))
            frames = (f"data: {json.dumps(chunk)}\n\n" for chunk in part)
            yield "".join(frames).encode() or sse.HEARTBEAT


def _context(conversation: Conversation) -> dict[str, Any]:
    run = conversation.live_run()
    state: dict[str, Any] = {"state": "running" if run else "idle"}
    if ids := list(waiting_calls(conversation).values_list("call_id", flat=True)):
        state = shapes.waiting(ids)
    conversation.refresh_from_db()
    path = conversation.tree().path(conversation.leaf_id)
    messages = shapes.history(conversation.pk, (message.value() for message in path))
    notice = shapes.any_notice(path[-1].notice if path else "")
    agent = {"agent": conversation.agent_name} if conversation.agent_name else {}
    return {"messages": list(messages)} | agent | state | notice


def _last_reply(live: LiveRun) -> tuple[AssistantMessage, str]:
    if (message := live.run.replies.last()) is None:
        raise ApiError(404, "The context was deleted before it was answered.")
    value = message.value()  # a run that is stopped while it compacts has no answer
    return value if isinstance(value, AssistantMessage) else AssistantMessage(), message.notice

"""What a run writes while it goes on. Each write is one transaction, conditional on its lease."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from chat.agent.context import Request
from chat.agent.events import Compacted, Done, Failure, StopReason, ToolResult, Usage
from chat.agent.summary import Excerpt
from chat.agent.window import request_tokens
from chat.models import Conversation, Message, ModelCall, Recording, Run, ToolCall
from chat.models.fields import LARGEST_INTEGER
from chat.models.users import is_permitted
from chat.providers.catalog import Provider
from chat.providers.prices import list_cost, own_cost
from chat.providers.transport import request_url
from chat.runs import quota
from chat.calls.response import Response

NOT_RUN = "This call was not run, because the reply or the run ended first."


class LeaseLost(Exception):
    """Another process recovered the run, or its conversation was deleted."""


@contextmanager
def holding(run: Run) -> Iterator[None]:
    with transaction.atomic():
        Conversation.objects.filter(pk=run.conversation_id).lock()
        if not Run.objects.held_by(run.holder).filter(pk=run.pk).update(revision=F("revision") + 1):
            raise LeaseLost
        yield


def add_reply(run: Run, parent_id: int) -> Message:
    """Add the empty message that the next model call fills, and make it the leaf."""
    message = Message.objects.create(
        conversation_id=run.conversation_id,
        parent_id=parent_id,
        run=run,
        role=Message.Role.ASSISTANT,
        state=Message.State.STREAMING,
        model=run.model,
    )
    Conversation.objects.filter(pk=run.conversation_id).update(
        leaf=message, updated_at=timezone.now()
    )
    return message


def _open_reply(run: Run, last: Message, role: str) -> Message:
    """The run's empty message. It becomes a summary if room has to be made before the answer."""
    message = last if last.state == Message.State.STREAMING else add_reply(run, last.pk)
    if message.role != role:
        message.role = role
        message.save(update_fields=["role"])
    return message


def end_summary(run: Run, last: Message, compacted: Compacted, is_last: bool) -> Message:
    """Returns the run's newest message. Unless the run ends here, that is the empty answer."""
    with holding(run):
        message = _open_reply(run, last, Message.Role.SUMMARY)
        message.state = Message.State.FAILED if compacted.problem else Message.State.COMPLETE
        message.content, message.notice = compacted.summary, compacted.problem
        message.summarised, message.clipped = compacted.start, compacted.clipped
        message.save(force_update=True)
        return message if is_last else add_reply(run, message.pk)


def open_call(
    run: Run,
    last: Message,
    provider: Provider,
    request: Request,
    body_parts: Sequence[bytes],
    excerpt: Excerpt | None,
) -> ModelCall:
    """Record a request before it leaves. `last` is the run's newest message."""
    with holding(run):
        message = _open_reply(
            run, last, Message.Role.SUMMARY if excerpt else Message.Role.ASSISTANT
        )
        assert message.parent_id is not None
        call = ModelCall.objects.create(
            run=run,
            message=message,
            leaf_id=message.parent_id,
            profile=provider.profile.name,
            model=provider.model_name,
            url=request_url(provider),
            options=asdict(request.options),
            purpose=ModelCall.Purpose.SUMMARY if excerpt else ModelCall.Purpose.ANSWER,
            excerpt=excerpt and asdict(excerpt),
            estimated_tokens=request_tokens(request),
            window=min(provider.traits.window, LARGEST_INTEGER),
        )
        Recording.objects.begin(call, request, body_parts)
    return call


def close_call(run: Run, draft: Response) -> None:
    with holding(run):
        store_draft(draft)


def close_for_retry(run: Run, draft: Response, seconds: float) -> None:
    """The call has failed, and its message waits for the next."""
    with holding(run):
        draft.call.retry_in_ms = round(seconds * 1000)
        _store_call(draft)


def store_draft(draft: Response, cut_short: str = "") -> None:
    """Store a call's ending, response and message. `cut_short` is the state of an unended one."""
    _store_call(draft, cut_short)
    if draft.call.purpose != ModelCall.Purpose.ANSWER:
        return
    message = draft.call.message
    match draft.reply.ending:
        case Done(notice=notice):
            message.state = Message.State.INCOMPLETE if notice else Message.State.COMPLETE
            message.notice = notice
        case Failure(error):
            message.state, message.notice = Message.State.FAILED, error
        case None:
            message.state = cut_short
    _store_reply(message, draft)


def _store_call(draft: Response, cut_short: str = "") -> None:
    call, ending = draft.call, draft.reply.ending
    match ending:
        case Done(reason):
            call.state, call.stop_reason = ModelCall.State.FINISHED, reason
        case Failure(error):
            call.state, call.error = ModelCall.State.FAILED, error
        case None:
            call.state = cut_short
    if ending and ending.usage:
        call.usage, call.cost = ending.usage, _cost(draft, ending.usage)
        quota.charge(call.run, call.cost)
    call.status = draft.reader.opened.status if draft.reader.opened else None
    call.first_token_ms, call.duration_ms = draft.first_token_ms, draft.duration_ms
    call.save(force_update=True)
    Recording.objects.end(call, bytes(draft.tape))


def _cost(draft: Response, usage: Usage) -> Decimal | None:
    call = draft.call
    if draft.price:
        return own_cost(usage, draft.price)
    return list_cost(usage, call.profile, call.url, call.options["model"], call.started_at)


def _store_reply(message: Message, draft: Response) -> None:
    reply = draft.reply.message()
    message.content, message.reasoning_content = reply.content, reply.reasoning_content
    message.passback = [asdict(item) for item in reply.passback]
    message.model, message.reasoning_ms = reply.model, draft.reasoning_ms
    message.save(force_update=True)
    will_run = draft.call.stop_reason == StopReason.TOOL_USE
    ToolCall.objects.bulk_create(
        ToolCall(
            message=message,
            call_id=call.id,
            name=call.name,
            arguments=call.arguments,
            state=ToolCall.State.PENDING if will_run else ToolCall.State.NOT_RUN,
            result="" if will_run else NOT_RUN,
        )
        for call in reply.tool_calls
    )


def start_tool(run: Run, message: Message, call_id: str, permission: str) -> Any:
    """Written before the tool starts, so that recovery knows that it may have had an effect.

    Returns the user as they are now, or None if they may not use the tool any more.
    """
    with holding(run):
        user = get_user_model()._default_manager.get(pk=run.conversation.owner_id)
        if not is_permitted(user, permission):
            return None
        message.tool_calls.filter(call_id=call_id).update(
            state=ToolCall.State.RUNNING, started_at=timezone.now()
        )
        return user


def end_tool(run: Run, message: Message, result: ToolResult, duration_ms: int) -> None:
    with holding(run):
        store_result(message, result, duration_ms)


def store_result(message: Message, result: ToolResult, duration_ms: int) -> None:
    message.tool_calls.filter(call_id=result.id).update(
        state=ToolCall.State.ERROR if result.is_error else ToolCall.State.DONE,
        result=result.content,
        # Replay orders results by start plus duration, so that sum must be the time of this write.
        started_at=timezone.now() - timedelta(milliseconds=duration_ms),
        duration_ms=duration_ms,
    )

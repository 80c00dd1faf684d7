"""What a run writes while it goes on. Each write is one transaction, conditional on its lease.

None changes a message that it is given, since a page may be rendering it. Each returns new ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from datetime import timedelta
from typing import Any, cast

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from chat.agent.events import Compacted, Done, Failure, StopReason, ToolResult
from chat.calls.call import Call
from chat.calls.response import Response
from chat.calls.storage import store_request, store_response
from chat.models import Attachment, Conversation, Message, ModelCall, Run, ToolCall
from chat.models.users import is_permitted
from chat.runs.relay.prefixes import index_reply

NOT_RUN = "This call was not run, because the reply or the run ended first."


class LeaseLost(Exception):
    """Another process recovered the run, or its conversation was deleted."""


@contextmanager
def holding(run: Run, ends_as: str | None = None) -> Iterator[None]:
    """With `ends_as`, this is the run's last write, and leaves it in that state."""
    state, change = run.state, ending(ends_as) if ends_as else {"revision": F("revision") + 1}
    try:
        with transaction.atomic():
            Conversation.objects.lock_one(run.conversation_id)
            if not Run.objects.held_by(run.holder, pk=run.pk).update(**change):
                raise LeaseLost
            yield
    except BaseException:
        run.state = state  # whatever the block made of it has been rolled back
        raise
    run.state = ends_as or run.state


def ending(state: str) -> dict[str, Any]:
    """The fields of a run that ends now."""
    return {"state": state, "holder": "", "lease_expires_at": None, "ended_at": timezone.now()}


def final_state(last: Message) -> str | None:
    """The state in which this message ends its run, or None if the run has more to do."""
    ours = [call for call in last.tool_call_list if call.state != ToolCall.State.RELAYED]
    if last.state == Message.State.COMPLETE and not ours:
        return Run.State.DONE
    return last.state if last.notice else None


def add_reply(run: Run, parent_id: int, **conversation_fields: Any) -> Message:
    """Add the empty message that the next model call fills, as the leaf unless it is compared."""
    message = Message.objects.create_without_calls(
        conversation_id=run.conversation_id,
        parent_id=parent_id,
        run=run,
        role=Message.Role.ASSISTANT,
        state=Message.State.STREAMING,
        model=run.model,
    )
    if run.compared_with_id is None:
        conversation_fields["leaf"] = message
    Conversation.objects.filter(pk=run.conversation_id).update(
        updated_at=timezone.now(), **conversation_fields
    )
    return message


def change_model(run: Run, reply: Message, model: str, thinking: bool) -> list[Message]:
    """Before the run's first call."""
    with holding(run):
        Run.objects.filter(pk=run.pk).update(model=model, thinking=thinking)
        Message.objects.filter(pk=reply.pk).update(model=model)
    run.model, run.thinking = model, thinking
    return [reply.changed(model=model)]


def _open_reply(run: Run, last: Message, role: str) -> Message:
    """The run's empty message. It becomes a summary if room has to be made before the answer."""
    message = last if last.state == Message.State.STREAMING else add_reply(run, last.pk)
    if message.role != role:
        message = message.changed(role=role)
        message.save(update_fields=["role"])
    return message


def end_summary(run: Run, last: Message, compacted: Compacted, is_last: bool) -> list[Message]:
    """Unless the run ends here, the empty answer follows."""
    with holding(run):
        message = _open_reply(run, last, Message.Role.SUMMARY).changed(
            state=Message.State.FAILED if compacted.problem else Message.State.COMPLETE,
            content=compacted.summary,
            notice=compacted.problem,
            summarised=compacted.start,
            clipped=compacted.clipped,
        )
        message.save(force_update=True)
        return [message] if is_last else [message, add_reply(run, message.pk)]


def open_call(run: Run, last: Message, call: Call) -> list[Message]:
    with holding(run):
        return [add_call(run, last, call)]


def add_call(run: Run, last: Message, call: Call) -> Message:
    """Record a request before it leaves. `last` is the run's newest message."""
    row = call.response.row
    is_summary = row.purpose == ModelCall.Purpose.SUMMARY
    message = _open_reply(run, last, Message.Role.SUMMARY if is_summary else Message.Role.ASSISTANT)
    row.message_id, row.leaf_id = message.pk, message.parent_id
    store_request(call, call.response)
    return message.changed(model_call_list=[*message.model_call_list, row])


def close_for_retry(run: Run, message: Message, response: Response) -> list[Message]:
    """The call has failed, and its message waits for the next."""
    with holding(run):
        store_response(response)
    return [message]


def close_call(run: Run, message: Message, response: Response) -> list[Message]:
    """An answer that asks for no tool ends its run in the same transaction."""
    if response.row.purpose != ModelCall.Purpose.ANSWER:
        return close_for_retry(run, message, response)
    message = filled(message, response)
    with holding(run, ends_as=final_state(message)):
        store_response(response)
        store_reply(message, response.row)
        if message.tool_call_list and run.conversation.always_allowed:  # it can be taken back
            run.conversation.refresh_from_db(fields=["always_allowed"])
    return [message]


def filled(empty: Message, response: Response, cut_short: str = "") -> Message:
    """The message with what its call has brought. `cut_short` is the state of an unended one."""
    reply, state, notice, will_run = response.reply.message(), cut_short, "", False
    match response.reply.ending:
        case Done(reason, notice=notice):
            state = Message.State.INCOMPLETE if notice else Message.State.COMPLETE
            will_run = reason is StopReason.TOOL_USE
        case Failure(notice):
            state = Message.State.FAILED
    message = empty.changed(
        state=state,
        notice=notice,
        content=reply.content,
        reasoning_content=reply.reasoning_content,
        reasoning_ms=response.reasoning_ms,
        passback=[asdict(item) for item in reply.passback],
        model=reply.model,
    )
    call_state = ToolCall.State.PENDING if will_run else ToolCall.State.NOT_RUN
    if response.row.is_relayed:  # whatever came of them, the caller has it
        call_state = ToolCall.State.RELAYED
    message.tool_call_list = [
        ToolCall(
            message=message,
            call_id=call.id,
            name=call.name,
            arguments=call.arguments,
            state=call_state,
            result=NOT_RUN if call_state == ToolCall.State.NOT_RUN else "",
        )
        for call in reply.tool_calls
    ]
    return message


def store_reply(message: Message, call: ModelCall) -> None:
    text = ["content", "reasoning_content", "reasoning_ms", "passback"]
    message.save(update_fields=["state", "notice", "model", *text])
    if message.tool_call_list:
        ToolCall.objects.bulk_create(message.tool_call_list)
    if call.is_relayed:
        index_reply(message, call.conversation.owner_id)


def start_tool(run: Run, call: ToolCall, permission: str) -> tuple[ToolCall, Any]:
    """Written before the tool starts, so that recovery knows that it may have had an effect.

    Also returns the user as they are now, or None if they may not use the tool any more.
    """
    with holding(run):
        user = get_user_model()._default_manager.get(pk=cast(Any, run.conversation.owner_id))
        if not (user.is_active and is_permitted(user, permission)):
            return call, None
        return _updated(call, state=ToolCall.State.RUNNING, started_at=timezone.now()), user


def end_tool(run: Run, call: ToolCall, result: ToolResult, duration_ms: int) -> ToolCall:
    with holding(run):
        return store_result(call, result, duration_ms)


def store_result(call: ToolCall, result: ToolResult, duration_ms: int) -> ToolCall:
    if result.files:
        Attachment.objects.store(call.message.conversation_id, result.files)
    return _updated(
        call,
        state=ToolCall.State.ERROR if result.is_error else ToolCall.State.DONE,
        result=result.content,
        source=result.source,
        files=[file.label.as_json() for file in result.files],
        # Replay orders results by start plus duration, so that sum must be the time of this write.
        started_at=timezone.now() - timedelta(milliseconds=duration_ms),
        duration_ms=duration_ms,
    )


def _updated(call: ToolCall, **values: Any) -> ToolCall:
    vars(call := copy(call)).update(values)
    call.save(update_fields=values)
    return call

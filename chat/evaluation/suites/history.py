"""Stores a new conversation that begins with a copy of a case's history."""

from itertools import pairwise
from typing import Any

from django.db import transaction

from chat.evaluation.stand_ins import is_recorded
from chat.evaluation.suites.sample import Sample
from chat.models import Attachment, Conversation, Message, ToolCall
from chat.models.bulk import link
from chat.transfer.tables import MESSAGES

# No run wrote the copies, and nobody decided their calls, so those fields stay empty.
MESSAGE = tuple(name for name in MESSAGES.exported if name not in ("id", "parent", "run"))
TOOL_CALL = ("call_id", "name", "arguments", "state", "result", "files")


@transaction.atomic
def store_with_history(conversation: Conversation, sample: Sample) -> None:
    conversation.save(force_insert=True)
    copies = Message.objects.bulk_create(
        Message(conversation=conversation, **_values(each, MESSAGE)) for each in sample.history
    )
    link(Message._meta.get_field("parent"), pairwise(each.pk for each in copies))
    calls = ToolCall.objects.bulk_create(
        ToolCall(message=copy, source=_source(call), **_values(call, TOOL_CALL))
        for original, copy in zip(sample.history, copies, strict=True)
        for call in original.tool_call_list
    )
    holders: list[Message | ToolCall] = [*copies, *calls]
    if labels := [label for each in holders for label in each.labels]:
        Attachment.objects.store(conversation.pk, sample.load_files(labels))
    conversation.leaf = copies[-1]
    conversation.save(update_fields=["leaf"])


def _values(row: Message | ToolCall, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def _source(call: ToolCall) -> str:
    return ToolCall.Source.RECORDED if is_recorded(call) else call.source or ToolCall.Source.NOT_RUN

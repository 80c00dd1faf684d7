"""Stores a new conversation that begins with a copy of a branch: a case's, or a share's."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

from django.db import transaction

from chat.models import Attachment, Conversation, Message, ToolCall
from chat.models.bulk import link
from chat.models.message import LoadFiles
from chat.transfer.tables import MESSAGES

# No run wrote the copies, and nobody decided their calls, so those fields stay empty.
MESSAGE = tuple(name for name in MESSAGES.exported if name not in ("id", "parent", "run"))
TOOL_CALL = ("call_id", "name", "arguments", "state", "result", "files")


@transaction.atomic
def store_with_branch(
    conversation: Conversation,
    branch: Sequence[Message],
    load_files: LoadFiles,
    source_of: Callable[[ToolCall], str] = attrgetter("source"),
) -> None:
    conversation.save(force_insert=True)
    copies = Message.objects.bulk_create(
        Message(conversation=conversation, **values_of(each, MESSAGE)) for each in branch
    )
    link(Message._meta.get_field("parent"), pairwise(each.pk for each in copies))
    calls = ToolCall.objects.bulk_create(
        ToolCall(message=copy, source=source_of(call), **values_of(call, TOOL_CALL))
        for original, copy in zip(branch, copies, strict=True)
        for call in original.tool_call_list
    )
    holders: list[Message | ToolCall] = [*copies, *calls]
    for holder in holders:
        if holder.files:
            Attachment.objects.store(conversation.pk, load_files(holder.labels))
    conversation.leaf = copies[-1]
    conversation.save(update_fields=["leaf"])


def values_of(row: Message | ToolCall, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}

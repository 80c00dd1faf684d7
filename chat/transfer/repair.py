"""Brings a conversation that was imported before into line with its export.

A message is corrected in place, unless a model call has read it or it leads to something that the
export lacks. Then it stays as it is, and the export's version becomes a branch beside it.
"""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import count
from typing import Any

from django.db import transaction

from chat.models import Conversation, Message, ToolCall
from chat.models.message import call_ids
from chat.transfer.conversion import Converted
from chat.transfer.matching import FIELDS, Matching
from chat.transfer.tables import CONVERSATION


class Change(Enum):
    REPAIRED = auto()
    BRANCHED = auto()
    EXTENDED = auto()


def repair(owner: Any, chat: Converted) -> Change | None:
    """None if the owner's copy already holds all that `chat` does."""
    # The exclusion repeats the constraint's condition, so that its index is used.
    earlier = Conversation.objects.exclude(import_key="").filter(owner=owner, import_key=chat.key)
    # Most need nothing, and finding that out takes no write lock.
    if not ((found := earlier.first()) and _Repair(found, chat).change):
        return None
    with transaction.atomic():
        earlier.lock()
        if (found := earlier.first()) and (plan := _Repair(found, chat)).change:
            plan.apply()
            return plan.change
    return None


class _Repair:
    """Rows are the export's messages, and are known by their ids in it."""

    def __init__(self, conversation: Conversation, chat: Converted) -> None:
        self._conversation, self._chat = conversation, chat
        self._tree = conversation.tree()
        self._matching = matching = Matching(chat, conversation, self._tree)
        self._fixed = self._fixed_messages()
        # The stored messages that will stand for rows, as they are or corrected.
        self._kept: dict[int, Message] = {}
        for id, old in matching.stored.items():
            parent = matching.rows[id]["parent"]
            is_in_place = parent is None or (
                parent in self._kept and self._kept[parent].pk == old.parent_id
            )
            if is_in_place and not (id in matching.damaged and old.pk in self._fixed):
                self._kept[id] = old
        self._moved = [old for id, old in matching.stored.items() if id not in self._kept]

    @property
    def change(self) -> Change | None:
        if any(old.pk in self._fixed for old in self._moved):
            return Change.BRANCHED
        if self._moved or self._matching.damaged or self._matching.has_lost_notes():
            return Change.REPAIRED
        return Change.EXTENDED if len(self._kept) < len(self._matching.rows) else None

    def _fixed_messages(self) -> set[int]:
        """Those that the export lacks, and all before them. Every model call's reply is one."""
        fixed = set(self._tree.messages) - {old.pk for old in self._matching.stored.values()}
        for message in reversed(self._tree.messages.values()):
            if message.pk in fixed and message.parent_id:
                fixed.add(message.parent_id)
        return fixed

    def apply(self) -> None:
        rows, conversation = self._matching.rows, self._conversation
        # A parent must be older than its children, so what follows a new message is stored anew.
        new = {id: Message(conversation=conversation) for id in rows if id not in self._kept}
        corrected = {id: old for id, old in self._kept.items() if id in self._matching.damaged}
        written, messages = new | corrected, new | self._kept
        for id, message in written.items():
            for name in FIELDS:
                setattr(message, name, rows[id][name])
        Message.objects.bulk_create(new.values())
        for id, message in new.items():
            message.parent = messages.get(rows[id]["parent"])
        # An upsert holds the write lock for much less time than `bulk_update` does.
        Message.objects.bulk_create(
            written.values(),
            update_conflicts=True,
            update_fields=["parent", *FIELDS],
            unique_fields=["pk"],
        )
        self._replace_calls(written, [old.pk for old in corrected.values()])
        if leaf := self._leaf():
            conversation.leaf = messages[leaf]
        times = (row["created_at"] for row in rows.values())
        conversation.updated_at = max(conversation.updated_at, *times)
        conversation.save(update_fields=["leaf", "updated_at"])
        Message.objects.filter(pk__in=list(self._replaced())).delete()

    def _replace_calls(self, written: dict[int, Message], corrected: list[int]) -> None:
        ToolCall.objects.filter(message__in=corrected).delete()
        taken = call_ids(self._tree)
        free = (id for number in count(1) if (id := f"imported_{number}") not in taken)
        ToolCall.objects.bulk_create(
            ToolCall(**call | {"id": None, "message": message, "call_id": next(free)})
            for id, message in written.items()
            for call in self._matching.calls[id]
        )

    def _replaced(self) -> Iterator[int]:
        """The messages that were stored anew, but for those of a branch that has to stay."""
        staying: set[int] = set()
        for old in self._moved:
            if old.pk in self._fixed or old.parent_id in staying:
                staying.add(old.pk)
            else:
                yield old.pk

    def _leaf(self) -> int | None:
        """The row that now ends the current branch. None if that ends in the user's own turn."""
        stored, shown = self._matching.stored, self._conversation.leaf_id
        below = {id for id, old in stored.items() if old.pk == shown}
        for id, row in self._matching.rows.items():
            if row["parent"] in below:
                below.add(id)
        exported: int = self._chat.rows[CONVERSATION][0]["leaf"]
        return exported if exported in below else max(below, default=None)

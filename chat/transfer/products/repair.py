"""Brings a conversation that was imported before into line with its export.

A message is corrected in place, unless a model call has read it or it leads to something that the
export lacks. Then it stays as it is, and the export's version becomes a branch beside it.

The conversation stays in use, and the work takes many short transactions. New messages grow as
branches beside those that they replace, and one small step changes over. Whichever side is not
wanted is listed in `spare_messages`, so that after a kill the next import removes it and goes on.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from itertools import count
from typing import Any

from django.db.models import Max

from chat.models import Conversation, Message, MessageEntry, ToolCall
from chat.models.bulk import batches, link, short_transaction, sizes
from chat.models.message import call_ids
from chat.transfer.errors import BadFile
from chat.transfer.products.conversion import Converted
from chat.transfer.products.matching import FIELDS, Matching
from chat.transfer.tables import CONVERSATION

ATTEMPTS = 5
KEPT_CHANGING = "a conversation kept changing while it was repaired. Import the file again."


class Change(Enum):
    REPAIRED = auto()
    BRANCHED = auto()
    EXTENDED = auto()


def repair(owner: Any, chat: Converted) -> Change | None:
    """None if the owner's copy already holds all that `chat` does."""
    # The exclusion repeats the constraint's condition, so that its index is used.
    earlier = Conversation.objects.exclude(import_key="").filter(owner=owner, import_key=chat.key)
    change = None
    for _ in range(ATTEMPTS):
        if not (found := earlier.first()):
            return None
        with suppress(_Changed):
            writer = _Writer(found)
            was_cut_short = writer.remove_spare_messages()
            plan = _Repair(writer, chat)  # most need nothing, and finding that out takes no lock
            change = change or plan.change or (Change.REPAIRED if was_cut_short else None)
            if plan.change:
                plan.apply()
            return change
    raise BadFile(KEPT_CHANGING)


class _Changed(Exception):
    """Someone else has written to the conversation, so what was planned may no longer be safe."""


class _Writer:
    """Writes to a conversation for as long as nobody else has."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._row = Conversation.objects.filter(pk=conversation.pk)
        self._expected = (conversation.leaf_id, conversation.spare_messages), self._newest()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with short_transaction():
            self._row.lock()
            if self._state() != self._expected:
                raise _Changed
            yield
            self._expected = self._state()

    def update(self, **values: Any) -> None:
        self._row.update(**values)
        vars(self.conversation).update(values)

    def remove_spare_messages(self) -> bool:
        """Whether there were any. Those that the user has since shown or answered stay."""
        if not self.conversation.spare_messages:
            return False
        compared = self.conversation.runs.values_list("compared_with", flat=True)
        spare = set(self.conversation.spare_messages) - {self.conversation.leaf_id, *compared}
        newest_first = self.conversation.messages.order_by("-pk")
        for pk, parent in newest_first.values_list("pk", "parent"):
            if pk not in spare:
                spare.discard(parent)
        for batch in batches(each for each in sizes(newest_first) if each[0] in spare):
            with self.writing():
                Message.objects.filter(pk__in=batch).only("pk").delete()
        with self.writing():
            self.update(spare_messages=[])
        return True

    def _state(self) -> tuple[Any, int | None]:
        return self._row.values_list("leaf", "spare_messages").first(), self._newest()

    def _newest(self) -> int | None:
        newest: int | None = self.conversation.messages.aggregate(newest=Max("pk"))["newest"]
        return newest


class _Repair:
    """Rows are the export's messages, and are known by their ids in it."""

    def __init__(self, writer: _Writer, chat: Converted) -> None:
        self._conversation = conversation = writer.conversation
        self._writer, self._chat = writer, chat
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
        taken = call_ids(self._tree)
        self._call_ids = (free for n in count(1) if (free := f"imported_{n}") not in taken)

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
        pks = {id: old.pk for id, old in self._kept.items()}
        # A parent must be older than its children, so what follows a new message is stored anew.
        for batch in self._batches([id for id in rows if id not in self._kept]):
            self._add(batch, pks)
        leaf, replaced = self._leaf(), list(self._replaced())
        updated_at = max(conversation.updated_at, *(row["created_at"] for row in rows.values()))
        with self._writer.writing():
            leaf_id = pks[leaf] if leaf else conversation.leaf_id
            self._writer.update(leaf_id=leaf_id, updated_at=updated_at, spare_messages=replaced)
        self._writer.remove_spare_messages()
        # Last, as a damaged message may hold words that belong to a new one.
        for batch in self._batches([id for id in self._kept if id in self._matching.damaged]):
            self._correct(batch)

    def _batches(self, ids: list[int]) -> Iterator[list[int]]:
        return batches((id, self._matching.size(id)) for id in ids)

    def _add(self, ids: list[int], pks: dict[int, int]) -> None:
        new = {id: self._filled(Message(conversation=self._conversation), id) for id in ids}
        parents = {id: self._matching.rows[id]["parent"] for id in ids}
        with self._writer.writing():
            Message.objects.bulk_create(new.values())
            pks.update((id, message.pk) for id, message in new.items())
            links = ((pks[up], pks[id]) for id, up in parents.items() if up is not None)
            link(Message._meta.get_field("parent"), links)
            self._add_calls(new)
            added = [message.pk for message in new.values()]
            self._writer.update(spare_messages=self._conversation.spare_messages + added)

    def _correct(self, ids: list[int]) -> None:
        corrected = {id: self._filled(self._kept[id], id) for id in ids}
        with self._writer.writing():
            # An upsert holds the write lock for much less time than `bulk_update` does.
            Message.objects.bulk_create(
                corrected.values(),
                update_conflicts=True,
                update_fields=FIELDS,
                unique_fields=["pk"],
            )
            MessageEntry.objects.filter(message__in=corrected.values()).delete()
            ToolCall.objects.filter(message__in=corrected.values()).delete()
            self._add_calls(corrected)

    def _filled(self, message: Message, id: int) -> Message:
        for name in FIELDS:
            setattr(message, name, self._matching.rows[id][name])
        return message

    def _add_calls(self, messages: dict[int, Message]) -> None:
        ToolCall.objects.bulk_create(
            ToolCall(**call | {"id": None, "message": message, "call_id": next(self._call_ids)})
            for id, message in messages.items()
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

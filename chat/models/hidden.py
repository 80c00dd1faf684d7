"""A conversation is hidden while it is imported or deleted, so that both can take many short
transactions and still look like one step. Whatever stays hidden and unattended is erased.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import DatabaseError, InterfaceError
from django.db.models import QuerySet
from django.utils import timezone

from chat.models.attachment import Attachment
from chat.models.bulk import batches, in_batches, short_transaction
from chat.models.clock import near_now
from chat.models.conversation import Conversation
from chat.models.document import Document, Original, Passage, erase_removed
from chat.models.entry import MessageEntry, PassageEntry
from chat.models.message import Message, ToolCall
from chat.models.model_call import ModelCall
from chat.models.prefix import Prefix
from chat.models.rating import Rating
from chat.models.recording import JournalEntry, Recording, RequestPart
from chat.models.run import Run
from chat.models.share import Share
from chat.models.vector import Vector

logger = logging.getLogger(__name__)

ABANDONED_AFTER = timedelta(minutes=2)

# Each with the way to its conversation. A row goes only when nothing points at it any longer.
ERASED_IN_ORDER: dict[Any, str] = {
    Rating: "conversation",  # of an unfinished import: deleting removes the others at once
    Share: "conversation",
    JournalEntry: "call__conversation",
    Recording: "call__conversation",
    RequestPart: "conversation",
    Vector: "passage__document__conversation",
    PassageEntry: "passage__document__conversation",
    Original: "document__conversation",
    Passage: "document__conversation",
    Document: "conversation",
    Attachment: "conversation",
    MessageEntry: "message__conversation",
    Prefix: "message__conversation",
    ToolCall: "message__conversation",
    ModelCall: "conversation",
    Run: "conversation",
    Message: "conversation",
}


class Erased(Exception):
    """An unfinished conversation was taken for abandoned, or its owner was deleted."""


class Unfinished:
    """A new conversation, which is hidden until `finish`."""

    def __init__(self, conversation: Conversation) -> None:
        self._row = Conversation.hidden.filter(pk=conversation.pk)
        with short_transaction():
            self._written_at = conversation.hidden_at = timezone.now()
            conversation.save(force_insert=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One short transaction, which also shows that the work is alive."""
        with short_transaction():
            now = timezone.now()
            if not self._row.filter(hidden_at=self._written_at).update(hidden_at=now):
                raise Erased
            yield
        self._written_at = now

    def finish(self, **values: Any) -> None:
        with self.writing():
            self._row.update(hidden_at=None, **values)


def erase(ids: Sequence[UUID] = ()) -> None:
    """Remove the rows of these hidden conversations, and then all else that was abandoned.

    If the database is locked or away, the rest is left to a later call.
    """
    try:
        _erase(ids)
        abandoned = Conversation.hidden.exclude(near_now("hidden_at", ABANDONED_AFTER))
        _erase(list(abandoned.values_list("pk", flat=True)))
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A deleted or half-imported conversation is not erased yet: %s", error)
    else:
        erase_removed()


def _erase(ids: Sequence[UUID]) -> None:
    for batch in batches((id, 0) for id in ids):
        these = Conversation.hidden.filter(pk__in=batch)
        with _attending(these):  # an import that was only asleep sees the change, and gives up
            still_hidden = list(these.values_list("pk", flat=True))
        for model, way in ERASED_IN_ORDER.items():
            if model is Run:  # runs and messages point at each other
                for replies in in_batches(
                    Message.objects.filter(run__conversation__in=still_hidden)
                ):
                    with _attending(these):
                        replies.update(run=None)
            for rows in in_batches(model.objects.filter(**{f"{way}__in": still_hidden})):
                with _attending(these):
                    rows.delete()
        with short_transaction():
            these.only("pk").delete()


@contextmanager
def _attending(conversations: QuerySet[Conversation]) -> Iterator[None]:
    with short_transaction():
        conversations.update(hidden_at=timezone.now())
        yield

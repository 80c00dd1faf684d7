"""Finds a user's messages, by a literal text or by its words in any order.

Messages are indexed when their owner searches. So a turn or an import pays nothing for it, and
old messages need no step of their own.
"""

import json
import logging
import re
import time
from typing import Any

from django.db import DatabaseError
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast, Length
from django.db.models.lookups import IContains

from chat.models import Conversation, Message, MessageEntry
from chat.models.bulk import batches, short_transaction
from chat.runtime.database import first_line
from chat.search import index
from chat.search.words import stored_words, words

logger = logging.getLogger(__name__)

INDEX_SECONDS = 1.0  # in one search
# Of one message, as PostgreSQL takes only 1 MB. A literal text is found in the rest too.
MAX_CHARACTERS, MAX_WORDS = 100_000, 20_000


def index_messages(user: Any) -> bool:
    """Index what is new, newest first, for a short while. Returns whether to call it again."""
    deadline = time.monotonic() + INDEX_SECONDS
    scope = index.scope_of("user", user.pk)
    new = _searched(user).filter(entry=None).exclude(state=Message.State.STREAMING)
    sizes = new.order_by("-created_at", "-pk").values_list("pk", Length("content"))
    for number, ids in enumerate(batches((id, n * index.BATCH_DIVISOR) for id, n in sizes)):
        if number and time.monotonic() > deadline:
            return True
        messages = Message.objects.filter(pk__in=ids).only("content", "files")
        entries = [MessageEntry(message=each, scope=scope, words=_words(each)) for each in messages]
        try:
            with short_transaction():
                MessageEntry.objects.bulk_create(entries, ignore_conflicts=True)
        except DatabaseError as error:  # the disk is full, or one was deleted just now
            logger.warning("Messages are not indexed yet: %s", first_line(error))
            break
    return False


def find_messages(user: Any, text: str, limit: int, before: int | None = None) -> list[Message]:
    """Newest first, from the one after `before`. An import's ids say nothing of age."""
    matches = Q(content__icontains=text)
    if wanted := set(words(text)):
        holding = index.holding_all(MessageEntry, index.scope_of("user", user.pk), wanted)
        matches |= Q(*map(_containing, _symbolic_terms(text)), pk__in=holding)
    found = _searched(user).filter(matches)
    if before is not None:
        moment = Message.objects.filter(pk=before, conversation__owner=user).values("created_at")
        found = found.filter(Q(created_at__lt=moment[:1]) | Q(created_at=moment[:1], pk__lt=before))
    found = found.select_related("conversation").order_by("-created_at", "-pk")
    with index.using_index():
        shown = ("conversation__title", "conversation__is_archived")
        return list(found.only("content", "files", "created_at", *shown)[:limit])


def _symbolic_terms(text: str) -> list[str]:
    """Such as C++ and 50%, which mean more than their words do."""
    terms = (term.strip("\"'(),.:;?!") for term in re.findall(r"[!-~]+", text))
    return [term for term in terms if term and not term.isalnum()]


def _containing(term: str) -> Q:
    in_files = IContains(Cast("files", TextField()), json.dumps(term)[1:-1])
    return Q(content__icontains=term) | Q(in_files)


def _searched(user: Any) -> QuerySet[Message]:
    listed = Message.objects.filter(conversation__in=Conversation.objects.listed_for(user))
    return listed.exclude(role=Message.Role.SUMMARY)


def _words(message: Message) -> str:
    text = "\n".join([*(label.name for label in message.labels), message.content[:MAX_CHARACTERS]])
    return " ".join(list(dict.fromkeys(stored_words(text)))[:MAX_WORDS])

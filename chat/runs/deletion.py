"""Deletes conversations: hides them in one step, which ends their runs, and then erases them."""

from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from chat.models import Conversation, Rating, Run, disk
from chat.models.bulk import batches
from chat.models.hidden import erase
from chat.runs.settle import close_open_calls


def delete_conversations(conversations: QuerySet[Conversation]) -> None:
    """Hide them now, and erase them as soon as the caller's transaction, if any, is committed."""
    transaction.on_commit(partial(erase, hide(conversations)))


def delete_conversations_of(users: QuerySet[Any]) -> None:
    """Deleting the users then cascades to no conversation, not even one that is being imported."""
    delete_conversations(Conversation._base_manager.filter(owner__in=users))


@transaction.atomic
def hide(conversations: QuerySet[Conversation]) -> list[UUID]:
    """The step in which they are deleted, for all that anyone can see. Returns what to `erase`."""
    disk.make_room()
    ids, now = list(conversations.order_by("pk").values_list("pk", flat=True)), timezone.now()
    for batch in batches((id, 0) for id in ids):
        Conversation.objects.filter(pk__in=batch).lock()
        live = Run.objects.live().filter(conversation__in=batch)
        close_open_calls(live)  # while they still have an owner
        Rating.objects.filter(conversation__in=batch).delete()  # with all that was made of them
        # Import keys are unique for each owner, so this frees them too.
        these = Conversation._base_manager.filter(pk__in=batch)
        these.update(hidden_at=now, owner=None, leaf=None)
        Conversation._base_manager.filter(rerun_of__in=batch).update(rerun_of=None)
        # Whichever process holds such a run can write no more, and ends it at its next tick.
        live.update(state=Run.State.STOPPED, holder="", lease_expires_at=None, ended_at=now)
    return ids

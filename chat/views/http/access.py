"""Finds the conversation that a request names, if it is the signed-in user's."""

from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import Http404, HttpRequest

from chat.models import Conversation


def own_conversation(request: HttpRequest, id: UUID) -> Conversation:
    return find_conversation(request.user, id)


async def aown_conversation(request: HttpRequest, id: UUID) -> Conversation:
    conversation = await sync_to_async(find_conversation)(await request.auser(), id)
    await release_connection()
    return conversation


async def release_connection() -> None:
    """Call it before a view waits. Django would keep the connection until the response ends."""
    if connection.vendor != "sqlite":  # which has no pool to run dry
        await sync_to_async(_release)()


def _release() -> None:
    if not connection.in_atomic_block:
        connection.close()


def find_conversation(user: object, id: UUID) -> Conversation:
    try:
        return Conversation.objects.owned_by(user, id)
    except Conversation.DoesNotExist:
        raise Http404 from None

"""Settles whether a message that its writer has cancelled was stored.

The page drops its request, which ends the reading of its files. But then no answer can tell the
page whether that was in time, so it asks, by the message's ticket.
"""

import asyncio
from collections import deque
from uuid import UUID

from django.utils.translation import gettext as _

from chat.models import Conversation
from chat.runs.held import held_runs
from chat.runs.refusals import AlreadySent, Refused
from chat.runtime import runtime

# Another process may have the message. It needs this long to see the request go, or to store it.
SETTLING_SECONDS = 1

# A proxy can keep a request alive, or deliver it, after its sender has dropped it.
_cancelled: deque[tuple[object, UUID]] = deque(maxlen=1000)


async def refuse_if_cancelled(owner_id: object, ticket: UUID | None) -> None:
    """Nothing may be awaited between this and the start of the run."""
    if ticket and (owner_id, ticket) in _cancelled:
        if holder := await _holder(owner_id, ticket):  # the cancel was too late
            raise AlreadySent(holder)
        raise Refused(_("Cancelled. Nothing was sent."))


async def cancel_message(owner_id: object, ticket: UUID) -> Conversation | None:
    """If it is too late, return the conversation that holds the message."""
    _cancelled.append((owner_id, ticket))
    await asyncio.sleep(SETTLING_SECONDS)
    if starting := set(held_runs().starting):
        await asyncio.wait(starting)
    return await _holder(owner_id, ticket)


async def _holder(owner_id: object, ticket: UUID) -> Conversation | None:
    holders = Conversation.objects.filter(owner__pk=owner_id, runs__ticket=ticket)
    return await runtime.read(holders.first)

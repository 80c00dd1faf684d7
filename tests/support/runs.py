"""Shorthands for async tests that use the `runs` fixture."""

import asyncio

from chat.models import Conversation
from chat.runs import start
from chat.runtime.database import in_database


async def ask(conversation, text, **switches):
    """Do one run to its end, and return its events."""
    return await finished(await start.send(conversation, text, start.Switches(**switches)))


async def finished(live):
    await asyncio.wait_for(live.wait(), 30)
    return live.progress.events


async def branch(conversation):
    """The stored messages of the current branch, with their tool calls loaded."""

    def load():
        fresh = Conversation.objects.get(pk=conversation.pk)
        return fresh.tree().path(fresh.leaf_id)

    return await in_database(load)


async def until(condition, seconds=30):
    """Poll until `condition()` is true. It is called where it may use the database."""
    async with asyncio.timeout(seconds):
        while not (value := await in_database(condition)):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value

"""Shorthands for async tests that use the `runs` fixture."""

import asyncio

from chat.agent.tree import Tree
from chat.models import Conversation
from chat.runs import start
from chat.runtime import runtime

in_database = runtime.write  # on the runs' own thread and connection, after what they have asked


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
        return Tree(fresh.messages.prefetch_related("tool_calls")).path(fresh.leaf_id)

    return await in_database(load)


async def until(condition, seconds=30):
    """Poll until `condition()` is true. It is called where it may use the database."""
    async with asyncio.timeout(seconds):
        while not (value := await in_database(condition)):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value

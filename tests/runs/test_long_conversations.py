"""A long conversation is read before it is locked, so that other writers need not wait."""

import pytest
from django.db import connection

from chat.models import Conversation, Message
from chat.runs import opening, start
from chat.runs.deletion import hide
from chat.runs.progress import Stored
from tests.support.provider import Reply
from tests.support.runs import branch, finished, in_database

pytestmark = pytest.mark.usefixtures("runs")


async def test_only_the_end_of_it_is_read_under_the_lock(provider, conversation, monkeypatch):
    provider.script(*(Reply(f"Answer {number}") for number in range(4)))
    for number in range(3):
        await finished(await start.send(conversation, f"Question {number}"))
    monkeypatch.setattr(opening, "LONG_MESSAGES", 2)
    read, from_db = [], Message.from_db.__func__

    def note(cls, *args, **kwargs):
        message = from_db(cls, *args, **kwargs)
        if connection.in_atomic_block:
            read.append(message.content)
        return message

    monkeypatch.setattr(Message, "from_db", classmethod(note))
    await finished(await start.send(conversation, "Question 3"))
    assert "Answer 2" in read
    assert "Question 2" not in read
    said = [f"{who} {number}" for number in range(4) for who in ("Question", "Answer")]
    assert [message.content for message in await branch(conversation)] == said
    sent = [each["content"] for each in provider.requests[-1]["messages"]]
    assert sent[-7:] == said[:-1]


async def test_what_was_added_after_the_reading_is_not_missed(provider, conversation):
    provider.script(Reply("One"), Reply("Two"))
    await finished(await start.send(conversation, "First"))
    earlier = await in_database(conversation.tree)
    earlier.messages[max(earlier.messages)].content = "O"  # as it was while it streamed
    await finished(await start.send(conversation, "Second"))
    tree = await in_database(conversation.tree_since, earlier)
    assert [each.content for each in tree.messages.values()] == ["First", "One", "Second", "Two"]


async def test_a_run_is_gone_as_soon_as_its_conversation_is_hidden(provider, conversation):
    provider.script(Reply("One"))
    await finished(live := await start.send(conversation, "First"))
    assert (await in_database(Stored.load, live.run.pk)).replies
    await in_database(hide, Conversation.objects.filter(pk=conversation.pk))
    assert not (await in_database(Stored.load, live.run.pk)).replies

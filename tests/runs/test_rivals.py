"""A run meets another sender, another process or a delete."""

import asyncio
from uuid import uuid4

import pytest

from chat.agent.events import Failure, Stopped, TextDelta, ToolResult
from chat.models import Conversation, JournalEntry, Run
from chat.runs import control, start
from chat.runs.held import held_runs
from chat.runs.refusals import AlreadySent, Busy, Refused
from chat.runs.settle import INTERRUPTED, recover
from chat.runtime import runtime
from tests.runs.harness import all_rows, errand, lapse
from tests.support.provider import Gate, Reply
from tests.support.runs import ask, branch, finished, in_database, until

pytestmark = pytest.mark.usefixtures("runs", "quick_ticks")


@pytest.fixture(params=["streaming", "in a tool"])
async def busy(request, runs, provider, conversation, errands, quick_ticks):
    """A run that is held up, and a function that lets it go on."""
    errands.held.add("a")
    gate = Gate()
    if request.param == "in a tool":
        gate.open()
    provider.script(Reply("Half", gate, errand("fly", "a"), errand("walk", "b")))
    provider.respond = lambda body: Reply("Fine")
    live = await start.send(conversation, "Question")
    if gate.is_open:
        await until(lambda: ToolResult("b", "did b") in live.progress.events)
    else:
        await until(lambda: any(b"Half" in bytes(e.data) for e in JournalEntry.objects.all()))
    return live, lambda: (gate.open(), errands.held.clear())


def take_over():
    lapse()
    recover(Run.objects.all())
    return all_rows()


@pytest.mark.parametrize("goes_on", [False, True])
async def test_a_holder_that_lost_its_lease_writes_nothing_more(
    busy, goes_on, provider, conversation, errands
):
    live, release = busy
    started = list(errands.started)
    rows = await in_database(take_over)
    if goes_on:
        release()
    assert (await finished(live))[-1] == Failure(INTERRUPTED.notice)
    assert await in_database(all_rows) == rows
    assert (len(provider.requests), errands.started) == (1, started)
    await until(lambda: not provider.open_streams)
    await ask(conversation, "go on")
    assert [m.content for m in await branch(conversation)] == ["Question", "Half", "go on", "Fine"]


async def test_a_holder_that_lost_its_lease_does_not_report_an_answer_that_was_not_stored(
    provider, conversation, monkeypatch
):
    monkeypatch.setattr("chat.runtime.ticker.TICK_SECONDS", 30)  # the write finds out, not a tick
    provider.script(Reply("Half", gate := Gate(), " and the rest"))
    live = await start.send(conversation, "Question")
    await until(lambda: TextDelta("Half") in live.progress.events)
    await in_database(take_over)
    gate.open()
    events = await finished(live)
    assert events[-2:] == [TextDelta(" and the rest"), Failure(INTERRUPTED.notice)]


async def test_deleting_a_conversation_stops_its_run(busy, provider, conversation, caplog):
    live, _ = busy
    await control.delete(conversation)
    assert live.progress.events[-1] == Stopped()
    await until(lambda: not provider.open_streams)
    assert not any((await in_database(all_rows)).values())
    assert (held_runs().runs, caplog.text) == ({}, "")
    with pytest.raises(Refused, match="deleted"):
        await start.send(conversation, "Hello?")


async def test_deleting_several_stops_the_run_of_each(busy, provider, conversation, caplog):
    idle, other = [await in_database(conversation.owner.chat_conversations.create) for _ in "ab"]
    provider.script(Reply("Also half", Gate()))
    lives = [busy[0], await start.send(other, "Question")]
    await until(lambda: TextDelta("Also half") in lives[1].progress.events)
    await control.delete(conversation, idle, other)
    assert [live.progress.events[-1] for live in lives] == [Stopped()] * 2
    await until(lambda: not provider.open_streams)
    assert not any((await in_database(all_rows)).values())
    assert (held_runs().runs, caplog.text) == ({}, "")


async def test_deleting_it_in_another_process_stops_its_run(busy, provider, conversation, caplog):
    live, _ = busy
    await asyncio.to_thread(asyncio.run, control.delete(conversation))
    assert isinstance((await finished(live))[-1], Failure)
    await until(lambda: not provider.open_streams)
    assert not any((await in_database(all_rows)).values())
    assert (len(provider.requests), caplog.text) == (1, "")


@pytest.mark.parametrize("ticket", [None, uuid4()], ids=["two tabs", "double click"])
async def test_senders_at_once_start_one_run(provider, conversation, ticket):
    provider.script(Reply(gate := Gate(), "Fine"))
    sends = [start.send(conversation, "Hello", ticket=ticket) for _ in range(5)]
    live, *others = await asyncio.gather(*sends, return_exceptions=True)
    assert {type(other) for other in others} == {AlreadySent if ticket else Busy}
    gate.open()
    await finished(live)
    assert await in_database(conversation.messages.count) == 2
    assert [message.content for message in await branch(conversation)] == ["Hello", "Fine"]
    assert len(provider.requests) == 1


async def test_a_double_click_makes_one_new_conversation(provider, owner):
    provider.script(Reply("Fine"))
    ticket = uuid4()
    sends = [start.send(Conversation(owner=owner), "Hello", ticket=ticket) for _ in range(2)]
    live, other = await asyncio.gather(*sends, return_exceptions=True)
    await finished(live)
    assert other.conversation == await in_database(Conversation.objects.get)


async def test_shutting_down_waits_for_a_run_that_is_starting(runs, conversation, provider):
    provider.script(Reply("whole"))
    sending = asyncio.create_task(start.send(conversation, "hi"))
    for _ in range(2):
        await asyncio.sleep(0)  # it is past the check for a shutdown, and in the database
    await runtime.worker().stop(30)
    assert (await sending).run.state == "done"


async def test_a_duplicated_tab_with_other_words_is_told_so(runs, conversation, provider):
    provider.script(Reply(Gate()))
    ticket = uuid4()
    sends = [start.send(conversation, text, ticket=ticket) for text in ("one", "another")]
    _, second = await asyncio.gather(*sends, return_exceptions=True)
    assert isinstance(second, Busy)

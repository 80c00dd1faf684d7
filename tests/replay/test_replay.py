"""A replay gives the events that the live run gave."""

import asyncio
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat.agent.events import Done, Failure, Stopped, StopReason, TextDelta, ToolResult, Usage
from chat.agent.messages import UserMessage
from chat.evaluation import replay
from chat.models import Message, Recording, Run, ToolCall
from chat.runs import control, start
from chat.runs.settle import INTERRUPTED
from chat.runs.tools import offer
from chat.runtime import runtime
from chat.tools.tool import tool
from chat.tools.toolbox import Tools
from tests.support.provider import Call, Cut, Drop, Gate, Raw, Reply, Response, Think
from tests.support.runs import ask, branch, finished, in_database, until

pytestmark = pytest.mark.usefixtures("runs")

QUESTION = UserMessage("杭州的天气怎么样？")
WEATHER = Call("get_weather", {"address": "杭州"}, id="same")


async def replayed(conversation):
    return [item async for item in replay.play(await in_database(replay.load, conversation))]


async def halfway(provider, conversation):
    provider.script(Reply("Half", Gate(), " never sent"))
    live = await start.send(conversation, QUESTION.content)
    await until(lambda: TextDelta("Half") in live.progress.events)
    return live


@pytest.fixture
def release(monkeypatch):
    """Offers the tools `quick` and `slow`. The latter waits for this event."""
    release = asyncio.Event()

    @tool
    async def slow() -> str:
        """Wait."""
        await release.wait()
        return "late"

    @tool
    async def quick() -> str:
        """Answer."""
        return "early"

    monkeypatch.setattr(offer, "available_tools", lambda owner_id: Tools([slow, quick]))
    return release


async def test_runs_with_tools_and_a_reused_call_id(provider, weather, conversation):
    expected = []
    for _ in range(2):
        provider.script(Reply(Think("查"), Think("一下"), WEATHER), Reply("多", "云"))
        expected += [QUESTION, *await ask(conversation, QUESTION.content, thinking=True)]
    requests = len(provider.requests), len(weather.requests)
    assert await replayed(conversation) == expected
    assert len({event.id for event in expected if isinstance(event, ToolResult)}) == 2
    assert (len(provider.requests), len(weather.requests)) == requests


@pytest.mark.parametrize(
    "reply",
    [
        Response(402, {"error": {"message": "Insufficient Balance"}}),
        Reply("Half", Cut()),
        Reply("Half", Drop()),
        Reply("Half", Raw(b"data: {oops\n\n")),
    ],
)
async def test_a_failed_run(provider, conversation, reply):
    provider.script(reply)
    events = await ask(conversation, QUESTION.content)
    assert isinstance(events[-1], Failure)
    assert await replayed(conversation) == [QUESTION, *events]


async def test_the_step_limit_is_the_one_of_the_time(provider, conversation, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_STEPS", "2")
    provider.script(Reply(WEATHER), Reply(Call("missing")))
    events = await ask(conversation, QUESTION.content)
    monkeypatch.setenv("AGENT_MAX_STEPS", "1")
    assert "step limit of 2" in events[-1].message
    assert await replayed(conversation) == [QUESTION, *events]


async def test_a_run_that_was_stopped_continued_and_retried(provider, conversation):
    await halfway(provider, conversation)
    await control.stop(conversation)
    half = (await branch(conversation))[-1]
    provider.script(Reply(" and the rest"), Reply("Anew"))
    rest = await finished(await start.resume(conversation, half.pk))
    anew = await finished(await start.retry(conversation, half.pk))
    stopped = [QUESTION, TextDelta("Half"), Stopped()]
    assert await replayed(conversation) == [*stopped, *rest, QUESTION, *anew]


async def test_an_interrupted_run(provider, conversation):
    await halfway(provider, conversation)
    await runtime.worker().stop(0)
    ending = Failure(INTERRUPTED.notice)
    assert await replayed(conversation) == [QUESTION, TextDelta("Half"), ending]


@pytest.mark.parametrize("is_stopped", [False, True])
async def test_results_come_in_the_order_they_came(provider, conversation, release, is_stopped):
    provider.script(Reply(Call("slow"), Call("slow"), Call("quick")), Reply("Both"))
    live = await start.send(conversation, QUESTION.content)
    await until(lambda: any(isinstance(event, ToolResult) for event in live.progress.events))
    if is_stopped:
        await control.stop(conversation)
    release.set()
    events = await finished(live)
    again = (await replayed(conversation))[1:]
    results = [event.content for event in again if isinstance(event, ToolResult)]
    assert results == (["early"] if is_stopped else ["early", "late", "late"])
    assert (len(again), again[-1]) == (len(events), events[-1])


async def test_the_recording_outranks_the_row_until_it_is_gone(provider, conversation):
    provider.script(Reply("As ", "sent", finish="length", usage=(12, 28, 0)))
    events = await ask(conversation, QUESTION.content)
    await in_database(lambda: Message.objects.filter(role="assistant").update(content="Edited"))
    assert await replayed(conversation) == [QUESTION, *events]
    await in_database(lambda: Recording.objects.all().delete())
    done = Done(StopReason.MAX_TOKENS, Usage(12, 28, 0), events[-1].notice)
    assert await replayed(conversation) == [QUESTION, TextDelta("Edited"), done]


async def test_a_whole_answer_stays_whole_if_its_process_died_just_after(provider, conversation):
    provider.script(Reply("Whole"))
    events = await ask(conversation, QUESTION.content)
    lapsed = timezone.now() - timedelta(minutes=1)
    await in_database(lambda: Run.objects.update(state="running", lease_expires_at=lapsed))
    assert await replayed(conversation) == [QUESTION, *events]


async def test_messages_that_no_run_made(conversation):
    def store():
        question = conversation.messages.create(role="user", content=QUESTION.content)
        first = conversation.messages.create(role="assistant", parent=question)
        ToolCall.objects.create(message=first, call_id="a", name="f", state="done", result="晴")
        conversation.messages.create(role="assistant", parent=first, content="晴天")

    await in_database(store)
    assert (await replayed(conversation))[2:] == [
        Done(StopReason.TOOL_USE),
        ToolResult("a", "晴"),
        TextDelta("晴天"),
        Done(StopReason.END_TURN),
    ]


async def test_a_run_in_flight_or_abandoned_plays_from_its_journal(provider, conversation):
    await halfway(provider, conversation)
    await until(lambda: b"Half" in Recording.objects.get().tape())
    assert await replayed(conversation) == [QUESTION, TextDelta("Half")]

    def abandon_and_load():
        Run.objects.update(lease_expires_at=timezone.now() - timedelta(minutes=1))
        with CaptureQueriesContext(connection) as queries:
            script = replay.load(conversation)
        assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
        return script

    items = [item async for item in replay.play(await in_database(abandon_and_load))]
    assert items == [QUESTION, TextDelta("Half"), Failure(INTERRUPTED.notice)]

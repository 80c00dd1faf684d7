"""A call that fails before any output is tried again, in plain sight."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from chat.agent.events import Failure, Retrying, Stopped, TextDelta, ToolResult
from chat.agent.messages import UserMessage
from chat.evaluation import replay
from chat.models import ModelCall
from chat.providers import retries, transport
from chat.runs import control, start
from tests.support.provider import Call, Drop, Gate, Raw, Reply, Response, Think
from tests.support.runs import ask, branch, finished, in_database, until

BUSY = Response(503, {"error": {"message": "Server busy"}})
OVERLOADED = Raw(b'data: {"error": {"message": "overloaded", "code": 503}}\n\n')


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setenv("AGENT_RETRIES", "4")
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.002)


async def replayed(conversation):
    script = await in_database(replay.load, conversation)
    return [item async for item in replay.play(script) if not isinstance(item, UserMessage)]


async def test_passing_faults_are_retried_recorded_and_replayed(runs, conversation, provider):
    provider.script(
        Reply(Call("get_weather", {"address": "杭州"})),
        *(Response(429), BUSY, Reply(Drop()), Reply(OVERLOADED)),
        Reply("多云"),
    )
    events = await ask(conversation, "杭州？")

    assert sum(isinstance(event, Retrying) for event in events) == 4
    assert sum(isinstance(event, ToolResult) for event in events) == 1
    assert len(set(provider.bodies[1:])) == 1
    assert [(m.content, m.notice) for m in await branch(conversation)][2:] == [("多云", "")]
    statuses = await in_database(lambda: [call.status for call in ModelCall.objects.all()])
    assert statuses == [200, 429, 503, 200, 200, 200]
    assert await replayed(conversation) == events


async def test_retries_run_out(runs, conversation, provider):
    provider.respond = lambda body: BUSY
    events = await ask(conversation, "hi")
    assert [type(event) for event in events] == [Retrying] * 4 + [Failure]
    assert len(provider.requests) == 5
    assert "Server busy" in (await branch(conversation))[-1].notice


@pytest.mark.parametrize(
    "reply",
    [
        *(Response(status) for status in (400, 401, 402, 422)),
        Response(429, headers={"Retry-After": "3600"}),
        Reply("words", Drop()),
        Reply(Think("hm"), OVERLOADED),
        Reply(Call("get_weather"), Drop()),
    ],
)
async def test_what_is_never_retried(runs, conversation, provider, reply):
    provider.script(reply)
    assert isinstance((await ask(conversation, "hi"))[-1], Failure)
    assert len(provider.requests) == 1


async def test_stop_during_the_wait(runs, conversation, provider):
    provider.script(Response(429, headers={"Retry-After": "100"}))
    live = await start.send(conversation, "hi")
    await until(lambda: live.progress.events)
    await asyncio.wait_for(control.stop(conversation), 30)

    waiting, stopped = await finished(live)
    assert (waiting.seconds, stopped) == (100, Stopped())
    assert len(provider.requests) == 1
    assert (await branch(conversation))[-1].state == "stopped"
    assert await replayed(conversation) == [waiting, stopped]


async def test_keep_alive_comments_are_not_data(runs, conversation, provider, monkeypatch):
    monkeypatch.setenv("AGENT_IDLE_TIMEOUT", "600")
    provider.script(Reply("two ", "words", Gate(keep_alive=0.1)))
    live = await start.send(conversation, "hi")
    await until(lambda: TextDelta("words") in live.progress.events)
    # A short timeout could end before the words came. This leaves half a second of a long one.
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 599.5)
    monkeypatch.setattr(transport, "time", clock)
    events = await finished(live)

    assert "AGENT_IDLE_TIMEOUT" in events[-1].message
    assert (await branch(conversation))[-1].content == "two words"
    await asyncio.to_thread(provider.wait_until, lambda: provider.disconnects == 1)
    assert len(provider.requests) == 1


def test_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.5)
    in_a_minute = format_datetime(datetime.now(UTC) + timedelta(seconds=60), usegmt=True)
    assert 30 < retries.pause_before(1, in_a_minute) <= 60
    assert retries.pause_before(1, "7.5") == 7.5
    assert retries.pause_before(1, "9" * 400) is None
    for odd in ("", "soon", "-5", "nan", "Mon, 99 Jan 2026 00:00:00 GMT"):
        assert 2 <= retries.pause_before(3, odd) <= 3
    assert 16 <= retries.pause_before(5000, "") <= 24

"""Redis between two workers, which stand for two processes."""

import asyncio

import pytest

from chat.agent.events import TextDelta
from chat.models import Run
from chat.runs import start
from chat.runs.held import held_runs
from chat.runs.remote import RemoteRuns
from chat.runtime import Worker, runtime, ticker, wakeups
from tests.support.provider import Gate, Reply
from tests.support.redis import Redis
from tests.support.runs import in_database, until


@pytest.fixture
def redis(settings, monkeypatch):
    monkeypatch.setattr(wakeups, "PATIENCE_SECONDS", 0.5)
    with Redis() as server:
        backend = "channels_redis.pubsub.RedisPubSubChannelLayer"
        settings.CHANNEL_LAYERS = {"chat": {"BACKEND": backend, "CONFIG": {"hosts": [server.url]}}}
        yield server


def new_worker():
    return Worker(runtime.database, runtime.tool_threads.run)


def second_process(settings):
    held_runs()
    settings.CHANNEL_LAYERS = dict(settings.CHANNEL_LAYERS)  # so that it connects by itself
    return new_worker().part(RemoteRuns)


async def watch_and_stop(other, conversation, provider):
    provider.script(Reply("杭州", gate := Gate(), "多云", Gate()))
    live = await start.send(conversation, "天气？")
    await until(lambda: TextDelta("杭州") in live.progress.events)
    with other.watch(live.run.pk) as progress:
        await until(lambda: TextDelta("杭州") in progress.events)
        gate.open()
        await until(lambda: TextDelta("多云") in live.progress.events)
        await in_database(Run.objects.filter(pk=live.run.pk).update, stop_requested=True)
        with other.watch(live.run.pk):
            await until(lambda: progress.ended)
    assert live.run.state == "stopped"


async def test_wake_ups_alone_carry_text_and_a_stop(
    redis, runs, conversation, provider, settings, monkeypatch
):
    async def wait_to_be_rung(self, worked):
        await asyncio.sleep(0.01)
        await self._hurry.wait()

    monkeypatch.setattr(ticker.Ticker, "_rest", wait_to_be_rung)
    monkeypatch.setattr(wakeups, "PATIENCE_SECONDS", 30)  # or a slow wake-up is dropped
    other = second_process(settings)
    await until(lambda: redis.listeners() == 2)
    await watch_and_stop(other, conversation, provider)


async def test_wake_ups_come_again_after_a_restart(redis):
    heard = set()
    sender = new_worker().part(wakeups.WakeUps)
    new_worker().part(wakeups.WakeUps).listeners.append(heard.update)
    for id in (1, 2):
        async with asyncio.timeout(30):
            while id not in heard:
                sender.send([id])
                await asyncio.sleep(0.05)
        redis.restart()


async def test_without_redis_polling_does_the_same_and_the_log_says_so_once(
    redis, runs, conversation, provider, settings, caplog
):
    redis.stop()
    other = second_process(settings)
    await watch_and_stop(other, conversation, provider)
    await until(lambda: caplog.text.count("Redis cannot be reached") == 2)

    redis.start()
    await until(lambda: redis.listeners() == 2)
    assert caplog.text.count("Redis cannot be reached") == 2  # one for each worker

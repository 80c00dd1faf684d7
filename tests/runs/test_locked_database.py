"""While another process holds SQLite's lock, nobody waits behind anybody else."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from django.db import OperationalError, connection

from chat.agent.events import TextDelta
from chat.models import ApiToken, Conversation
from chat.runs import control, start
from chat.runtime import runtime
from tests.runs.faults import locked, pragma, sql
from tests.support.provider import Gate, Reply
from tests.support.runs import branch, finished, in_database, until

pytestmark = [pytest.mark.usefixtures("runs"), pytest.mark.only_on("sqlite")]


async def test_reading_does_not_wait_for_a_write(async_client, conversation):
    headers = {
        "Authorization": f"Bearer {await in_database(ApiToken.objects.issue, conversation.owner)}"
    }
    await async_client.aforce_login(conversation.owner)
    writing = asyncio.ensure_future(runtime.write((release := threading.Event()).wait))
    try:
        async with asyncio.timeout(30):
            url = f"/api/get_context?context_id={conversation.pk}"
            context = await async_client.post(url, {}, "application/json", headers=headers)
            stream = await async_client.get(f"{conversation.get_absolute_url()}stream")
        assert (context.json()["state"], stream.status_code) == ("idle", 200)
    finally:
        release.set()
        await writing


async def test_the_time_in_the_queue_counts_towards_a_writes_wait():
    waits = []

    def write():
        waits.append(sql("PRAGMA busy_timeout")[0][0])
        Conversation.objects.update(title="")

    async with pragma("busy_timeout = 300"):
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
            other.execute("BEGIN IMMEDIATE")
            writes = [runtime.write(write) for _ in range(6)]
            errors = await asyncio.gather(*writes, return_exceptions=True)
        await runtime.write(write)
    assert {type(error) for error in errors} == {OperationalError}
    assert sum(waits[:6]) < 2 * 300
    assert waits[0] == waits[6] == 300


async def test_stop_answers_at_once_and_is_stored_later(provider, conversation):
    provider.script(Reply("Half", Gate()))
    live = await start.send(conversation, "Question")
    await until(lambda: TextDelta("Half") in live.progress.events)
    async with locked() as cause:
        assert cause in await control.stop(conversation)
        assert not live.task.done()
    await finished(live)
    reply = (await branch(conversation))[-1]
    assert (reply.content, reply.state) == ("Half", "stopped")


async def test_the_page_and_the_api_say_that_a_stop_is_not_stored(
    async_client, provider, conversation
):
    token = await in_database(ApiToken.objects.issue, conversation.owner)
    await async_client.aforce_login(conversation.owner)
    provider.script(Reply("Half", Gate()))
    live = await start.send(conversation, "Question")
    await until(lambda: TextDelta("Half") in live.progress.events)
    headers = {"Authorization": f"Bearer {token}", "HX-Request": "true"}
    async with locked() as cause:
        for url in f"{conversation.get_absolute_url()}stop", "/api/stop":
            body = {"context_id": str(conversation.pk)}
            response = await async_client.post(url, body, "application/json", headers=headers)
            assert response.status_code == 503
            assert cause in response.content.decode()
    await finished(live)

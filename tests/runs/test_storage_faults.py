"""The disk is full, or the database is locked or away."""

import asyncio
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction

from chat.agent.events import Done, Failure, TextDelta
from chat.models import ApiToken, Run
from chat.runs import control, start
from chat.runs.held import HeldRuns
from chat.runs.settle import recover
from chat.runtime import runtime
from tests.runs.faults import away, full, locked, sql
from tests.runs.harness import all_rows, errand, lapse
from tests.support.provider import Call, Gate, Reply
from tests.support.runs import ask, branch, finished, in_database, until

pytestmark = [
    pytest.mark.usefixtures("runs", "quick_ticks"),
    pytest.mark.only_on("sqlite"),
]

LONG = 200_000


@pytest.fixture(autouse=True)
def quick_attempts(monkeypatch):
    monkeypatch.setattr("chat.runs.live.SETTLE_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr("chat.runs.live.SETTLE_ATTEMPTS", 600)


@pytest.fixture
def failed_ticks(monkeypatch):
    errors, write = [], HeldRuns._write

    def write_and_note(*args):
        try:
            return write(*args)
        except OperationalError as error:
            errors.append(error)
            raise

    monkeypatch.setattr(HeldRuns, "_write", write_and_note)
    return errors


faults = pytest.mark.parametrize("fault", [full, locked, away])


async def assert_sound_and_go_on(provider, conversation):
    assert await in_database(sql, "PRAGMA integrity_check") == [("ok",)]
    assert await in_database(sql, "PRAGMA foreign_key_check") == []
    provider.respond = lambda body: Reply("Fine")
    await ask(conversation, "go on")
    assert (await branch(conversation))[-1].content == "Fine"


@transaction.atomic
def recover_in_vain():
    """A full disk is often met only at the commit."""
    recover(Run.objects.all())
    transaction.set_rollback(True)


async def halfway(provider, conversation, *rest):
    provider.script(Reply("Half", gate := Gate(), *rest))
    live = await start.send(conversation, "Question")
    await until(lambda: TextDelta("Half") in live.progress.events)
    return live, gate


@faults
async def test_a_message_that_cannot_be_stored_starts_nothing(fault, provider, conversation):
    rows = await in_database(all_rows)
    async with fault() as cause:
        with pytest.raises(OperationalError, match=cause):
            await start.send(conversation, "x" * 50_000)
    assert (await in_database(all_rows), provider.requests) == (rows, [])
    await assert_sound_and_go_on(provider, conversation)


@faults
async def test_an_answer_is_stored_once_the_database_is_back(fault, provider, conversation):
    live, gate = await halfway(provider, conversation, "x" * LONG)
    async with fault() as cause:
        gate.open()
        assert cause in await until(lambda: live.progress.trouble)
    assert isinstance((await finished(live))[-1], Done)
    answer = (await branch(conversation))[-1]
    assert (answer.content, answer.state, live.progress.trouble) == (
        "Half" + "x" * LONG,
        "complete",
        "",
    )
    await assert_sound_and_go_on(provider, conversation)


@faults
async def test_no_tool_runs_for_a_reply_that_is_not_stored(fault, provider, conversation, errands):
    live, gate = await halfway(provider, conversation, "x" * LONG, errand("walk", "a"))
    async with fault() as cause:
        gate.open()
        await until(lambda: live.progress.trouble)
    failure = (await finished(live))[-1]
    reply = (await branch(conversation))[-1]
    assert failure == Failure(reply.notice)
    assert cause in reply.notice
    assert "free disk space" in reply.notice
    assert [call.state for call in reply.tool_calls.all()] == ["not_run"]
    await assert_sound_and_go_on(provider, conversation)
    assert errands.started == []


@faults
async def test_a_finished_result_outlasts_the_fault(fault, provider, conversation, errands):
    name = "a" * LONG
    errands.held.add(name)
    provider.script(Reply(Call("fly", {"name": name})))
    live = await start.send(conversation, "Question")
    await until(lambda: errands.started)
    async with fault() as cause:
        errands.held.clear()
        await until(lambda: live.progress.trouble)
    result, failure = (await finished(live))[-2:]
    assert cause in failure.message
    (call,) = (await branch(conversation))[-1].tool_calls.all()
    assert call.result == result.content == f"did {name}"
    assert (await in_database(Run.objects.get)).state == "failed"
    await assert_sound_and_go_on(provider, conversation)
    assert len(errands.started) == 1


@faults
async def test_a_stream_sits_out_a_short_fault(fault, provider, conversation, failed_ticks):
    live, gate = await halfway(provider, conversation, "x" * LONG, end := Gate(), "!")
    async with fault():
        gate.open()
        await until(lambda: len(live.progress.events) > 1 and len(failed_ticks) >= 3)
    end.open()
    await finished(live)
    assert (await branch(conversation))[-1].content == f"Half{'x' * LONG}!"
    assert (await in_database(Run.objects.get)).state == "done"


@faults
async def test_a_fault_that_lasts_fails_the_run(fault, provider, conversation, monkeypatch):
    monkeypatch.setattr("chat.runs.live.SETTLE_ATTEMPTS", 2)
    live, gate = await halfway(provider, conversation, "x" * LONG, Gate())
    async with fault() as cause:
        gate.open()
        await until(lambda: TextDelta("x" * LONG) in live.progress.events)
        # Only now, or a failed tick could end the run before that text has arrived.
        monkeypatch.setattr("chat.runs.held.LEASE", timedelta(seconds=0.1))
        assert cause in (await finished(live))[-1].message
        await until(lambda: not provider.open_streams)
    await in_database(lapse)
    await in_database(recover_in_vain)
    await assert_sound_and_go_on(provider, conversation)
    question, reply, *_ = await branch(conversation)
    assert (question.content, reply.state) == ("Question", "failed")
    assert cause in reply.notice
    assert reply.content == "Half" + "x" * LONG
    assert not runtime.unstored


async def test_stop_that_cannot_be_stored_says_so(provider, conversation, monkeypatch):
    monkeypatch.setattr("chat.runs.live.SETTLE_ATTEMPTS", 2)
    live, _ = await halfway(provider, conversation)
    async with locked() as cause:
        await control.stop(conversation)
    assert cause in live.progress.trouble


@pytest.mark.parametrize(
    "route", ["/c/{}/send", "/c/{}/stop", "/c/{}/delete", "/api/stop", "/api/delete_context"]
)
async def test_a_request_that_cannot_be_stored_says_why(route, client, provider, conversation):
    await in_database(client.force_login, conversation.owner)
    token = await in_database(ApiToken.objects.issue, conversation.owner)
    live, gate = await halfway(provider, conversation)
    fields = {"message": "Keep me", "context_id": conversation.pk}
    kind = {"content_type": "application/json"} if "api" in route else {}

    def post():
        """On another thread the view has its own event loop, and so does not hold the run."""
        headers = {"Authorization": f"Bearer {token}"}
        with closing(connection):
            return client.post(route.format(conversation.pk), fields, headers=headers, **kind)

    async with locked() as cause:
        response = await asyncio.to_thread(post)
    assert response.status_code == 503
    assert cause in response.text
    assert "send" not in route or "Keep me</textarea>" in response.text
    gate.open()
    assert isinstance((await finished(live))[-1], Done)

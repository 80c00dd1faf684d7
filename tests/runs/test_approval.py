"""A run that waits for approval is rows alone, and each call runs at most once."""

import asyncio
from dataclasses import replace

import pytest

from chat.agent.events import ToolResult, Waiting
from chat.evaluation.verify import verify
from chat.models import Run, ToolCall
from chat.runs import approval, control, start
from chat.runs.refusals import Refused
from tests.runs import shop
from tests.runs.harness import replayed
from tests.support.provider import Call, Reply
from tests.support.runs import ask, branch, finished, in_database


@pytest.fixture(autouse=True)
def _tools(runs, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", shop.__name__)
    shop.done.clear()


def refund(order):
    return Call("refund", {"order": order}, id=order)


async def decide(conversation, id, decision, reason=""):
    verdict = approval.Verdict(id, decision, conversation.owner, reason)
    live = await approval.decide(conversation, verdict)
    return live and await finished(live)


def results(provider):
    return [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool"]


async def test_each_call_is_decided_and_the_last_decision_goes_on(conversation, provider):
    provider.script(Reply(*map(refund, "abc"), Call("poll", {"job": "free"})), Reply("Done"))
    events = await ask(conversation, "Refund them")
    assert (events[-1], shop.done) == (Waiting(("a", "b", "c")), ["free"])
    run = await in_database(Run.objects.get)
    assert (run.state, run.holder, run.lease_expires_at) == ("waiting", "", None)
    assert (await replayed(conversation))[1:] == events

    assert await decide(conversation, "c", "allowed") is None
    assert await decide(conversation, "a", "denied", "太多了") is None
    assert (len(provider.requests), shop.done) == (1, ["free"])
    later = await decide(conversation, "b", "allowed")

    assert shop.done == ["free", "b", "c"]
    assert "太多了" in results(provider)[0]
    assert results(provider)[1:] == ["refunded b", "refunded c", "20%"]
    assert (await replayed(conversation))[1:] == [*events[:-1], *later]
    assert (await in_database(verify, conversation)).problems() == []
    deciders = await in_database(lambda: [call.decided_by for call in ToolCall.objects.all()])
    assert deciders == [conversation.owner] * 3 + [None]


async def test_a_second_decision_changes_nothing(conversation, provider):
    provider.script(Reply(refund("a")), Reply("Done"))
    await ask(conversation, "Refund it")
    await asyncio.gather(*(decide(conversation, "a", "allowed") for _ in range(2)))
    with pytest.raises(approval.AlreadyDecided, match="allowed already"):
        await decide(conversation, "a", "denied")
    with pytest.raises(approval.NoSuchCall):
        await decide(conversation, "b", "allowed")
    assert shop.done == ["a"]


async def test_always_lasts_until_the_schema_changes(conversation, provider, monkeypatch):
    provider.script(Reply(refund("a")), Reply(refund("b")), Reply("Done"), Reply(refund("c")))
    await ask(conversation, "Refund them")
    await decide(conversation, "a", "always")
    assert shop.done == ["a", "b"]

    monkeypatch.setattr(shop.refund, "schema", replace(shop.refund.schema, description="Twice."))
    assert (await ask(conversation, "Another"))[-1] == Waiting(("c",))


@pytest.mark.parametrize("stops_first", [False, True])
async def test_a_new_message_or_stop_denies_what_waits(conversation, either_protocol, stops_first):
    either_protocol.script(Reply(refund("a"), refund("b")), Reply("Fine"))
    await ask(conversation, "Refund them")
    await decide(conversation, "a", "allowed")
    if stops_first:
        await control.stop(conversation)
    await ask(conversation, "Never mind")

    _, calls, _, answer = await branch(conversation)
    assert [call.state for call in calls.tool_calls.all()] == ["not_run", "denied"]
    assert (answer.content, shop.done) == ("Fine", [])


async def test_a_refused_message_leaves_the_wait_alone(conversation, provider):
    provider.script(Reply(refund("a")))
    await ask(conversation, "Refund it")
    with pytest.raises(Refused):
        await start.retry(conversation, 0)
    assert (await in_database(ToolCall.objects.get)).state == "waiting"


async def test_steps_before_a_wait_count_towards_the_limit(conversation, provider, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_STEPS", "2")
    provider.script(Reply(Call("poll", {"job": "x"})), Reply(refund("a")), Reply("Went on"))
    await ask(conversation, "Go")
    result, failure = await decide(conversation, "a", "allowed")
    assert (result, "step limit" in failure.message) == (ToolResult("a", "refunded a"), True)

    await finished(await start.resume(conversation, (await branch(conversation))[-1].pk))
    assert ((await branch(conversation))[-1].content, shop.done) == ("Went on", ["x", "a"])

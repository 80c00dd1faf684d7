"""A caller's requests become conversations, each message stored once."""

import asyncio
import base64
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from chat.agent.events import Stopped, TextDelta
from chat.evaluation.verify import verify
from chat.models import (
    Agent,
    AgentVersion,
    Attachment,
    Conversation,
    LedgerEntry,
    Message,
    ModelCall,
    Prefix,
    RequestPart,
    Run,
    ToolCall,
)
from chat.runs import control
from chat.runs.held import held_runs
from chat.runs.refusals import TooMany
from chat.runs.relay.agents import ask_agent, remember_answer
from chat.runs.settle import recover
from tests.relayed.caller import asked, assistant, begin, call, new_token, result, stored, user
from tests.support.provider import Call, Gate, Reply, Response, Think
from tests.support.runs import finished, in_database, until

pytestmark = pytest.mark.usefixtures("runs")

SYSTEM = {"role": "system", "content": "简短。"}
LOOK = Reply(Think("Look first."), Call("look", {"n": 1}))


def results(messages):
    return [(c.state, c.result) for each in messages for c in each.tool_call_list]


async def test_a_loop_is_one_conversation_that_is_stored_once(either_protocol, token):
    data = base64.b64encode(b"\x89PNG" + bytes(range(256)) * 400).decode()
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    history = [SYSTEM, user([{"type": "text", "text": "Go"}, picture])]
    thinking = {"reasoning_effort": "high"}
    for n in range(6):
        either_protocol.script(Reply(Think(f"Step {n}."), Call("look", {"n": n})))
        history += [reply := await call(token, history, **thinking), result(reply, f"结果 {n}")]
    either_protocol.script(Reply("Done."))
    assert await call(token, history, **thinking) == assistant("Done.")

    [messages] = await stored()
    assert [each.role for each in messages] == ["user"] + ["assistant"] * 7
    assert results(messages) == [("done", f"结果 {n}") for n in range(6)]
    assert b"Step 0." in either_protocol.bodies[-1]
    parts = await in_database(lambda: [bytes(each.data) for each in RequestPart.objects.all()])
    # As it came, and once more if it is translated.
    copies = 2 if either_protocol.protocol == "anthropic" else 1
    assert sum(data.encode() in part for part in parts) == copies
    assert await in_database(Attachment.objects.count) == 1
    assert await in_database(lambda: [r.state for r in Run.objects.all()]) == ["done"] * 7
    assert await in_database(LedgerEntry.objects.count) == len(either_protocol.bodies) == 7


async def test_each_outcome_of_a_call_is_a_branch(provider, token):
    provider.script(LOOK, *(Reply(text) for text in "abcd"))
    history = [user("Go"), reply := await call(token, [user("Go")])]
    assert results((await stored())[0]) == [("relayed", "")]
    for text in ("one", "two", "one"):
        await call(token, [*history, result(reply, text)])

    [messages] = await stored()
    question, first, a, copy, b, c = messages
    assert results(messages) == [("done", "one"), ("done", "two")]
    assert (copy.parent_id, copy.reasoning_content) == (question.pk, "Look first.")
    assert [each.parent_id for each in (a, b, c)] == [first.pk, copy.pk, first.pk]


async def test_it_joins_the_longest_prefix_with_a_reply_of_the_same_token(provider, owner, token):
    provider.respond = lambda body: Reply("Hi.")
    opening = [user("Hello"), assistant("Hi.")]
    longer = [*opening, user("More"), assistant("Hi."), user("Yet more")]
    await call(token, opening[:1])
    await call(token, longer[:3])
    await call(token, opening[:1])  # no reply is shared
    await call(token, longer)
    await call(token, [*longer[:3], assistant("Edited."), user("So?")])
    await call(await in_database(new_token, owner), longer)
    assert [len(each) for each in await stored()] == [9, 2, 6]


async def test_requests_to_a_busy_conversation_begin_others(provider, token):
    provider.script(LOOK)
    history = [user("Go"), reply := await call(token, [user("Go")]), result(reply, "x")]
    gate = Gate()
    provider.respond = lambda body: Reply(gate, "Done.")
    lives = await asyncio.gather(*(begin(token, history) for _ in range(3)))
    gate.open()
    await asyncio.gather(*map(finished, lives))
    assert [[m.content for m in each] for each in await stored()] == [["Go", "", "Done."]] * 3
    assert all(b"Look first." in body for body in provider.bodies[1:])


async def test_reasoning_is_found_for_a_trimmed_history_of_the_same_user(
    provider, owner, stranger, token
):
    provider.script(LOOK, Reply(Think("About cats."), "Yes."))
    provider.respond = lambda body: Reply("Fine.")
    reply = await call(token, [user("Long ago"), assistant("Old."), user("Go")])
    await call(token, [user("Cats?")])
    trimmed = [user("Go"), reply, result(reply, "x")]
    await call(await in_database(new_token, owner), trimmed)
    assert b"Look first." in provider.bodies[-1]
    await call(token, [SYSTEM, user("Cats?"), assistant("Yes."), user("Sure?")])
    assert b"About cats." in provider.bodies[-1]
    await call(token, [user("Dogs?"), assistant("Yes."), user("Sure?")])
    await finished(await begin(await in_database(new_token, stranger), trimmed))
    assert not any(b"About cats." in b or b"Look first." in b for b in provider.bodies[-2:])


ORPHAN = {"role": "tool", "tool_call_id": "nobody's", "content": "Lost"}


@pytest.mark.parametrize(
    ("history", "roles"),
    [
        ([SYSTEM], ["system"]),
        ([assistant("Welcome.")], ["assistant"]),
        ([SYSTEM, assistant("Welcome."), user("Hi")], ["assistant", "user"]),
        ([user("Hi"), SYSTEM, ORPHAN, user("a\0b")], ["user", "system", "tool", "user"]),
    ],
)
async def test_a_history_that_we_never_saw_is_kept(
    provider, owner, token, async_client, history, roles
):
    provider.respond = lambda body: Reply("Fine.")
    await finished(await begin(token, history))  # whether or not the provider takes it
    [messages] = await stored()
    assert [each.sent_as or each.role for each in messages] == [*roles, "assistant"]
    await async_client.aforce_login(owner)
    page = await async_client.get(reverse("chat:conversation", args=[messages[0].conversation_id]))
    assert messages[0].content in page.text
    place = [messages[0].conversation_id, messages[-1].model_call_list[0].pk]
    assert (await async_client.get(reverse("chat:inspect_call", args=place))).status_code == 200
    await finished(await begin(token, [*history, assistant("Fine."), user("On")]))
    assert len((await stored())[-1]) == len(roles) + 3


@pytest.mark.parametrize(
    "change",
    [
        lambda: Message.objects.filter(role="user").update(content="Other"),
        lambda: Message.objects.exclude(reasoning_content="").update(reasoning_content="Other"),
        lambda: ToolCall.objects.update(result="Other"),
        lambda: Conversation.objects.update(system_prompt="Other"),
        lambda: ModelCall.objects.update(request_digest="Other"),
    ],
)
async def test_verify_notices_a_change(provider, token, change):
    provider.script(LOOK, Reply("Done."))
    reply = await call(token, [SYSTEM, user("Go")])
    await call(token, [SYSTEM, user("Go"), reply, result(reply, "x")])
    await in_database(change)
    assert "Other" in await in_database(lambda: verify(Conversation.objects.get()).difference)


async def test_it_is_retried_and_held_to_the_limits(provider, token, monkeypatch):
    monkeypatch.setenv("AGENT_RETRIES", "1")
    monkeypatch.setenv("AGENT_MAX_RUNS_PER_MINUTE", "1")
    provider.script(Response(503, headers={"Retry-After": "0"}), Reply("Hi."))
    assert await call(token, [user("Go")]) == assistant("Hi.")
    with pytest.raises(TooMany):
        await begin(token, [user("Again")])
    [[_, reply]] = await stored()
    assert [each.status for each in reply.model_call_list] == [503, 200]


async def test_a_stop_keeps_what_came_and_the_caller_can_go_on(provider, token):
    provider.script(Reply("Half", Gate(), " more"), Reply("Rest."))
    live = await begin(token, [user("Go")])
    await until(lambda: TextDelta("Half") in live.progress.events)
    await control.stop(live.run.conversation)
    assert (await finished(live))[-1] == Stopped()
    await call(token, [user("Go"), assistant("Half"), user("On")])
    [messages] = await stored()
    assert [(each.content, each.state) for each in messages[1::2]] == [
        ("Half", "stopped"),
        ("Rest.", "complete"),
    ]


async def test_a_caller_who_leaves_during_the_start_ends_the_run(provider, token):
    provider.script(Reply(Gate(), "Never"))
    task = asyncio.create_task(begin(token, [user("Go")]))
    while not held_runs().starting:  # noqa: ASYNC110
        await asyncio.sleep(0)
    task.cancel()
    await until(Run.objects.filter(state="stopped").exists)


async def test_recovery_reads_the_journal_and_leaves_calls_to_the_caller(provider, token):
    provider.script(Reply("Half", Call("look", {"n": 1}), Gate()))
    live = await begin(token, [user("Go")])
    await until(lambda: b"look" in ModelCall.objects.get().recording.tape())

    def die():
        Run.objects.update(lease_expires_at=timezone.now() - timedelta(minutes=1), holder="dead")
        recover(Run.objects.all())

    await in_database(die)
    await finished(live)
    [[_, reply]] = await stored()
    assert (reply.content, reply.state) == ("Half", "interrupted")
    assert results([reply]) == [("relayed", "")]


async def test_a_deleted_conversation_leaves_nothing_to_find(provider, token):
    provider.script(Reply(Think("Secret."), "Hi."), Reply("Fine."))
    await call(token, [user("Go")])
    await control.delete(await in_database(Conversation.objects.get))
    assert not await in_database(Prefix.objects.exists)
    await call(token, [user("Go"), assistant("Hi."), user("On")])
    assert b"Secret." not in provider.bodies[-1]


async def test_an_agent_goes_on_from_the_run_that_its_caller_saw_as_one_answer(
    provider, owner, token
):
    version = AgentVersion(title="A", instructions="Ours.")
    agent = await in_database(Agent.objects.create_from, "a", owner, version)
    weather = Call("get_weather", {"address": "杭州"})
    provider.script(Reply(Think("Hm."), "Wait. ", weather), Reply(Think("So."), "Sun."))
    provider.respond = lambda body: Reply("Yes.")
    history = [user("Old"), assistant("Unseen."), user("Weather?")]
    await finished(live := await ask_agent(token, asked(history), agent))
    await remember_answer(token, asked(history), live, "Wait. Sun.")
    history += [assistant("Wait. Sun."), user("Sure?")]
    await finished(await ask_agent(token, asked(history), agent))

    [messages] = await stored()
    texts = ["Old", "Unseen.", "Weather?", "Wait. ", "Sun.", "Sure?", "Yes."]
    assert [each.content for each in messages] == texts
    assert [m["role"] for m in provider.requests[-1]["messages"]].count("tool") == 1

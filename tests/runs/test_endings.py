"""How a run ends, and how the conversation goes on from each ending."""

import asyncio
import json

import pytest

from chat.agent.context import CONTINUE
from chat.agent.events import Retrying, Stopped, TextDelta, ToolResult
from chat.models import Run
from chat.runs import control, start
from chat.runs.refusals import Refused
from chat.runs.settle import INTERRUPTED
from tests.runs.harness import Writes, errand, replayed, wrapping_queries
from tests.support.provider import Call, Drop, Gate, Reply, Response
from tests.support.runs import ask, branch, finished, in_database, until

pytestmark = pytest.mark.usefixtures("runs")


@pytest.mark.parametrize(
    ("quick", "slow", "note"), [("walk", "fly", "stopped by the user"), ("fly", "walk", "unknown")]
)
async def test_stop_when_one_of_two_tools_has_ended(
    either_protocol, conversation, errands, quick, slow, note
):
    errands.held.add("slow")
    either_protocol.script(Reply(errand(slow, "slow"), errand(quick, "quick")), Reply("Fine"))
    live = await start.send(conversation, "Do both")
    await until(lambda: ToolResult("quick", "did quick") in live.progress.events)
    await until(lambda: "slow" in errands.started)  # its thread may be the later of the two
    await control.stop(conversation)
    await ask(conversation, "go on")

    _, reply, _, answer = await branch(conversation)
    stopped, real = (call.result for call in reply.tool_calls.all())
    assert (real, answer.content) == ("did quick", "Fine")
    assert "stopped" in stopped
    assert note in stopped
    sent = json.dumps(either_protocol.requests[-1])
    assert sent.index(stopped) < sent.index(real)
    assert sorted(errands.started) == ["quick", "slow"]


async def test_stop_twice_before_the_first_token(either_protocol, conversation):
    for text in "one", "two":
        either_protocol.script(Reply(gate := Gate(), "never sent"))
        live = await start.send(conversation, text)
        assert await asyncio.to_thread(gate.reached.wait, 30)
        await control.stop(conversation)
        assert live.progress.events == [Stopped()]
    either_protocol.script(Reply("Fine"))
    await ask(conversation, "three")

    sent = either_protocol.requests[-1]["messages"]
    assert "assistant" not in [message["role"] for message in sent]
    assert all(text in json.dumps(sent) for text in ("one", "two", "three"))
    assert (await branch(conversation))[-1].content == "Fine"


async def test_nul_and_halves_of_characters(either_protocol, conversation, errands):
    either_protocol.script(
        Reply("x\x00y\ud83dz", "\ud83d", "\ude00", Call("garble")), Reply("Done"), Reply("Fine")
    )
    events = await ask(conversation, "Garble")
    assert (await replayed(conversation))[1:] == events
    await ask(conversation, "Again")

    _, reply, answer, _, last = await branch(conversation)
    assert reply.content.replace("\ufffd", "") == "xyz😀"
    assert reply.tool_calls.all()[0].result.replace("\ufffd", "") == "abc"
    assert (answer.content, last.content) == ("Done", "Fine")
    assert "😀" in json.dumps(either_protocol.requests[-1], ensure_ascii=False)


async def test_five_thousand_deltas_take_few_writes(provider, conversation):
    lines = [f"{number}\n" for number in range(5000)]
    gates = [Gate() for _ in range(50)]
    batches = [(gate, *lines[n * 100 : n * 100 + 100]) for n, gate in enumerate(gates)]
    provider.script(Reply("```\n", *(piece for batch in batches for piece in batch), "```"))
    for number, gate in enumerate(gates):  # `pace` would add up to more than 5 s on a busy machine
        asyncio.get_running_loop().call_later(number / 10, gate.open)
    async with wrapping_queries(Writes()) as writes:
        await ask(conversation, "Count")
    assert (await branch(conversation))[-1].content == f"```\n{''.join(lines)}```"
    assert 4 < writes.committed <= len(writes.statements) < 100


async def test_stop_while_a_retry_is_being_stored(provider, conversation, monkeypatch):
    monkeypatch.setenv("AGENT_RETRIES", "1")
    provider.script(Response(429, {"error": {"message": "Slow down"}}))
    loop = asyncio.get_running_loop()

    def stop_there(execute, sql, *rest):
        if sql.startswith('UPDATE "chat_modelcall"'):
            stops.append(asyncio.run_coroutine_threadsafe(control.stop(conversation), loop))
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()
        return execute(sql, *rest)

    stops = []
    async with wrapping_queries(stop_there):
        events = await ask(conversation, "Hello")
    await asyncio.wrap_future(stops[0])
    assert [type(event) for event in events] == [Retrying, Stopped]
    assert (await replayed(conversation))[1:] == events


ENDINGS = {
    "stopped": "stopped",
    "interrupted": "interrupted",
    "dropped": "failed",
    "refused": "failed",
    "out of steps": "failed",
    "cut off": "incomplete",
    "cut off in a call": "incomplete",
    "empty": "incomplete",
}


@pytest.fixture(params=ENDINGS)
async def ended(request, runs, either_protocol, conversation, errands, monkeypatch):
    """The last message of a run that did one errand and then ended early."""
    how = request.param
    limit = "max_tokens" if either_protocol.protocol == "anthropic" else "length"
    second = {
        "dropped": Reply("Half", Drop()),
        "refused": Response(402, {"error": {"message": "Insufficient Balance"}}),
        "cut off": Reply("Half", finish=limit),
        "cut off in a call": Reply("Half", Call("walk", '{"name": "b'), finish=limit),
        "empty": Reply(),
    }.get(how, Reply("Half", Gate()))
    either_protocol.script(Reply(errand("walk", "a")))
    either_protocol.respond = lambda body: second
    monkeypatch.setenv("AGENT_MAX_STEPS", "1" if how == "out of steps" else "5")
    live = await start.send(conversation, "Question")
    if how in ("stopped", "interrupted"):
        await until(lambda: TextDelta("Half") in live.progress.events)
        await control.stop(conversation) if how == "stopped" else live.end_early(INTERRUPTED)
    await finished(live)
    assert (await in_database(Run.objects.get)).state == ENDINGS[how]
    either_protocol.script(Reply("Fine"))
    return (await branch(conversation))[-1]


async def test_continue_goes_on_from_what_is_there(ended, either_protocol, conversation, errands):
    await finished(await start.resume(conversation, ended.pk))

    *_, old, new = await branch(conversation)
    assert (old, old.content, old.notice) == (ended, ended.content, ended.notice)
    assert (new.content, new.state) == ("Fine", "complete")
    sent = json.dumps(either_protocol.requests[-1])
    assert "did a" in sent
    assert ended.content in sent
    assert (CONTINUE.content in sent) == bool(ended.content and not ended.tool_calls.all())
    assert errands.started == ["a"]
    with pytest.raises(Refused, match="moved on"):
        await start.resume(conversation, ended.pk)


async def test_retry_adds_a_sibling_and_keeps_the_old_attempt(ended, either_protocol, conversation):
    await finished(await start.retry(conversation, ended.pk))

    question, answer = await branch(conversation)
    assert (question.content, answer.content) == ("Question", "Fine")
    assert "did a" not in json.dumps(either_protocol.requests[-1])
    old = (await in_database(conversation.tree)).path(ended.pk)
    await in_database(control.show_branch, conversation, old[1].pk)
    assert await branch(conversation) == old
    assert (old[0], old[-1].content, old[-1].notice) == (question, ended.content, ended.notice)

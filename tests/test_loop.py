"""The loop, from a stored question to stored answers, against the strict provider."""

import asyncio

import pytest

from chat.agent.events import (
    Done,
    Failure,
    ReasoningDelta,
    StopReason,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
    Usage,
)
from chat.conf import SYSTEM_PROMPT
from chat.models import JournalEntry, ModelCall, Recording, Run
from chat.runs import start
from chat.runs.refusals import Busy
from tests.support.provider import Call, Gate, Reply, Think
from tests.support.runs import ask, branch, finished, in_database, until

pytestmark = pytest.mark.usefixtures("runs")


async def test_it_thinks_calls_a_tool_reads_the_result_and_answers(conversation, provider):
    provider.script(
        Reply(Think("查天气"), Call("get_weather", {"address": "杭州"}, id="a"), usage=(10, 5, 0)),
        Reply(Think("好"), "多云", usage=(30, 2, 8)),
    )
    events = await ask(conversation, "杭州的天气怎么样？")

    question, call, answer = await branch(conversation)
    (tool_call,) = call.tool_calls.all()
    fragments = [e.partial_json for e in events if isinstance(e, ToolUseArgsDelta)]
    assert "".join(fragments) == tool_call.arguments == '{"address": "杭州"}'
    assert [event for event in events if not isinstance(event, ToolUseArgsDelta)] == [
        ReasoningDelta("查天气"),
        ToolUseStart("a", "get_weather"),
        Done(StopReason.TOOL_USE, Usage(10, 5, 0, events[-5].usage.reasoning)),
        ToolResult("a", tool_call.result),
        ReasoningDelta("好"),
        TextDelta("多云"),
        Done(StopReason.END_TURN, Usage(30, 2, 8, events[-1].usage.reasoning)),
    ]
    assert "21.5" in tool_call.result
    assert (question.content, call.reasoning_content, answer.content) == (
        "杭州的天气怎么样？",
        "查天气",
        "多云",
    )
    assert provider.requests[1]["messages"] == [
        {"role": "system", "content": SYSTEM_PROMPT},
        {"role": "user", "content": "杭州的天气怎么样？"},
        {
            "role": "assistant",
            "content": "",
            "reasoning_content": "查天气",
            "tool_calls": [
                {
                    "id": "a",
                    "type": "function",
                    "function": {"name": "get_weather", "arguments": '{"address": "杭州"}'},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "a", "content": tool_call.result},
    ]
    assert (await Run.objects.aget()).state == "done"


async def test_reasoning_goes_back_on_final_answers_too(conversation, provider):
    provider.script(Reply(Think("hm"), "one"), Reply("two"), Reply("three"))
    await ask(conversation, "1")
    await ask(conversation, "2", thinking=False)
    await ask(conversation, "3")

    sent = [m for m in provider.requests[-1]["messages"] if m["role"] == "assistant"]
    assert [message["reasoning_content"] for message in sent] == ["hm", ""]
    assert [r["thinking"]["type"] for r in provider.requests] == ["enabled", "disabled", "enabled"]


async def test_every_call_of_a_reply_runs_and_a_bad_one_gets_a_readable_result(
    conversation, provider
):
    provider.script(
        Reply(
            Call("get_weather", {"address": "杭州"}),
            Call("get_wether", {}),
            Call("get_weather", {"city": "Paris"}),
            Call("get_weather", '{"address": '),
        ),
        Reply("done"),
    )
    await ask(conversation, "weather")

    results = [m["content"] for m in provider.requests[1]["messages"] if m["role"] == "tool"]
    for result, word in zip(results, ["21.5", "get_wether", "address", "JSON"], strict=True):
        assert word in result
    _, reply, answer = await branch(conversation)
    assert [call.state for call in reply.tool_calls.all()] == ["done", "error", "error", "error"]
    assert answer.content == "done"


async def test_the_step_limit_ends_a_runaway_loop_with_a_notice(
    conversation, provider, monkeypatch
):
    monkeypatch.setenv("AGENT_MAX_STEPS", "3")
    provider.respond = lambda body: Reply(Call("get_weather", {"address": "杭州"}))
    events = await ask(conversation, "loop")

    assert len(provider.requests) == 3
    assert events[-1] == Failure((await branch(conversation))[-1].notice)
    assert "step limit of 3" in events[-1].message
    provider.script(Reply("enough"))
    assert (await ask(conversation, "stop that"))[0] == TextDelta("enough")


async def test_each_request_is_rebuilt_byte_for_byte_from_parts_stored_once(conversation, provider):
    provider.script(Reply(Call("get_weather", {"address": "杭州"})), Reply("多云"), Reply("好"))
    await ask(conversation, "天气？")
    await ask(conversation, "谢谢")

    def check():
        recordings = Recording.objects.order_by("pk")
        assert [b"".join(r.request_parts()) for r in recordings] == provider.bodies
        system, tools = recordings[0].inputs()
        sent = [each["function"]["name"] for each in provider.requests[0]["tools"]]
        assert (system, [tool.name for tool in tools]) == (SYSTEM_PROMPT, sent)
        assert "get_weather" in sent
        stored = b"".join(conversation.request_parts.values_list("data", flat=True))
        assert stored.count("天气？".encode()) == 1
        assert set(ModelCall.objects.values_list("state", "status")) == {("finished", 200)}
        assert not JournalEntry.objects.exists()

    await in_database(check)


async def test_a_second_message_is_refused_while_a_run_is_live(conversation, provider):
    provider.script(Reply("a", gate := Gate(), "b"))
    first, second = await asyncio.gather(
        start.send(conversation, "one"), start.send(conversation, "two"), return_exceptions=True
    )
    assert isinstance(second, Busy)
    await until(JournalEntry.objects.exists)
    gate.open()
    await finished(first)

    assert [message.content for message in await branch(conversation)] == ["one", "ab"]

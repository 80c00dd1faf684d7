"""Whole runs against the strict scripted Anthropic."""

import pytest

from chat.agent.events import Done, Failure, StopReason, ToolResult, Usage
from chat.models import Conversation
from chat.runs import start
from tests.support.anthropic_frames import Redacted, frame
from tests.support.provider import Call, Cut, Drop, Gate, Raw, Reply, Think
from tests.support.runs import ask, branch, finished, in_database, until

WEATHER = Call("get_weather", {"address": "杭州"})
OVERLOADED = Raw(frame("error", error={"type": "overloaded_error", "message": "Overloaded"}))
SERVER_TOOL = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "get_weather", "input": {}}


def kinds(message):
    return [block["type"] for block in message["content"]]


def results(events):
    return [event for event in events if isinstance(event, ToolResult)]


async def check_goes_on(conversation, server, thinking=True):
    server.script(Reply(Think("so"), "fine"))
    await ask(conversation, "again", thinking=thinking)
    assert server.refusals == []
    assert (await branch(conversation))[-1].content == "fine"


def use(monkeypatch, server, name):
    """Only one key is set at a time, so that no provider is left with its real address."""
    monkeypatch.setenv("AGENT_PROVIDER", name)
    for each in ("anthropic", "deepseek"):
        monkeypatch.setenv(f"{each.upper()}_API_KEY", server.key if each == name else "")


async def test_one_script_gives_one_result_on_both_protocols(runs, conversation, either_protocol):
    either_protocol.script(
        Reply(Think("先查"), Think("天气"), "稍等", WEATHER, Call("no_such_tool")),
        Reply("杭州", "多云。", usage=(100, 20, 64)),
    )
    events = await ask(conversation, "杭州天气？", thinking=True)
    _, step, answer = [message.value() for message in await branch(conversation)]
    assert (step.reasoning_content, step.content, answer.content) == (
        "先查天气",
        "稍等",
        "杭州多云。",
    )
    assert [call.result.is_error for call in step.tool_calls] == [False, True]
    assert events[-1] == Done(StopReason.END_TURN, Usage(input=100, output=20, cached=64))
    assert ("x-api-key" in either_protocol.headers[0]) == (either_protocol.protocol == "anthropic")


async def test_blocks_go_back_unchanged_and_in_order(runs, conversation, anthropic):
    anthropic.script(
        Reply(Think("a"), Redacted(), "一🌧", Think(""), WEATHER, "two", Think("b"), Call("nope")),
        Reply(Think("c"), "done"),
    )
    await ask(conversation, "hello", thinking=True, effort="low")
    await check_goes_on(conversation, anthropic)

    first, second, third = anthropic.requests
    _, reply, answers = second["messages"]
    assert kinds(reply) == [
        *("thinking", "redacted_thinking", "text", "thinking", "tool_use"),
        *("text", "thinking", "tool_use"),
    ]
    assert [block["is_error"] for block in answers["content"]] == [False, True]
    assert third["messages"][:3] == second["messages"]
    assert kinds(third["messages"][3]) == ["thinking", "text"]
    assert anthropic.dropped == []
    assert first["cache_control"] == {"type": "ephemeral"}
    assert first["output_config"] == {"effort": "low"}
    assert anthropic.headers[0]["anthropic-version"] == "2023-06-01"


@pytest.mark.parametrize(
    ("model", "dropped"),
    [("claude-fable-5-1", ["old"]), ("claude-opus-5-5", ["old"]), ("claude-haiku-4-5", [])],
)
async def test_a_new_system_prompt_does_not_end_the_conversation(
    runs, conversation, anthropic, monkeypatch, model, dropped
):
    monkeypatch.setenv("AGENT_MODEL", model)
    anthropic.script(Reply(Think("old"), "one"))
    await ask(conversation, "hello", thinking=True)
    await in_database(lambda: Conversation.objects.update(system_prompt="Be brief."))
    await check_goes_on(conversation, anthropic)
    assert [block["thinking"] for block in anthropic.dropped] == dropped
    assert ("anthropic-beta" in anthropic.headers[1]) == bool(dropped)


async def test_from_deepseek_to_anthropic_and_back(runs, conversation, provider, monkeypatch):
    for turn, name in enumerate(["deepseek", "anthropic"] * 2):
        use(monkeypatch, provider, name)
        call = Call("get_weather", {"address": "杭州"}, id=f"functions.get_weather:{turn}")
        provider.script(Reply(Think(name), call if name == "deepseek" else WEATHER), Reply(name))
        await ask(conversation, "hello", thinking=True)
        assert (await branch(conversation))[-1].content == name
    assert provider.refusals == provider.dropped == []
    assert b"signature" not in provider.bodies[5]
    assert provider.requests[5]["messages"][2]["reasoning_content"] == "deepseek"
    blocks = [block for each in provider.requests[7]["messages"] for block in each["content"]]
    assert [block["thinking"] for block in blocks if "thinking" in block] == ["anthropic"] * 2


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-haiku-4-5"])
@pytest.mark.parametrize("thinking", [True, False])
async def test_thinking_is_switched_within_a_tool_loop(
    runs, conversation, anthropic, monkeypatch, model, thinking
):
    monkeypatch.setenv("AGENT_MODEL", model)
    anthropic.script(Reply(Think("a"), WEATHER), Reply(Cut()), Reply(Think("b"), "done"))
    await ask(conversation, "hello", thinking=thinking)
    leaf = (await branch(conversation))[-1]
    await finished(await start.resume(conversation, leaf.pk, start.Switches(thinking=not thinking)))
    assert (await branch(conversation))[-1].content == "done"
    await check_goes_on(conversation, anthropic)
    assert anthropic.dropped == []


async def test_text_is_shown_before_the_reply_ends(runs, conversation, anthropic):
    anthropic.script(Reply("first ", gate := Gate(), "second"))
    live = await start.send(conversation, "hello")
    await until(lambda: any(getattr(event, "text", "").strip() for event in live.progress.events))
    gate.open()
    await finished(live)
    assert (await branch(conversation))[-1].content == "first second"


@pytest.mark.parametrize(
    ("finish", "reason", "words"),
    [
        ("max_tokens", StopReason.MAX_TOKENS, "token limit"),
        ("refusal", StopReason.OTHER, "refused"),
        ("pause_turn", StopReason.OTHER, "paused"),
        ("model_context_window_exceeded", StopReason.MAX_TOKENS, "model's window"),
        ("schema_enforcement_failed", StopReason.OTHER, "schema"),
        ("something_new", StopReason.OTHER, "something_new"),
    ],
)
async def test_an_early_end_is_named_and_runs_nothing(
    runs, conversation, anthropic, finish, reason, words
):
    anthropic.script(
        Reply(Think("a"), "so", Call("get_weather", '{"address": "Par'), finish=finish)
    )
    events = await ask(conversation, "hello", thinking=True)
    assert (events[-1].reason, results(events)) == (reason, [])
    assert words in (await branch(conversation))[-1].notice
    await check_goes_on(conversation, anthropic)


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ([OVERLOADED], "Overloaded"),
        ([Cut()], "cut off"),
        ([Drop()], "broke the connection"),
        ([Raw(frame("message_stop"))], "never ended"),
        ([Raw(frame("content_block_delta", index=9, delta={"text": "x"}))], "never started"),
    ],
)
async def test_a_failure_in_mid_stream(runs, conversation, anthropic, ending, words):
    anthropic.script(Reply(Think("a"), "so far", WEATHER, *ending, usage=(40, 9, 0)))
    events = await ask(conversation, "hello", thinking=True)
    assert [event for event in events if isinstance(event, Done | Failure)] == [events[-1]]
    assert words in events[-1].message
    assert (events[-1].usage.input, results(events)) == (40, [])
    assert (await branch(conversation))[-1].content == "so far"
    await check_goes_on(conversation, anthropic)


async def test_a_server_tool_never_runs(runs, conversation, anthropic):
    delta = {"type": "input_json_delta", "partial_json": '{"address": "杭州"}'}
    block = frame("content_block_start", index=7, content_block=SERVER_TOOL)
    block += frame("content_block_delta", index=7, delta=delta)
    block += frame("content_block_stop", index=7) + frame("not_yet_invented")
    anthropic.script(Reply(Raw(block), "found", finish="stop_sequence"))
    events = await ask(conversation, "hello")
    assert (events[-1].reason, events[-1].notice, results(events)) == (StopReason.END_TURN, "", [])


async def test_thinking_that_cannot_be_stored_is_not_sent_back(runs, conversation, anthropic):
    anthropic.script(Reply(Think("a\0b\ud83d"), "\ud83c", "\udf27", WEATHER), Reply("done"))
    await ask(conversation, "hello", thinking=True)
    assert kinds(anthropic.requests[1]["messages"][1]) == ["text", "tool_use"]
    await check_goes_on(conversation, anthropic)


async def test_a_wrong_key_is_named(runs, conversation, anthropic, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-wrong")
    assert "ANTHROPIC_API_KEY" in (await ask(conversation, "hello"))[-1].message

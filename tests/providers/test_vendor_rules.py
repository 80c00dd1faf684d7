"""Whole runs against what single providers ask for, limit or leave unsaid."""

import json
from dataclasses import replace

import pytest

from chat.agent.events import Done, Failure, TextDelta, ToolResult, Usage, Warned
from chat.calls.providers import choose
from chat.providers.catalog import Provider
from tests.context.steps import answered, assert_replays, compactions, talk
from tests.support import deepseek_checks, dialects
from tests.support.provider import Reply, Response, Think
from tests.support.runs import ask, branch
from tests.support.vendors import write_providers

JSON = {"Content-Type": "application/json"}
SUM = {"expression": "6*7"}


@pytest.fixture
def become(runs, provider, monkeypatch):
    """Makes the scripted server the named provider, which refuses what that one does."""

    def change(name, model):
        monkeypatch.setenv("DEEPSEEK_API_KEY", "")
        monkeypatch.setenv("AGENT_PROVIDER", name)
        monkeypatch.setenv("AGENT_MODEL", model)
        monkeypatch.setenv("AGENT_API_KEY", provider.key)
        monkeypatch.setattr(
            deepseek_checks, "check", lambda body: dialects.check(name, json.dumps(body).encode())
        )
        provider.respond = lambda body: Reply(Think("想"), "好")

    return change


@pytest.fixture
def first_release(monkeypatch):
    """Calls get the options that they had then."""
    options = Provider.options
    old = {"marks_cache": False, "reads_whole": False, "key_variable": "", "reasoning": False}
    with monkeypatch.context() as patch:
        patch.setattr(Provider, "options", lambda *args: replace(options(*args), **old))
        yield patch


@pytest.mark.parametrize(
    ("model", "mark"), [("anthropic/claude-haiku-4.5", {"type": "ephemeral"}), ("x-ai/grok", None)]
)
async def test_openrouter_is_asked_to_cache_claude(become, provider, conversation, model, mark):
    become("openrouter", model)
    await assert_replays(conversation, await talk(conversation, 2))
    assert [body.get("cache_control") for body in provider.requests] == [mark, mark]


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "想"}]}


@pytest.mark.parametrize(
    ("model", "content"),
    [
        ("mistral-small-latest", [THOUGHT, {"type": "text", "text": "好"}]),
        ("mistral-large-latest", "好"),
    ],
)
async def test_mistral_gets_reasoning_back_if_it_reasons(
    become, provider, conversation, model, content
):
    become("mistral", model)
    await assert_replays(conversation, await talk(conversation, 2))
    assert dialects.replies(provider.requests[-1]) == [{"role": "assistant", "content": content}]


async def test_mistral_gets_no_empty_thinking_part(become, provider, conversation):
    become("mistral", "mistral-small-latest")
    provider.respond = lambda body: Reply(Think("\n"), "好")
    await talk(conversation, 2)
    assert dialects.replies(provider.requests[-1]) == [{"role": "assistant", "content": "好"}]


@pytest.mark.parametrize(
    ("model", "window"),
    [("qwen-plus", 995_000), ("qwen-plus-2025-07-28", 995_000), ("qwen-plus-latest", 129_000)],
)
def test_the_window_of_qwen_plus(become, model, window):
    become("dashscope", model)
    assert choose().traits.window == window


@pytest.mark.parametrize(
    "names", [("openrouter", "anthropic/claude-haiku-4.5"), ("mistral", "mistral-small-latest")]
)
async def test_recordings_of_the_first_release_verify(
    become, first_release, provider, conversation, names
):
    become(*names)
    events = await talk(conversation, 2)
    assert not any(b"cache_control" in body or b"thinking" in body for body in provider.bodies)
    provider.script(completion({"content": "好"}))
    events += await ask(conversation, "hi")
    assert "not an event stream" in events[-1].message
    first_release.undo()
    await assert_replays(conversation, events + await talk(conversation, 1))


def allow_a_minute(provider, limit):
    """As Groq does: the room for the answer counts."""

    def respond(body):
        asked = len(json.dumps(body)) // 4 + body["max_completion_tokens"]
        if asked <= limit:
            return Reply("好")
        words = (
            "Request too large for model `openai/gpt-oss-120b` on tokens per minute (TPM): "
            f"Limit {limit}, Requested {asked}, please reduce your message size and try again."
        )
        return Response(413, {"error": {"message": words, "code": "rate_limit_exceeded"}})

    provider.respond = respond


async def test_requests_are_made_to_fit_the_tokens_of_a_minute(become, provider, conversation):
    become("groq", "openai/gpt-oss-120b")
    allow_a_minute(provider, 8000)
    events = await answered(conversation, "hi") + await answered(conversation, "hi")
    assert [body["max_completion_tokens"] for body in provider.requests] == [16384, 1600, 1600]
    for _ in range(8):
        events += await answered(conversation, "word " * 800)
    assert compactions(events)
    await assert_replays(conversation, events)


async def test_a_question_that_outgrows_the_minute_says_what_helps(become, provider, conversation):
    become("groq", "openai/gpt-oss-120b")
    allow_a_minute(provider, 8000)
    assert "Send less" in (await ask(conversation, "word " * 9000))[-1].message


def completion(message, reason="stop"):
    usage = {"prompt_tokens": 9, "completion_tokens": 4}
    body = {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}
    return Response(200, json.dumps(body, indent=2).encode(), JSON)


def whole_message(*blocks, reason="end_turn"):
    usage = {"input_tokens": 9, "output_tokens": 4}
    body = {"type": "message", "content": blocks, "stop_reason": reason, "usage": usage}
    return Response(200, body, JSON)


async def test_a_reply_in_one_object_is_read(either_protocol, runs, conversation):
    long = "答" * 30_000  # more than is kept of an error
    if either_protocol.protocol == "openai":
        call = {"function": {"name": "calculate", "arguments": json.dumps(SUM)}}
        calling = completion({"reasoning_content": "想", "tool_calls": [call, call]}, "tool_calls")
        either_protocol.script(calling, completion({"content": long}))
    else:
        call = {"type": "tool_use", "name": "calculate", "input": SUM}
        calling = whole_message({"type": "thinking", "thinking": "想"}, call, call)
        either_protocol.script(calling, whole_message({"type": "text", "text": long}))
    events = await answered(conversation, "6*7?")
    assert [each.content for each in events if isinstance(each, ToolResult)] == ["6*7 = 42"] * 2
    assert events[-2:] == [TextDelta(long), Done("END_TURN", Usage(9, 4))]
    assert (await branch(conversation))[1].reasoning_content == "想"
    await assert_replays(conversation, events)


@pytest.mark.parametrize("body", [b'{"choices": [{"message": {"content": "half', b'{"ok": 1}'])
async def test_an_object_that_is_no_reply_fails(runs, provider, conversation, body):
    provider.script(Response(200, body, JSON))
    [failure] = await ask(conversation, "hi")
    assert "not an event stream" in failure.message


@pytest.mark.parametrize("variable", ["AGENT_API_KEY", "DEEPSEEK_API_KEY", "WORK_KEY"])
async def test_a_refused_key_is_named_by_its_variable(
    runs, provider, conversation, monkeypatch, settings, tmp_path, variable
):
    monkeypatch.setenv(variable, "sk-wrong")
    if variable == "WORK_KEY":
        settings.AGENT_HOME = tmp_path
        write_providers(tmp_path, '[providers.deepseek]\nkey_variable = "WORK_KEY"')
    events = await ask(conversation, "hi")
    assert isinstance(events[-1], Failure)
    assert f"Check {variable}." in events[-1].message
    monkeypatch.setenv("AGENT_API_KEY", provider.key)
    await assert_replays(conversation, events)


@pytest.mark.parametrize(("counts", "warnings"), [((4050, 3980), 1), ((4050, 7000), 0)])
async def test_an_unnamed_server_that_drops_whole_messages_is_noticed(
    become, provider, conversation, monkeypatch, counts, warnings
):
    become("compatible", "qwen3:8b")
    monkeypatch.delenv("AGENT_PROVIDER")
    provider.script(*(Reply("好", usage=(count, 9, 0)) for count in counts))
    events = await talk(conversation, 2, 5000)
    assert sum(isinstance(event, Warned) for event in events) == warnings


def test_a_models_limits_on_pictures_can_be_set(provider, settings, tmp_path):
    settings.AGENT_HOME = tmp_path
    entry = "[providers.deepseek.models.deepseek-flash]\nmax_pictures = 3\npicture_bytes = 5000"
    write_providers(tmp_path, entry)
    options = choose().options(False, "")
    assert (options.max_pictures, options.picture_bytes) == (3, 5000)

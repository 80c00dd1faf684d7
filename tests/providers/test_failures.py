"""Each failure names its cause, keeps what came, and leaves a conversation that goes on."""

import socket

import pytest

from chat.agent.events import Done, Failure
from chat.models import Recording
from chat.providers.transport import KeyMask
from chat.runs import start
from tests.support.provider import Call, Cut, Drop, Raw, Reply, Response
from tests.support.runs import ask, branch, finished, in_database

ORPHAN = (
    b'data: {"choices":[{"delta":{"tool_calls":[{"index":3,"function":{"arguments":"{"}}]}}]}\n\n'
)
HTML = Response(200, b"<html>Sign in to the Wi-Fi</html>", {"Content-Type": "text/html"})


async def check_failure(conversation, words, kept=""):
    events = await ask(conversation, "hello")
    question, answer = await branch(conversation)
    assert [event for event in events if isinstance(event, Done | Failure)] == [events[-1]]
    assert (question.content, answer.content, answer.state) == ("hello", kept, "failed")
    assert answer.notice == events[-1].message
    for word in words:
        assert word in answer.notice


async def check_next_message_works(conversation, provider):
    provider.script(Reply("fine"))
    await ask(conversation, "again")
    assert (await branch(conversation))[-1].content == "fine"


@pytest.mark.parametrize(
    ("reply", "words", "kept"),
    [
        (Response(402, {"error": {"message": "Insufficient Balance"}}), ["balance", "Top"], ""),
        (HTML, ["not an event stream", "AGENT_BASE_URL", "Wi-Fi"], ""),
        (Reply("so far", Raw(b"data: {oops\n\n")), ["malformed frame", "{oops"], "so far"),
        (Reply("so far", Raw(b'data: {"choices": 7}\n\n')), ["malformed frame"], "so far"),
        (Reply("so far", Raw(ORPHAN)), ["never started"], "so far"),
        (Reply("so far", Cut()), ["cut off"], "so far"),
        (Reply("so far", Drop()), ["broke the connection"], "so far"),
        (Reply("so far", finish="insufficient_system_resource"), ["interrupted"], "so far"),
    ],
)
async def test_a_bad_response(runs, conversation, provider, reply, words, kept):
    provider.script(reply)
    await check_failure(conversation, words, kept)
    await check_next_message_works(conversation, provider)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("DEEPSEEK_API_KEY", "sk-wrong", ["refused the API key", "DEEPSEEK_API_KEY"]),
        ("AGENT_MODEL", "deepseek-nope", ["does not know this model", "AGENT_MODEL"]),
    ],
)
async def test_a_wrong_setting(runs, conversation, provider, name, value, words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(name, value)
        await check_failure(conversation, words)
    await check_next_message_works(conversation, provider)


async def test_retry_leaves_out_the_result_that_moderation_refuses(runs, conversation, provider):
    def respond(body):
        if any(message["role"] == "tool" for message in body["messages"]):
            return Response(400, {"error": {"message": "Content Exists Risk"}})
        return Reply("fine")

    provider.script(Reply(Call("get_weather", {"address": "杭州"})))
    provider.respond = respond
    events = await ask(conversation, "hello")
    assert "DeepSeek refused the conversation in its moderation" in events[-1].message

    await finished(await start.retry(conversation, (await branch(conversation))[-1].pk))
    assert [message.content for message in await branch(conversation)] == ["hello", "fine"]


async def test_a_refused_connection(runs, conversation, provider):
    with socket.socket() as not_listening, pytest.MonkeyPatch.context() as patch:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        patch.setenv("AGENT_BASE_URL", f"http://{address}")
        await check_failure(conversation, [address, "refused", "AGENT_BASE_URL"])
    await check_next_message_works(conversation, provider)


@pytest.mark.parametrize("tokens", ["-1", "1e400", "18446744073709551615", '"7"', "NaN", "[]"])
async def test_an_odd_token_count_does_not_cost_the_answer(runs, conversation, provider, tokens):
    usage = f'data: {{"usage":{{"prompt_tokens":12.0,"completion_tokens":{tokens}}}}}\n\n'
    provider.script(Reply("whole", Raw(usage.encode() + b"data: [DONE]\n\n"), Cut()))
    events = await ask(conversation, "hello")
    assert (events[-1].usage.input, events[-1].usage.output) == (12, 0)
    assert (await branch(conversation))[-1].state == "complete"


async def test_a_key_that_the_provider_echoes_is_not_stored(runs, conversation, provider):
    provider.script(Response(403, {"error": f"{provider.key} is blocked"}))
    await check_failure(conversation, ["[key masked] is blocked"])
    assert provider.key.encode() not in await in_database(lambda: Recording.objects.get().tape())


@pytest.mark.parametrize("cut", range(24))
def test_a_key_is_masked_wherever_the_chunks_are_cut(cut):
    body, mask = b"a\nbad sk-12345678 key\nsk-", KeyMask("sk-12345678")
    assert (
        mask.feed(body[:cut]) + mask.feed(body[cut:]) + mask.held == b"a\nbad [key masked] key\nsk-"
    )

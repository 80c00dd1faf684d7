"""How a plain call's answer, its failure and the client's leaving are handled."""

import pytest
from django.core.handlers.asgi import ASGIHandler

from agentsite.server.handler import Handler
from chat.api.v1 import responses
from chat.models import Message
from chat.runs.held import held_runs
from chat.views.http import sse
from tests.support.provider import Drop, Gate, Reply, Response
from tests.support.runs import in_database
from tests.v1.conftest import Connection, ask, content_of, error_of, frames_of, until

either_way = pytest.mark.parametrize("stream", [False, True])


def refusal(status, **headers):
    return Response(status, {"error": {"message": "Not now."}}, headers)


@either_way
async def test_an_answer_and_its_replay_name_their_conversation(v1, provider, stream):
    provider.script(Reply("你", "好"))
    first = await ask(v1, stream=stream)
    again = await ask(v1, stream=not stream, headers={"Agentsite-Replay": "only"})
    assert (content_of(first), content_of(again), len(provider.requests)) == ("你好", "你好", 1)
    id = str((await in_database(Message.objects.last)).conversation_id)
    assert [each.headers["Agentsite-Conversation"] for each in (first, again)] == [id, id]


@either_way
async def test_a_refusal_before_any_output_is_a_status(v1, provider, monkeypatch, stream):
    provider.script(refusal(429, **{"Retry-After": "7"}), refusal(503), refusal(503))
    error_of(untried := await ask(v1, stream=stream), 429)
    assert (untried.headers["Retry-After"], untried.headers.get("X-Should-Retry")) == ("7", None)

    monkeypatch.setenv("AGENT_RETRIES", "1")
    error_of(retried := await ask(v1, stream=stream), 502)
    assert (retried.headers["X-Should-Retry"], len(provider.requests)) == ("false", 3)
    assert retried.headers["Agentsite-Conversation"]


@either_way
@pytest.mark.parametrize("model", ["deepseek-flash", "agent:support"])
async def test_the_servers_key_is_not_the_callers(v1, agent, monkeypatch, stream, model):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-0000000000000000000000000000wxyz")
    error = error_of(response := await ask(v1, model, stream=stream), 502)
    assert (error["type"], response.headers["X-Should-Retry"]) == ("server_error", "false")
    assert "Your token is valid" in error["message"]
    assert "wxyz" not in response.text


async def test_a_failure_after_output_is_an_event(v1, provider):
    provider.script(Reply("Half", Drop()), Reply("Half", Drop()))
    *chunks, last = frames_of((await ask(v1, stream=True)).text)
    assert (chunks[-1]["choices"][0]["delta"], list(last)) == ({"content": "Half"}, ["error"])
    error_of(await ask(v1), 502)


async def test_a_long_silence_has_keep_alives(token, runs, provider, monkeypatch):
    monkeypatch.setattr(sse, "HEARTBEAT_SECONDS", 0.02)
    monkeypatch.setattr(responses, "STATUS_SECONDS", 0.05)
    provider.script(Reply(gate := Gate(), "Late."))
    connection = Connection(token, stream=True)
    await until(lambda: connection.text.count(": keep-alive") > 1)
    gate.open()
    await connection.task
    assert (connection.status, frames_of(connection.text)[-1]) == (200, "[DONE]")


@either_way
@pytest.mark.parametrize("words", [[], ["Half"]])
@pytest.mark.parametrize("handler", [Handler, ASGIHandler], ids=["ours", "a host's"])
async def test_a_client_that_leaves_ends_the_call(token, runs, provider, stream, words, handler):
    provider.script(Reply(*words, gate := Gate(), "Never."))
    connection = Connection(token, handler(), stream=stream)
    await until(gate.reached.is_set)
    (live,) = held_runs().runs.values()
    await until(lambda: len(live.progress.events) == len(words))
    await connection.leave()
    await until(lambda: live.progress.ended and provider.disconnects)
    kept = await in_database(Message.objects.last)
    assert (kept.state, kept.content) == ("stopped", "".join(words))


@pytest.mark.parametrize(
    ("words", "code", "advice"),
    [
        ("The prompt is too long.", "context_length_exceeded", "Send less, or choose"),
        ("Too many images.", "too_many_pictures", "Send fewer."),
        ("Request payload size exceeds 1 MB.", "request_too_large", "Send less text"),
        ("Request too large for it (OTPM).", "rate_limit_exceeded", "Send a max_tokens"),
        ("Unknown model.", "model_not_found", "GET /v1/models"),
        ("Content Exists Risk", "content_filter", "moderation (HTTP 400). It said"),
    ],
)
async def test_a_refusal_advises_what_the_caller_can_do(v1, provider, words, code, advice):
    provider.script(Response(400, {"error": {"message": words}}))
    error = (await ask(v1)).json()["error"]
    assert error["code"] == code
    assert advice in error["message"]
    assert (await in_database(Message.objects.last)).notice == error["message"]

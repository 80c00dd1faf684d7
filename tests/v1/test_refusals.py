"""Tokens, names of models, and every way in which a request is refused before it costs."""

from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from chat.models import ApiToken, Conversation
from tests.agents.conftest import make_agent
from tests.support.provider import Reply
from tests.support.runs import in_database
from tests.v1.conftest import HELLO, ask, bearer, content_of, error_of

FILE = f"../c/{'0' * 8}-0000-0000-0000-{'0' * 12}/files/abc/a.txt"


@pytest.fixture
def expired(owner):
    return bearer(ApiToken.objects.issue(owner, expires_at=timezone.now() - timedelta(seconds=1)))


@pytest.fixture
def limited(owner, agent, stranger):
    make_agent(owner, "other"), make_agent(stranger, "private")
    return bearer(ApiToken.objects.issue(owner, agents=[agent]))


async def ids(v1, headers=None):
    return [each["id"] for each in (await v1.get("models", headers=headers)).json()["data"]]


async def test_a_bad_token(v1, expired):
    for headers in (expired, bearer("as-unknown"), {"Authorization": ""}):
        for response in (await v1.get("models", headers=headers), await ask(v1, headers=headers)):
            assert error_of(response, 401)["code"] == "invalid_api_key"
    for response in (
        await v1.post("../api/create_context", headers=expired),
        await v1.get(FILE, headers=expired),
    ):
        assert (response.status_code, "has expired" in response.text) == (401, True)


async def test_the_list_has_what_the_token_may_use(v1, limited):
    listed = await ids(v1)
    assert (listed[0], listed[-2:]) == ("deepseek-flash", ["agent:other", "agent:support"])
    for id in (*listed, "deepseek:deepseek-flash"):
        assert (await v1.get(f"models/{id}")).json()["id"] == id
    for id in ("agent:private", "a/b"):
        assert error_of(await v1.get(f"models/{id}"), 404)["code"] == "model_not_found"
    assert await ids(v1, limited) == ["agent:support"]


async def test_a_limited_token_reaches_only_its_agents(v1, limited, agent, provider):
    for model in ("deepseek-flash", "agent:other", "agent:private"):
        error_of(await ask(v1, model, headers=limited), 404)
    provider.script(Reply("The owner's."), Reply("Yes."))
    await ask(v1)
    error_of(await ask(v1, headers=limited | {"Agentsite-Replay": "only"}), 404)
    assert (await v1.post("../api/create_context", headers=limited)).status_code == 401
    assert (await v1.get(FILE, headers=limited)).status_code == 401
    assert content_of(await ask(v1, "agent:support", headers=limited)) == "Yes."
    await in_database(agent.delete)
    assert await ids(v1, limited) == []


async def test_no_model_stands_in_for_an_unknown_one(v1, provider):
    for model in ("anthropic:claude", "local:other", "agent:", "agent:nobody"):
        assert error_of(await ask(v1, model), 404)["code"] == "model_not_found"
    assert provider.requests == []
    assert error_of(await ask(v1, "gpt-4o"), 404)["code"] == "model_not_found"
    assert provider.requests[0]["model"] == "gpt-4o"


async def test_bad_requests_store_nothing(v1, provider, agent, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_REQUEST_MB", "1")
    error_of(await v1.post("embeddings"), 404)
    error_of(wrong := await v1.get("chat/completions"), 405)
    assert wrong.headers["Allow"] == "POST"
    error_of(await v1.delete("models/deepseek-flash"), 405)
    error_of(await v1.post("chat/completions", content=b"{"), 400)
    error_of(await ask(v1, headers={"Host": "example.com"}), 400)
    assert "AGENT_MAX_REQUEST_MB" in error_of(await ask(v1, user="x" * 2**20), 413)["message"]
    for value in ("true", "", "only, only"):
        error_of(await ask(v1, headers={"Agentsite-Replay": value}), 400)
    replay = {"Agentsite-Replay": "only"}
    assert error_of(await ask(v1, headers=replay), 404)["code"] == "recording_not_found"
    error_of(await ask(v1, "agent:support", headers=replay), 400)
    assert (provider.requests, await in_database(Conversation.objects.count)) == ([], 0)


async def test_our_limit_says_when_to_come_back(v1, provider, agent, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_RUNS_PER_MINUTE", "1")
    provider.script(Reply("One."))
    await ask(v1)
    for model in ("deepseek-flash", "agent:support"):
        error_of(response := await ask(v1, model, stream=True), 429)
        assert 0 < int(response.headers["Retry-After"]) <= 60
    assert content_of(await ask(v1, headers={"Agentsite-Replay": "only"})) == "One."


def test_a_server_under_a_prefix_takes_a_large_body_only_within_its_limit(
    start_site, token, provider, expired
):
    site = start_site(AGENT_PUBLIC_URL="http://localhost/prefix", AGENT_MAX_REQUEST_MB="10")
    url = httpx.URL(site.url).join("/prefix/v1/chat/completions")

    def post(megabytes, headers):
        body = {"model": "deepseek-flash", "messages": HELLO}
        padded = httpx.Request("POST", url, json=body).content + b" " * (megabytes << 20)
        return httpx.post(url, content=padded, headers=headers, trust_env=False, timeout=30)

    provider.script(Reply("Seen."))
    assert content_of(post(9, bearer(token))) == "Seen."
    assert "AGENT_MAX_REQUEST_MB" in error_of(post(11, bearer(token)), 413)["message"]
    error_of(post(1, expired), 401)

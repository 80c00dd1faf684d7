"""Choosing the protocol, and whole runs against a strict server."""

import pytest

from chat import conf
from chat.conf.edit_providers import set_default
from chat.evaluation.verify import verify
from chat.inspection import curl
from chat.models import ModelCall
from chat.providers.catalog import ProviderSettingError
from chat.providers.transport import request_url
from tests.providers.test_configured import WORK, configure  # noqa: F401
from tests.relayed import caller
from tests.support.home import own_home  # noqa: F401
from tests.support.provider import Call, Reply, Response, Think
from tests.support.responses import ResponsesProvider, call, message, reasoning
from tests.support.runs import ask, branch, in_database
from tests.support.vendors import write_providers

OTHERS = """
[providers.anthropic]
base_url = "{url}"
key_variable = "OPENAI_API_KEY"

[providers.deepseek]
base_url = "{url}"
key_variable = "OPENAI_API_KEY"
"""
ELSEWHERE = "http://127.0.0.1:1/v1"


@pytest.fixture
def provider(monkeypatch, weather, settings, tmp_path):
    with ResponsesProvider() as server:
        settings.AGENT_HOME = tmp_path
        write_providers(tmp_path, OTHERS.format(url=server.url))
        monkeypatch.setenv("AGENT_RETRIES", "1")
        monkeypatch.setenv("AGENT_PROVIDER", "openai")
        monkeypatch.setenv("AGENT_PROTOCOL", "responses")
        monkeypatch.setenv("AGENT_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        yield server


@pytest.mark.parametrize(
    ("text", "env", "path"),
    [
        ("", {}, "responses"),
        ("", {"AGENT_BASE_URL": "https://api.openai.com/v1/"}, "responses"),
        ("", {"AGENT_BASE_URL": ELSEWHERE}, "completions"),
        ("", {"AGENT_PROTOCOL": "openai"}, "completions"),
        (f'[providers.openai]\nbase_url = "{ELSEWHERE}"', {}, "completions"),
        ('[providers.openai]\nprotocol = "openai"', {}, "completions"),
        ('[providers.openai]\nprotocol = "openai"', {"AGENT_PROTOCOL": "Responses"}, "responses"),
        ('[providers.openai]\nprotocol = "responses"', {"AGENT_BASE_URL": ELSEWHERE}, "responses"),
        (WORK + 'protocol = "responses"', {"AGENT_PROVIDER": "work"}, "responses"),
    ],
)
def test_the_protocol_follows_the_setting_and_else_the_address(configure, text, env, path):  # noqa: F811
    default, *_ = configure(text, OPENAI_API_KEY="key", **env).values()
    assert request_url(default).rpartition("/")[2] == path


def test_a_protocol_that_the_provider_lacks_is_refused(configure):  # noqa: F811
    with pytest.raises(ProviderSettingError, match="AGENT_PROTOCOL must be anthropic"):
        configure(ANTHROPIC_API_KEY="key", AGENT_PROTOCOL="responses")


def test_the_protocol_stays_with_its_provider_when_the_default_changes(own_home):  # noqa: F811
    env = "DEEPSEEK_API_KEY=one\nANTHROPIC_API_KEY=two\nAGENT_PROTOCOL=responses\n"
    (own_home / ".env").write_text(env)
    set_default("anthropic")
    assert [each.profile.protocol for each in conf.providers()] == ["anthropic", "responses"]


def test_openai_keeps_its_embeddings(configure):  # noqa: F811
    configure(OPENAI_API_KEY="key", AGENT_EMBEDDING_MODEL="openai:text-embedding-3-small")
    assert conf.embedding_provider().model == "text-embedding-3-small"


async def test_a_tool_loop_goes_through_all_three_protocols_and_verifies(
    runs, conversation, provider
):
    weather = Call("get_weather", {"address": "杭州"})
    provider.script(
        Response(500, {"error": {"message": "Oops", "code": "server_error"}}),
        [
            reasoning("Ask.", encrypted="ONE"),
            message("I will look.", "commentary"),
            call("call_a", "get_weather", '{"address":"杭州"}'),
        ],
        [reasoning(encrypted="TWO"), message("多云。", "final_answer")],
        *[Reply(Think("Again."), weather), Reply("Cloudy.")] * 2,
        [message("Still cloudy.")],
    )
    models = ["openai:gpt-5.6", "anthropic:claude-sonnet-4-6", "deepseek:deepseek-flash"]
    for model in (*models, models[0]):
        await ask(conversation, "Weather?", model=model, thinking=True)

    assert provider.refusals == []
    assert (await branch(conversation))[-1].content == "Still cloudy."
    marks = [i.get("encrypted_content") or i.get("phase") for i in provider.requests[-1]["input"]]
    assert [*filter(None, marks)] == ["ONE", "commentary", "TWO", "final_answer"]
    assert (await in_database(verify, conversation)).problems() == []
    last = await in_database(ModelCall.objects.latest, "pk")
    assert (last.profile, last.cost > 0) == ("openai+responses", True)
    assert f"{provider.url}/responses" in curl.with_file(last, "body.json")


async def test_a_caller_of_v1_gets_its_reasoning_put_back(runs, conversation, provider):
    provider.script([reasoning("Hm", encrypted="ONE"), call("a", "look", "{}")], [message("42")])
    token = await in_database(caller.new_token, conversation.owner)
    await in_database(conversation.delete)
    history = [caller.user("Look.")]
    reply = await caller.call(token, history)
    answer = await caller.call(token, [*history, reply, caller.result(reply, "Seen.")])

    assert (answer["content"], provider.refusals) == ("42", [])
    assert provider.requests[1]["input"][1]["encrypted_content"] == "ONE"
    await caller.stored()

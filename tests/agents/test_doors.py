"""Naming an agent in the terminal, the HTTP API and Python."""

import io
import json

import pytest
from django.core.management import call_command

from agentsite import api
from agentsite.testing import scripted_model
from chat.models import ApiToken, Conversation
from chat.runtime import runtime
from chat.urls import api_routes
from tests.agents.conftest import edit, make_agent
from tests.support.provider import Reply
from tests.support.runs import in_database

NO_AGENT = "No agent of that name is yours or shared with you."


class Refusal(Exception):
    pass


@pytest.fixture
def agent(agent, provider):
    edit(agent, model="deepseek:deepseek-v4-pro", thinking=True, effort="max", temperature=0)
    yield agent
    runtime.wait()


@pytest.fixture
def post(client, member):
    headers = {"Authorization": f"Bearer {ApiToken.objects.issue(member)}"}

    def post(route, **fields):
        return client.post(f"/api/{route}", fields, "application/json", headers=headers)

    post.headers = headers
    return post


@pytest.fixture
def chat(member, settings, monkeypatch):
    settings.AGENT_OWNER = member.username
    monkeypatch.setattr("sys.stdin", None)

    def chat(*flags):
        try:
            call_command("chat", *flags, stdout=(out := io.StringIO()))
        except SystemExit:
            raise Refusal(json.loads(out.getvalue().splitlines()[-1])["message"]) from None
        return out.getvalue()

    return chat


@pytest.fixture(params=["python", "http", "terminal"])
def door(request, member, post, chat):
    """Asks in a new conversation."""

    def python(**own):
        try:
            api.ask(member, "Hello", **own)
        except api.Refused as error:
            raise Refusal(error) from None

    def http(**own):
        if "error" not in (body := post("create_context", **own).json()):
            body = post("chat", message="Hello", **body).json()
        if "error" in body:
            raise Refusal(body["error"]["message"])

    def terminal(thinking=None, **own):
        flags = [f"--{name}={value}" for name, value in own.items()]
        chat("-p", "Hello", "--json", *flags, *["--no-think"] * (thinking is False))

    return {"python": python, "http": http, "terminal": terminal}[request.param]


def settings_of(body):
    return body["model"], body["thinking"]["type"], body.get("reasoning_effort")


def test_the_agent_answers_with_its_settings_unless_the_caller_has_others(door, provider, agent):
    provider.script(Reply("OK."), Reply("OK."))
    door(agent="support", model="")
    door(agent="support", model="deepseek-flash", thinking=False)
    assert list(map(settings_of, provider.requests)) == [
        ("deepseek-v4-pro", "enabled", "max"),
        ("deepseek-flash", "disabled", None),
    ]
    for body in provider.requests:
        assert (body["messages"][0]["content"], body["temperature"]) == ("You help with orders.", 0)
        assert [tool["function"]["name"] for tool in body["tools"]] == ["calculate", "read_result"]
    assert agent.conversations.count() == 2


def test_one_that_is_not_shared_is_refused_like_one_that_does_not_exist(door, owner, agent):
    make_agent(owner, "private")
    for name in ("private", "absent", "", "SUPPORT", "a\0b", "\ud800", "客服" * 9000):
        with pytest.raises(Refusal) as refusal:
            door(agent=name)
        assert str(refusal.value) == NO_AGENT
    assert not Conversation.objects.exists()


def test_no_other_model_answers_for_a_provider_that_is_not_configured(door, provider, agent):
    edit(agent, model="mistral:mistral-small-latest")
    with pytest.raises(Refusal, match="support cannot answer with mistral:mistral-small-latest"):
        door(agent="support")
    assert provider.requests == []
    provider.script(Reply("OK."))
    door(agent="support", model="deepseek-flash")
    assert provider.requests[0]["model"] == "deepseek-flash"


def test_a_scripted_model_stands_in_for_the_agents(member, agent):
    with scripted_model("OK."):
        assert api.ask(member, "Hello", agent="support").text == "OK."


def test_an_existing_conversation_takes_only_its_own_agents_name(member, chat, provider, agent):
    make_agent(member, "other")
    provider.script(*[Reply("OK.")] * 4)
    with_it, plain = (api.ask(member, "Hi", agent=n).conversation_id for n in ("support", None))
    for id, name in ((with_it, "other"), (plain, "support")):
        with pytest.raises(api.Refused, match=f"not with the agent {name}"):
            api.ask(member, "Hi", conversation_id=id, agent=name)
        with pytest.raises(Refusal, match=f"not with the agent {name}"):
            chat("-p", "Hi", "--json", "--conversation", id, "--agent", name)
    assert api.ask(member, "Hi", conversation_id=with_it, agent="support").text == "OK."

    edit(agent, groups=[])
    with pytest.raises(api.NotFound):
        api.ask(member, "Hi", conversation_id=with_it, agent="support")
    assert "[agent] support\n" in chat("-p", "Hi", "--conversation", with_it)
    assert settings_of(provider.requests[-1]) == ("deepseek-v4-pro", "enabled", "max")


def test_a_contexts_own_prompt_and_model_outlast_a_new_version(post, provider, agent):
    context = post("create_context", agent="support", system="Mine.", model="mine").json()
    edit(agent, instructions="Newer.", model="newer", effort="low")
    provider.script(Reply("OK."))
    post("chat", message="Hello", **context)
    assert settings_of(body := provider.requests[0]) == ("mine", "enabled", "low")
    assert body["messages"][0]["content"] == "Mine."
    assert post("get_context", **context).json()["agent"] == "support"
    assert [post("create_context", agent=bad).status_code for bad in ("absent", 1)] == [404, 400]


def test_the_terminal_names_the_agent(chat, provider, agent):
    heading = "[chat] agent=support  model=deepseek-v4-pro  thinking=on  raw=off\n"
    assert chat("--agent", "support").startswith(heading)
    provider.script(Reply("OK."))
    first = chat("--agent", "support", "-p", "Hi", "--json").splitlines()[0]
    assert json.loads(first)["agent"] == "support"


PATHS = [str(each.pattern) for each in api_routes]


@pytest.mark.parametrize("route", [each[4:] for each in PATHS if each.startswith("api/")])
def test_every_route_names_the_fields_that_it_ignored(post, route):
    context = {} if route == "create_context" else post("create_context").json()
    assert post(f"{route}?agent=support", 温度=1, **context).json()["warnings"] == [
        '"温度" was ignored. This route has no such field.',
        '"agent" was ignored. It is in the query.',
    ]


def test_warnings_do_not_grow_with_the_body(post):
    warnings = post("create_context", **{f"{n}{'x' * 200}": 0 for n in range(500)}).json()[
        "warnings"
    ]
    assert (len(warnings), warnings[-1]) == (51, "450 more were ignored.")
    assert max(map(len, warnings)) < 160


async def test_a_stream_warns_in_its_first_frame(runs, provider, async_client, post, member):
    conversation = await in_database(Conversation.objects.create, owner=member)
    provider.script(Reply("OK."))
    fields = {"context_id": conversation.pk, "message": "Hi", "agent": "support"}
    response = await async_client.post(
        "/api/stream_chat", fields, "application/json", headers=post.headers
    )
    lines = b"".join([part async for part in response.streaming_content]).splitlines()
    first, *rest = (json.loads(line[6:]) for line in lines if line.startswith(b"data: "))
    assert first["warnings"] == ['"agent" was ignored. This route has no such field.']
    assert rest
    assert not any("warnings" in frame for frame in rest)


def test_code_hears_that_the_temperature_was_left_out(anthropic, post, member, agent):
    edit(agent, model="anthropic:claude-opus-4-7")
    anthropic.script(Reply("OK."), Reply("OK."))
    notice = "The temperature was left out, as claude-opus-4-7 takes none."
    assert api.ask(member, "Hi", agent="support").warnings == (notice,)
    context = post("create_context", agent="support").json()
    assert post("chat", message="Hi", **context).json()["warnings"] == [notice]

"""The conversations of /v1/ in the page: listed apart, and only to be read."""

import json
import re
from html import unescape

import pytest
from asgiref.sync import sync_to_async
from django.db import connection
from django.urls import include, path
from django.utils import timezone

from chat.calls.providers import choose
from chat.models import ApiToken, Conversation, Message, ModelCall, Rating
from chat.providers.relay.request import read_request
from chat.runs.relay.call import relay
from chat.transfer.markdown import as_markdown
from chat.views import relayed
from tests.accounts.rows import everything
from tests.agents.conftest import make_agent
from tests.support.chains import add_chain
from tests.support.provider import Call, Reply, Think

urlpatterns = [path("assistant/", include("chat.urls"))]  # a host project


@pytest.fixture(autouse=True)
def signed_in(client, owner, provider):
    client.force_login(owner)


def make(owner, token_name="ci", **fields):
    return Conversation.objects.create(owner=owner, kind="relay", token_name=token_name, **fields)


def walk(client, query):
    """The addresses under the headings of every page."""
    found = []
    while query is not None:
        text = client.get(f"/relayed/{unescape(query)}").text
        found += re.findall(r'<h2><a href="([^"]+)', text)
        query = (link := re.search(r'rel="next" href="([^"]+)', text)) and link[1]
    return found


def test_they_are_listed_by_token_in_pages_and_outlive_it(client, owner, stranger, monkeypatch):
    monkeypatch.setattr(relayed, "PAGE_SIZE", 2)
    token, now = ApiToken.objects.find(ApiToken.objects.issue(owner)), timezone.now()
    own = [make(owner, "a&b 测试", token=token, updated_at=now) for _ in range(5)]
    for user, name in [(owner, ""), (owner, "z"), (stranger, "theirs"), (stranger, "a&b 测试")]:
        make(user, name)
    token.delete()

    tokens = walk(client, "")
    assert tokens == ["?token=", "?token=a%26b%20%E6%B5%8B%E8%AF%95", "?token=z"]
    assert sorted(walk(client, tokens[1])) == sorted(each.get_absolute_url() for each in own)
    assert len(walk(client, tokens[0])) == 1
    assert client.get("/relayed/?token=%00").status_code == 400


def test_the_sidebar_links_to_them_and_neither_lists_nor_finds_them(client, owner):
    assert "/relayed/" not in client.get("/").text
    add_chain(conversation := make(owner, title="needle"), 2, word="needle")
    home = client.get("/").text
    assert "/relayed/" in home
    assert str(conversation.pk) not in home + client.get("/search?q=needle").text


def test_a_host_project_lists_them_under_its_prefix(client, owner, settings):
    settings.ROOT_URLCONF = __name__
    conversation = make(owner)
    assert 'href="/assistant/relayed/"' in client.get("/assistant/").text
    assert f"/assistant/c/{conversation.pk}/" in client.get("/assistant/relayed/?token=ci").text


@pytest.mark.parametrize("kind", ["relay", "evaluation"])
def test_nothing_can_be_asked_or_set_in_one(client, owner, provider, kind):
    conversation = Conversation.objects.create(owner=owner, kind=kind)
    add_chain(conversation, 6)
    *_, question, answer = conversation.messages.all()
    form = {"message": "Hi", "system_prompt": "New", "action": "prompt", "tools_shown": "weather"}
    bearer = {"Authorization": f"Bearer {ApiToken.objects.issue(owner)}"}
    before = everything()
    actions = ["send", "compact", "tools", "prompt/save", "presets", f"edit/{question.pk}"]
    for action in [*actions, f"retry/{answer.pk}", f"continue/{answer.pk}"]:
        response = client.post(
            f"/c/{conversation.pk}/{action}", form, headers={"HX-Request": "true"}
        )
        assert (action, response.status_code) == (action, 400)
        assert "can only be read" in response.text
    body = {"context_id": str(conversation.pk), "message": "Hi"}
    response = client.post("/api/chat", body, "application/json", headers=bearer)
    assert "can only be read" in response.text
    assert (everything(), provider.requests) == (before, [])


def test_the_callers_system_messages_show_and_an_answer_can_be_rated(client, owner):
    add_chain(conversation := make(owner, system_prompt="Be <brief>."), 2)
    question, answer = conversation.messages.all()
    Message.objects.filter(pk=question.pk).update(sent_as="developer")
    text = client.get(conversation.get_absolute_url()).text
    assert "Be &lt;brief&gt;." in text
    assert "<summary>Developer</summary>" in text
    assert (
        "<b>Developer</b>" in client.get(f"/admin/chat/conversation/{conversation.pk}/change/").text
    )
    assert b"## Developer" in b"".join(as_markdown([conversation]))
    assert "Good answer" in text
    client.post(f"/c/{conversation.pk}/rate/{answer.pk}/save", {"verdict": "good"})
    assert Rating.objects.get().is_good


async def test_a_tool_loop_shows_and_inspect_has_what_was_changed(client, owner, runs, provider):
    def check():
        call = ModelCall.objects.last()
        address = call.conversation.get_absolute_url()
        assert "Parcel &lt;77&gt;" in client.get(address).text
        address += f"inspect/call/{call.pk}"
        changed, asked = client.get(f"{address}?tab=caller").text.split("What the caller sent")
        assert ("我要查一下" in changed, "我要查一下" in asked) == (True, False)
        assert json.loads(client.get(f"{address}?download=caller").content) == body

    provider.script(Reply(Think("我要查一下"), Call("find", {}, id="a")), Reply("Here."))
    function = {"name": "find", "parameters": {"type": "object", "properties": {}}}
    use = {"id": "a", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Where?"},
        {"role": "assistant", "tool_calls": [use]},
        {"role": "tool", "tool_call_id": "a", "content": "Parcel <77>"},
    ]
    token = await ApiToken.objects.acreate(user=owner)
    for history in (messages[:1], messages):
        tools = [{"type": "function", "function": function}]
        body = {"model": "deepseek-flash", "messages": history, "tools": tools}
        await (await relay(token, read_request(json.dumps(body).encode(), 100), choose())).wait()
    await sync_to_async(check)()


@pytest.mark.only_on("sqlite")  # it counts SQLite's instructions
def test_the_home_page_does_not_read_through_them(client, owner):
    def instructions():
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        try:
            assert "Pinned one" in client.get("/").text
        finally:
            connection.connection.set_progress_handler(None, 1)
        return len(steps)

    agent = make_agent(owner)
    make(owner, title="Pinned one", is_pinned=True)
    before = instructions()
    Conversation.objects.bulk_create(
        Conversation(owner=owner, kind="relay", agent=agent) for _ in range(300)
    )
    assert instructions() < before + 300

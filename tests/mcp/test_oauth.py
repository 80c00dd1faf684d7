"""Users' own accounts, at a real server with the SDK's authorization."""

import asyncio
import logging
import re
import subprocess
import sys

import pytest
from django.core import serializers
from django.test import Client
from django.urls import set_script_prefix

from chat.agent.messages import ToolUse
from chat.models import Conversation, McpSecret
from chat.runs.tools.available import available_tools, unknown_tools
from chat.runtime import runtime
from chat.tools.context import ToolContext
from chat.tools.mcp.results import connect_first
from tests.mcp import support
from tests.mcp.hosted import hosted_server
from tests.support.replies import Call, Reply
from tests.support.runs import ask, branch
from tests.support.site import ROOT


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with hosted_server(tmp_path_factory.mktemp("oauth")) as server:
        yield server


@pytest.fixture
def hosted(running, configure, settings):
    settings.ALLOWED_HOSTS = ["localhost", "chat.example"]
    running.control(reset=True)
    configure({"notes": running.entry})
    return running


def browser(user):
    (client := Client(headers={"Host": "localhost"})).force_login(user)
    return client


def begin(client, **headers):
    return client.post("/mcp/connect", {"server": "notes"}, headers=headers)


def connect(hosted, user, who):
    begun = begin(client := browser(user))
    assert begun.status_code == 200, begun.text
    assert client.get(hosted.agree(begun["HX-Redirect"], who)).status_code == 302
    return client


def names(user):
    return [tool.name for tool in available_tools(user.pk) if tool.source == "notes"]


def call(user, name="notes__whoami", tools=None, times=1):
    tools, use = tools or available_tools(user.pk), ToolUse("call_1", name, "{}")

    async def together():
        return await asyncio.gather(*(tools.run(use, ToolContext(user, "")) for _ in range(times)))

    (content,) = {result.content for result in asyncio.run(together())}
    return content


def menu(client):
    runtime.mcp.configured().check(60).result()
    return client.get("/servers").text


def test_each_user_has_their_own_tools_and_calls(hosted, owner, stranger):
    assert "notes needs your own account" in menu(browser(owner))
    assert unknown_tools(["notes__whoami", "other__whoami"]) == {"other__whoami"}
    assert "Your account at notes is connected" in menu(connect(hosted, owner, "ann"))
    assert names(stranger) == []
    assert "notes needs your own account" in menu(browser(stranger))
    connect(hosted, stranger, "bob")
    assert names(owner) == ["notes__echo_token", "notes__only_ann", "notes__whoami"]
    assert names(stranger) == ["notes__echo_token", "notes__only_bob", "notes__whoami"]
    assert (call(owner), call(stranger)) == ("ann", "bob")
    assert "another user" in call(stranger, tools=available_tools(owner.pk))
    assert hosted.control()["calls"] == ["ann", "bob"]


def test_only_the_session_that_began_can_finish(hosted, owner, stranger):
    client = browser(owner)
    back = hosted.agree(begin(client, hx_current_url="http://localhost/a/x/")["HX-Redirect"], "ann")
    for other in (browser(owner), browser(stranger)):
        assert "not begun in this browser" in other.get(back).text
    assert hosted.control()["issued"] == []
    assert client.get(back)["Location"] == "/a/x/"
    assert call(owner) == "ann"


def test_another_process_can_finish(hosted, owner, start_site):
    first, second = start_site(), start_site()
    with first.client() as client:
        url = client.post("/mcp/connect", data={"server": "notes"}).headers["HX-Redirect"]
        back = hosted.agree(url, "ann").replace(first.url, second.url)
        assert back.startswith(second.url)
        assert client.get(back, headers={"Host": client.base_url.netloc}).status_code == 302
    assert call(owner) == "ann"


def test_it_works_under_a_prefix(hosted, owner, settings):
    client, settings.FORCE_SCRIPT_NAME = browser(owner), "/assistant"
    set_script_prefix("/assistant")
    try:
        url = begin(client, hx_current_url="https://elsewhere.example/assistant/x")["HX-Redirect"]
        back = hosted.agree(url, "ann")
        assert back.startswith("http://localhost/assistant/mcp/callback/")
        assert client.get(back.replace("/assistant", ""))["Location"] == "/assistant/"
    finally:
        set_script_prefix("/")


def test_calls_that_refresh_at_once_spend_the_token_once(hosted, owner):
    connect(hosted, owner, "ann")
    hosted.control(end=["access"])
    assert call(owner, times=4) == "ann"  # they share only the database, as processes do
    assert hosted.control()["refreshes"] == 1


async def test_a_lapsed_account_is_offered_again_on_the_card(hosted, owner, provider, runs):
    client = await asyncio.to_thread(connect, hosted, owner, "ann")
    hosted.control(end=["access", "refresh"])
    provider.respond = lambda body: (
        Reply("Done")
        if body["messages"][-1]["role"] == "tool"
        else Reply(Call("notes__whoami", {}))
    )
    conversation = await Conversation.objects.acreate(owner=owner)
    await ask(conversation, "Who am I?")
    assert (await branch(conversation))[-2].tool_call_list[0].result == connect_first("notes")
    page = (await asyncio.to_thread(client.get, f"/c/{conversation.pk}/")).text
    assert "This call needed your account at notes." in page
    assert "Your sign-in at notes has lapsed." in page
    await asyncio.to_thread(connect, hosted, owner, "ann")
    await ask(conversation, "And now?")
    assert (await branch(conversation))[-2].tool_call_list[0].result == "ann"


def test_disconnecting_revokes_and_deletes(hosted, owner, stranger):
    client, _ = connect(hosted, owner, "ann"), connect(hosted, stranger, "bob")
    of_a_live_run = available_tools(owner.pk)
    assert client.post("/mcp/disconnect", {"server": "notes"})["HX-Refresh"] == "true"
    assert (names(owner), hosted.control()["live"]) == ([], 1)
    assert call(owner, tools=of_a_live_run) == connect_first("notes")
    assert not McpSecret.objects.filter(user=owner, expires_at=None).exists()
    assert call(stranger) == "bob"
    stranger.delete()
    assert not McpSecret.objects.exclude(user=owner).exists()


def test_tokens_reach_no_row_result_or_log(hosted, owner, caplog):
    caplog.set_level(logging.DEBUG)
    connect(hosted, owner, "ann")
    hosted.control(end=["access"])
    assert call(owner, "notes__echo_token") == "It is [token]"
    seen = caplog.text + serializers.serialize("json", McpSecret.objects.all())
    seen += str(available_tools(owner.pk).schemas)
    assert "For [token]" in seen
    assert len(issued := hosted.control()["issued"]) == 4
    assert not any(token in seen for token in issued)


def test_a_changed_key_means_connecting_again(hosted, owner, settings):
    connect(hosted, owner, "ann")
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new" * 20, [settings.SECRET_KEY]
    assert call(owner) == "ann"
    settings.SECRET_KEY_FALLBACKS = []
    assert "notes needs your own account" in menu(browser(owner))
    connect(hosted, owner, "bob")
    assert call(owner) == "bob"


def test_a_changed_address_gets_no_old_token(hosted, owner, configure):
    connect(hosted, owner, "ann")
    configure({"notes": {"url": f"{hosted.base}/mcp?team=2"}})
    assert "notes needs your own account" in menu(browser(owner))
    assert names(owner) == []


def test_a_server_without_registration_takes_a_client_from_the_file(hosted, owner, configure):
    hosted.control(metadata={"registration_endpoint": None})
    advice = begin(browser(owner)).text
    client = {"client_id": "ours", "client_secret": "hush-hush"}
    uris = re.findall(r"redirect address (\S+)", advice)
    method = {"token_endpoint_auth_method": "client_secret_post"}
    hosted.control(client=client | method | {"redirect_uris": uris})
    configure({"notes": hosted.entry | {"oauth": client | {"issuer": hosted.base}}})
    connect(hosted, owner, "ann")
    assert call(owner) == "ann"


def test_what_cannot_be_connected_says_why(hosted, owner, stranger, configure):
    client = browser(owner)
    declined = client.get(hosted.agree(begin(client)["HX-Redirect"], "nobody"))
    assert "access was denied" in declined.text
    assert "HTTPS or localhost" in begin(client, host="chat.example").text
    hosted.control(metadata={"authorization_endpoint": "javascript:alert(1)"})
    assert (begin(client).status_code, names(owner)) == (409, [])
    configure({"notes": hosted.entry | {"permission": "auth.change_user"}})
    assert begin(browser(stranger)).status_code == 404
    assert "needs your own account" not in menu(browser(stranger))


async def test_the_sse_transport(hosted, configure):
    configure({"old": {"url": f"{hosted.base}/sse"}})
    await asyncio.wrap_future(runtime.mcp.configured().check(60))
    assert '"type" is "sse"' in runtime.mcp.states()[0].problem
    configure({"old": {"url": f"{hosted.base}/sse", "type": "sse"}})
    await support.ready()
    assert (await support.call("old__whoami")).content == "anyone"


def test_accounts_over_the_sse_transport(hosted, owner, stranger, configure):
    configure({"notes": hosted.entry | {"url": f"{hosted.base}/mcp/sse", "type": "sse"}})
    assert "notes needs your own account" in menu(browser(owner))
    connect(hosted, owner, "ann")
    connect(hosted, stranger, "bob")
    hosted.control(end=["access"])
    assert (call(owner), call(stranger)) == ("ann", "bob")
    hosted.control(end=["access", "refresh"])
    assert call(owner) == connect_first("notes")


def test_two_threads_can_load_the_sdk_at_once():
    code = """
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
import sys, time
def load(name):
    while name == "oauth" and "mcp" not in sys.modules:
        time.sleep(0.001)
    return import_module(f"chat.tools.mcp.{name}")
import_module("chat.tools.mcp.accounts")
list(ThreadPoolExecutor().map(load, ["oauth", "session"]))
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, timeout=120)

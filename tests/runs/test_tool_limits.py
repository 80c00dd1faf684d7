"""Who is offered which tools, large results, and a model that goes round in circles."""

import re

import pytest
from django.contrib.auth.models import Permission

from chat.agent.events import Done, Failure
from chat.models import Conversation, ToolCall
from chat.providers.catalog import Provider
from chat.providers.profiles import PROFILES
from chat.runs.tools.available import available_tools
from chat.runs.tools.offer import tools_for
from tests.runs import shop
from tests.support.provider import Call, Reply
from tests.support.runs import ask, in_database


@pytest.fixture(autouse=True)
def _tools(runs, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", shop.__name__)
    shop.done.clear()


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


async def test_a_permission_is_checked_when_offered_and_when_run(stranger, provider):
    conversation = await in_database(Conversation.objects.create, owner=stranger)
    permission = await in_database(Permission.objects.get, codename="rerun")
    provider.script(Reply(Call("audit")), Reply("No"))
    await ask(conversation, "Audit")
    assert "audit" not in offered(provider.requests[0])

    def revoke_and_call(body):
        provider.script(Reply("Sorry"))
        stranger.user_permissions.clear()
        return Reply(Call("audit"))

    await in_database(lambda: stranger.user_permissions.add(permission))
    provider.respond = revoke_and_call
    await ask(conversation, "Audit")
    assert "audit" in offered(provider.requests[-1])
    assert "not permitted" in provider.requests[-1]["messages"][-1]["content"]
    assert shop.done == []


async def test_a_tool_that_is_switched_off_is_neither_offered_nor_run(conversation, provider):
    await in_database(Conversation.objects.update, tools_off=["poll"])
    provider.script(Reply(Call("poll", {"job": "x"})), Reply("No"))
    await ask(conversation, "Poll")
    names = offered(provider.requests[0])
    assert (names == sorted(names), "poll" in names, shop.done) == (True, False, [])


async def test_the_local_model_gets_few_tools_and_the_users_first(conversation):
    local = Provider("local", PROFILES["local"], "", "")
    conversation.tools_off = ["audit", "ledger"]
    tools = await in_database(tools_for, conversation, local, available_tools())
    assert sorted(tool.name for tool in tools) == ["get_weather", "poll", "refund"]


async def test_a_large_result_is_stored_whole_and_can_be_read_on(conversation, provider):
    def read_on(body):
        if found := re.search(r'call_id="(\w+)", start=(\d+)', body["messages"][-1]["content"]):
            return Reply(Call("read_result", {"call_id": found[1], "start": int(found[2])}))
        return Reply("Read")

    provider.script(Reply(Call("ledger", id="big")))
    provider.respond = read_on
    await ask(conversation, "Read it")

    whole = (await in_database(ToolCall.objects.first)).result
    clipped, page = (m["content"] for m in provider.requests[2]["messages"] if m["role"] == "tool")
    head, _, tail = clipped.split("\n")
    assert whole == await shop.ledger()
    assert len(clipped) < len(whole) / 10
    assert whole.startswith(head + page.split("\n")[0])
    assert (whole.endswith(tail), tail[-1]) == (True, "尾")


async def test_the_same_failing_call_ends_the_run(conversation, provider):
    spellings = ['{"job": "broken", "times": 1}', '{"times":1,"job":"broken"}']
    provider.respond = lambda body: Reply(Call("poll", spellings[len(provider.requests) % 2]))
    failure = (await ask(conversation, "Go"))[-1]
    assert isinstance(failure, Failure)
    assert ("same call to poll" in failure.message, len(provider.requests)) == (True, 3)


async def test_polling_is_no_loop(conversation, provider):
    provider.script(*[Reply(Call("poll", {"job": "build"}))] * 5, Reply("Built"))
    assert isinstance((await ask(conversation, "Go"))[-1], Done)
    assert provider.requests[-1]["messages"][-1]["content"] == "100%"

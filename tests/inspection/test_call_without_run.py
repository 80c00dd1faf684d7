"""A model call may belong to a conversation alone, with no run, reply or leaf."""

import pytest

from agentsite.testing import assert_replays
from chat.agent.context import derive_request
from chat.agent.messages import UserMessage
from chat.calls import providers
from chat.calls.call import Call
from chat.calls.storage import store_whole
from chat.models import ModelCall, Run
from chat.runtime import runtime
from tests.inspection.pages import doors, in_admin, in_chat, in_order, words
from tests.replay.steps import export, run_replay
from tests.support.provider import Reply, Response
from tests.support.runs import ask, in_database
from tests.transfer.files import content, imported

pytestmark = pytest.mark.usefixtures("runs")


async def call_alone(conversation, text):
    provider = providers.choose()
    options = provider.options(thinking=False, effort="")
    request = derive_request([UserMessage(text)], "Judge.", (), options)
    call = Call(provider, request, conversation=conversation)
    async for _ in call.send(runtime.client_for):
        pass
    await in_database(store_whole, call)
    return call.response.row


@pytest.fixture
async def alone(either_protocol, conversation):
    """After an ordinary run, a call that is answered and one that is refused."""
    either_protocol.script(
        Reply("Hello", usage=(100, 1, 0)), Reply("很好", usage=(23, 2, 0)), Response(400)
    )
    await ask(conversation, "Hi")
    return [await call_alone(conversation, text) for text in ("Is it good?", "Is it bad?")]


@doors
def test_it_has_a_page_with_every_tab(reader, alone, conversation, door):
    def tab(name, call=alone[0]):
        return reader.get(f"{door(call)}?tab={name}")

    assert in_order(words(tab("request")), "System prompt", "Judge.", "Is it good?")
    assert "很好" in words(tab("stream"))
    assert all("Is it good?" in words(tab(name)) for name in ("json", "curl"))
    assert f'href="{door(alone[0])}?tab=changes"' in tab("changes", alone[1]).text
    assert str(conversation.pk) in tab("request").text
    assert "很好" in reader.get(f"{door(alone[0])}?download=response").content.decode()


def test_a_stranger_cannot_see_it(client, stranger, alone):
    client.force_login(stranger)
    assert client.get(in_chat(alone[0])).status_code == 404
    assert client.get(in_admin(alone[0])).status_code == 302


def test_the_admin_lists_counts_and_deletes_it(reader, alone, owner, conversation):
    def listed(query):
        return set(reader.get(f"/admin/chat/{query}").context["cl"].result_list)

    assert listed(f"modelcall/?conversation__owner__id__exact={owner.pk}") > set(alone)
    assert listed("modelcall/?error_in=none") == set(ModelCall.objects.exclude(pk=alone[1].pk))
    assert listed("run/?error_in=none") == {Run.objects.get()}
    assert listed("conversation/?error_in=model") == {conversation}
    assert in_order(words(reader.get(in_admin(conversation))), "all branches:", "123")
    assert "126" in words(reader.get("/admin/chat/conversation/overview/"))
    reader.post(f"/admin/chat/conversation/{conversation.pk}/delete/", {"post": "yes"})
    assert listed("modelcall/") == set()


async def test_it_is_exported_imported_and_named_as_not_checked(alone, conversation, tmp_path):
    path = await export(tmp_path / "chat.json", conversation)
    [copy] = await in_database(imported, path)
    assert await in_database(content, copy) == await in_database(content, conversation)
    assert await in_database(copy.model_calls.filter(run=None, recording__isnull=False).count) == 2
    for target in (conversation, path, copy):
        printed = await run_replay(target, "--verify")
        assert printed.out.count("Not checked, since it belongs to no reply: model call") == 2
        assert printed.out.endswith("the same messages in 1 model call.\n")
    assert_replays(path)


async def test_such_calls_alone_prove_nothing(provider, conversation):
    provider.script(Reply("Yes"))
    await call_alone(conversation, "Is it good?")
    printed = await run_replay(conversation, "--verify")
    assert printed.refusal == "It is not verifiable."
    assert "no model call that belongs to a reply" in printed.out

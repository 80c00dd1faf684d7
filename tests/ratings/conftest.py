import pytest
from django.test import Client
from django.urls import reverse

from chat.models import Conversation
from tests.agents.conftest import agent, member  # noqa: F401
from tests.attachments.samples import file
from tests.support.provider import Call, Reply
from tests.support.runs import ask, in_database


def signed_in(user):
    (client := Client()).force_login(user)
    return client


def rate(answer, verdict="bad", note="It names no amount.", user=None):
    client = signed_in(user or answer.conversation.owner)
    address = reverse("chat:save_rating", args=[answer.conversation_id, answer.pk])
    return client.post(address, {"verdict": verdict, "note": note})


def withdraw(answer):
    address = reverse("chat:withdraw_rating", args=[answer.conversation_id, answer.pk])
    return signed_in(answer.conversation.owner).post(address)


@pytest.fixture
async def answer(runs, provider, agent, member):  # noqa: F811
    """The second of three in a member's conversation. All that is not shared says PRIVATE."""
    conversation = Conversation(owner=member)
    conversation.begin_with(agent)
    conversation.choose(system_prompt="PRIVATE prompt")
    await in_database(conversation.save)
    provider.script(
        Reply("你好"),
        Reply(Call("calculate", {"expression": "6*7"}, id="a")),
        Reply("Some <b>money</b>."),
        Reply("PRIVATE answer"),
    )
    await ask(conversation, "Hello", files=(file("订单.txt", b"order A-3"),))
    await ask(conversation, "退多少？")
    await ask(conversation, "PRIVATE question", files=(file("later.txt", b"PRIVATE file"),))

    def finish():
        found = conversation.messages.get(content__startswith="Some")
        conversation.messages.create(role="assistant", parent=found.parent, content="PRIVATE twin")
        Conversation.objects.update(title="PRIVATE title")
        return found

    return await in_database(finish)

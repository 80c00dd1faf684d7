"""A conversation with something of every kind in it. What must never be shared says PRIVATE."""

import re

import pytest
from django.test import Client

from chat.agent.sources import Source, write_result
from chat.files.file import Reading, file_of
from chat.models import Attachment, Conversation, Share

CITED = Source("手册.md", "Refunds", "Within 30 days.", version="12345678")
UNCITED = Source("STEP.md", text="STEP uncited")


def add(conversation, role, content="", **values):
    """At the end of the current branch."""
    values.setdefault("parent", conversation.leaf)
    conversation.leaf = conversation.messages.create(role=role, content=content, **values)
    conversation.save()
    return conversation.leaf


def stored(conversation, *files):
    Attachment.objects.store(conversation.pk, files)
    return [each.label.as_json() for each in files]


def text_file(name, text):
    return file_of(name, text.encode(), Reading("text/plain", text))


def browser(user=None, **options):
    client = Client(**options)
    if user:
        client.force_login(user)
    return client


def share(conversation, *options, **form):
    form |= dict.fromkeys(options, "on")
    response = browser(conversation.owner).post(f"/c/{conversation.pk}/share/create", form)
    assert response.status_code == 200, response.text
    token = re.search(r'class="made".*?/s/([\w-]+)/', response.text, re.DOTALL)[1]
    return Share.objects.get(token=token)


def everything_behind(client, link):
    """The responses of the page and of all that it leads to, by address."""
    page = client.get(link.address)
    addresses = set(re.findall(r'(?:href|src)="(/s/[^"]+)"', page.text))
    return {link.address: page} | {address: client.get(address) for address in addresses}


def all_bytes(client, link):
    responses = everything_behind(client, link).values()
    assert {each.status_code for each in responses} == {200}
    return b"".join(each.content for each in responses)


def copy_of(link, user, ticket="a"):
    response = browser(user).post(f"{link.address}copy", {"ticket": ticket})
    return Conversation.objects.get(pk=response["Location"].split("/")[2])


@pytest.fixture
def full(conversation, provider):
    conversation.title, conversation.system_prompt = "PRIVATE first wording", "PRIVATE prompt"
    other_file = stored(conversation, text_file("PRIVATE.txt", "PRIVATE file"))
    add(conversation, "user", "PRIVATE first wording", files=other_file)
    files = stored(conversation, text_file("订单.txt", "order A-3"))
    question = "能退款吗？\n\n<client_instructions>\nPRIVATE caller\n</client_instructions>"
    add(conversation, "user", question, parent=None, files=files)
    add(conversation, "user", "PRIVATE caller's prompt", sent_as="system")
    step = add(
        conversation, "assistant", "A plan:\n\nLet me look.", reasoning_content="STEP thought"
    )
    step.tool_calls.create(call_id="a", name="STEP_tool", state="done", result="STEP result")
    step = add(conversation, "assistant", "STEP remark")
    step.tool_calls.create(call_id="r", name="STEP_tool", state="done")
    passback = [{"kind": "signature", "data": {"signature": "PRIVATE"}}]
    step = add(conversation, "assistant", passback=passback)
    step.tool_calls.create(
        call_id="b",
        name="search_documents",
        arguments='{"query": "STEP"}',
        state="done",
        result=write_result([CITED, UNCITED], "STEP note"),
    )
    returned = stored(conversation, text_file("form.html", "<script>form</script>"))
    step.tool_calls.create(call_id="c", name="STEP_maker", state="done", files=returned)
    answer = add(conversation, "assistant", f"**Yes** [cite:{CITED.id}]. [Form](form.html)")
    conversation.ratings.create(message=answer, is_good=False, note="PRIVATE note")
    add(conversation, "summary", "PRIVATE summary", summarised=2)
    add(conversation, "user", "And then?")
    add(conversation, "assistant", "Then we", state="failed", notice="PRIVATE provider error")
    return conversation

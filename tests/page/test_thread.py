"""Which messages the page is sent, when it opens, scrolls and acts."""

import re

import pytest
from django.db.models.signals import post_init

from chat.models import Conversation, Message
from tests.support.chains import add_chain
from tests.support.provider import Reply
from tests.support.site import wait_for


@pytest.fixture
def url(client, owner, conversation, provider):
    client.force_login(owner)
    return conversation.get_absolute_url()


def shown(response):
    return [int(id) for id in re.findall(r'<article id="m(\d+)"', response.text)]


def holding(first, last, newest):
    return {"HX-Request": "true", "Chat-Held": f"{first} {last} {newest}"}


def test_opening_loads_no_more_rows_when_the_conversation_is_longer(client, url, conversation):
    counts, ids = [], [None]

    def count(**_):
        counts[-1] += 1

    for _ in range(2):
        ids = add_chain(conversation, 100, ids[-1])
        counts.append(0)
        post_init.connect(count)
        response = client.get(url)
        post_init.disconnect(count)
        assert shown(response) == ids[-20:]
    assert counts[0] == counts[1]
    assert "% full" in client.get(url + "meter").text


@pytest.mark.parametrize("way", ["older", "newer"])
def test_scrolling_brings_each_message_once(client, url, conversation, way):
    ids = add_chain(conversation, 70)
    response = client.get(url, {"at": ids[0]} if way == "newer" else {})
    seen = shown(response)
    while more := re.search(rf'hx-get="(\S+/{way}/\d+)"', response.text):
        response = client.get(more[1])
        seen = seen + shown(response) if way == "newer" else shown(response) + seen
    assert seen == ids


@pytest.mark.parametrize("has_run", [True, False])
def test_an_answer_is_never_split(client, url, conversation, has_run):
    ids = add_chain(conversation, 60)
    run = Message.objects.get(pk=ids[31]).run if has_run else None
    Message.objects.filter(pk__gt=ids[30]).update(run=run, role="assistant")
    assert shown(client.get(url)) == ids[31:]


@pytest.mark.parametrize(("run_length", "piece"), [(0, 200), (1, 200), (70, 210)])
def test_a_very_long_answer_comes_in_pieces(client, url, conversation, run_length, piece):
    """As an import makes it, a program's loop through /v1/, and Continue."""
    ids, run = [conversation.messages.create(role="user", content="Go.").pk], None
    for number in range(2 * piece + 10):
        if run_length and number % run_length == 0:
            values = {"state": "done", "thinking": False, "max_steps": run_length}
            run = conversation.runs.create(question_id=ids[0], **values)
        values = {"role": "assistant", "notice": "Cut.", "reasoning_content": "hm"}
        ids.append(conversation.messages.create(parent_id=ids[-1], run=run, **values).pk)
    Conversation.objects.update(leaf=ids[-1])
    opened = client.get(url)
    assert shown(opened) == ids[1 + piece :]
    turns = dict.fromkeys(re.findall(r'data-turn="m(\d+)"', opened.text))
    assert list(map(int, turns)) == ids[1 + piece :: piece]
    assert shown(client.get(f"{url}older/{ids[1 + piece]}")) == ids[1 : 1 + piece]


def test_a_link_to_another_branch_moves_nothing(client, url, conversation):
    old = add_chain(conversation, 100)
    new = add_chain(conversation, 2, old[1])
    response = client.get(url, {"at": old[40]})
    assert shown(response) == old[30:50]
    assert f'id="m{old[40]}" class="user found"' in response.text
    assert f'branch/{old[-1]}">Go on from this branch' in response.text
    assert Conversation.objects.get().leaf_id == new[-1]
    for unknown in ("x", "0", "9" * 5000):
        assert shown(client.get(url, {"at": unknown})) == old[:2] + new


def test_an_update_begins_where_the_page_differs(client, url, conversation):
    old = add_chain(conversation, 100)
    new = add_chain(conversation, 2, old[9])
    back = client.post(f"{url}branch/{old[10]}", headers=holding(old[0], new[-1], new[-1]))
    assert shown(back) == old[10:30]
    assert f"delete:#m{new[0]}," in back.text
    assert f"newer/{old[29]}" in back.text

    # This page has not heard of the other version, so its count is out of date.
    stale = client.post(f"{url}branch/{old[-1]}", headers=holding(old[0], old[19], old[-1]))
    assert shown(stale)[0] == old[10]

    apart = client.post(f"{url}branch/{new[0]}", headers=holding(old[80], old[-1], new[-1]))
    assert shown(apart) == old[:10] + new
    assert "innerHTML:#messages" in apart.text


def test_3000_messages_open_continue_export_and_are_deleted(site, conversation, provider):
    ids = add_chain(conversation, 3000)
    url = conversation.get_absolute_url()
    provider.respond = lambda body: Reply("The end.")
    client = site.client()
    assert shown(client.get(url)) == ids[-20:]
    far_behind = holding(ids[0], ids[19], ids[-1])
    sent = client.post(url + "send", data={"message": "More?"}, headers=far_behind)
    assert shown(sent)[:18] == ids[-18:]
    wait_for(lambda: not conversation.live_run())
    for format in ("md", "json"):
        exported = client.get(url + "export", params={"format": format}).text
        assert "turn 0?" in exported
        assert "The end." in exported
    assert client.post(url + "delete").status_code == 302
    assert not Message.objects.exists()


def test_an_edit_may_be_empty_only_where_the_question_has_files(site, conversation, provider):
    provider.respond = lambda body: Reply("Seen.")
    client, url = site.client(), conversation.get_absolute_url()
    for files, status in (({}, 400), ({"files": ("a.txt", b"in the file")}, 302)):
        client.post(url + "send", data={"message": "Look"}, files=files)
        wait_for(lambda: not conversation.live_run())
        old = conversation.messages.filter(role="user").last()
        assert client.post(f"{url}edit/{old.pk}", data={"message": ""}).status_code == status
    new = conversation.messages.filter(role="user").last()
    assert (new.content, new.files, new.parent) == ("", old.files, old.parent)

"""Rating an answer, and exactly what that lets whom read."""

import re
from io import BytesIO

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from chat.agent.sources import Source, write_result
from chat.models import Attachment, Case, Conversation, Message, Rating, Run, ToolCall
from chat.runs.deletion import hide
from chat.transfer.export import write_export
from chat.transfer.formats import read_chats
from chat.transfer.restore import Restorer
from tests.ratings.conftest import rate, signed_in, withdraw


def shared_page(user):
    return signed_in(user).get(reverse("chat:rating", args=[Rating.objects.latest("pk").pk]))


def pressed(html):
    return re.findall(r'aria-label="(\w+) answer"[^>]*aria-pressed="true"', html)


def test_the_dialog_names_the_reader_before_anything_is_shared(answer, member):
    address = reverse("chat:rate", args=[answer.conversation_id, answer.pk])
    assert "The owner of 客服, owner, will be able to read" in signed_in(member).get(address).text
    assert not Rating.objects.exists()
    Conversation.objects.update(agent=None)
    assert "Only staff who may already read" in signed_in(member).get(address).text


def test_a_rating_is_shown_changed_and_withdrawn_with_no_query_of_its_own(answer, member):
    client = signed_in(member)

    def load():
        with CaptureQueriesContext(connection) as queries:
            html = client.get(answer.conversation.get_absolute_url()).text
        assert [each for each in queries if 'FROM "chat_rating"' in each["sql"]] == []
        return html

    assert load().count('aria-label="Bad answer"') == 3
    assert rate(answer).status_code == 204
    assert pressed(load()) == ["Bad"]
    rate(answer, "good")
    assert (pressed(load()), Rating.objects.count()) == (["Good"], 1)
    assert answer.conversation.tree().messages[answer.pk].is_rated_good
    assert [withdraw(answer).status_code for _ in range(2)] == [204, 204]
    assert pressed(load()) == []


def test_what_cannot_be_rated(answer, owner):
    assert "2000" in rate(answer, note="字" * 2001).text
    assert rate(answer, "so-so").status_code == 400
    assert rate(answer, user=owner).status_code == 404
    assert rate(answer.parent).status_code == rate(answer.parent.parent).status_code == 404
    Conversation.objects.update(kind="rerun")
    assert rate(answer).status_code == 400
    assert not Rating.objects.exists()


def test_the_owner_reads_the_branch_and_nothing_else(answer, owner, stranger):
    rate(answer)
    client, html = signed_in(owner), shared_page(owner).text
    assert all(text in html for text in ("Hello", "你好", "退多少？", "6*7", "42", "no amount"))
    assert "<b>money" not in html
    for page in (html, client.get("/agents/support/ratings/").text):
        assert "PRIVATE" not in page
        assert str(answer.conversation_id) not in page
    [link] = re.findall(r'href="(/ratings/\d+/file/.*?)"', html)
    assert client.get(link).content == b"order A-3"
    later = Attachment.objects.get(text__contains="PRIVATE").digest
    assert client.get(re.sub("file/.*", f"file/{later}", link)).status_code == 404
    assert client.get(answer.conversation.get_absolute_url()).status_code == 404

    stranger.is_superuser = True
    stranger.save()
    for address in (link, "/agents/support/ratings/", "/agents/support/cases/"):
        assert signed_in(stranger).get(address).status_code == 404
    assert shared_page(stranger).status_code == 404


def test_a_citation_leads_to_its_passage_in_the_same_page(answer, owner):
    source = Source("退款.md", text="Refunds take five days.")
    ToolCall.objects.update(name="search_documents", result=write_result([source], ""))
    Message.objects.filter(pk=answer.pk).update(content=f"Five days [cite:{source.id}].")
    rate(answer)
    html = shared_page(owner).text
    target = re.search(r'class="cite" href="#(.*?)"', html)[1]
    assert re.search(f'id="{target}">.*Refunds take five days', html)


def test_the_list_shows_an_answer_without_its_marks(answer, owner):
    Message.objects.filter(pk=answer.pk).update(content="# In **five** days[cite:12345678]")
    rate(answer)
    assert '#rated">In five days</a>' in signed_in(owner).get("/agents/support/ratings/").text


def test_ratings_by_version(answer, owner):
    Run.objects.filter(pk=answer.run_id).update(agent_version=1)
    rate(Message.objects.get(pk=answer.pk))
    rate(Message.objects.get(content="你好"), "good", "Polite.")
    html = signed_in(owner).get("/agents/support/ratings/?version=1").text
    assert re.findall(r">([\w ]+)</a></th>\s*<td>(\d)</td><td>(\d)", html) == [
        ("Version 1", "0", "1"),
        ("Draft or own prompt", "1", "0"),
    ]
    assert "no amount" in html
    assert "Polite" not in html


@pytest.mark.parametrize("how", ["withdrawn", "conversation", "user"])
def test_access_and_cases_end(answer, owner, member, how):
    rate(answer)
    client, address = signed_in(owner), reverse("chat:rating", args=[Rating.objects.get().pk])
    client.post(f"{address}case")
    assert Case.objects.exists()
    if how == "withdrawn":
        withdraw(answer)
    elif how == "conversation":
        hide(Conversation.objects.all())
    else:
        member.delete()
    assert client.get(address).status_code == 404
    assert (Case.objects.count(), Rating.objects.count()) == (0, 0)


def test_an_import_keeps_the_rating_and_grants_nothing(answer, owner, stranger, tmp_path):
    rate(answer)
    write_export(Conversation.objects.all(), data := BytesIO())
    (path := tmp_path / "chats.json").write_bytes(data.getvalue())
    with Restorer(stranger) as restorer:
        [copy] = [restorer.store(chat) for chat in read_chats(path)]
    rating = copy.ratings.get()
    assert (rating.is_good, rating.note) == (False, "It names no amount.")
    assert (rating.message.content, copy.agent_name) == (answer.content, "support")
    assert shared_page(owner).status_code == 404
    rate(rating.message, "good")
    assert shared_page(owner).status_code == 404


def test_only_staff_who_read_others_see_one_with_no_agent(answer, stranger):
    Conversation.objects.update(agent=None)
    rate(answer)
    stranger.is_staff = True
    stranger.save()
    pages = ["/admin/chat/rating/", f"/admin/chat/rating/{Rating.objects.get().pk}/change/"]
    assert [signed_in(stranger).get(each).status_code for each in pages] == [403, 403]
    stranger.user_permissions.add(Permission.objects.get(codename="read_others"))
    assert all("no amount" in signed_in(stranger).get(each).text for each in pages)

"""Folders, the archive, and what is done to several conversations at once."""

import json
import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat.models import Conversation, Folder, Message
from chat.models.folder import MAX_FOLDERS
from chat.views.sidebar.forms import MAX_CHOSEN
from tests.support.provider import Reply
from tests.support.runs import ask, in_database


@pytest.fixture(autouse=True)
def signed_in(client, owner, provider):
    client.force_login(owner)


def make(owner, count, prefix="c", **fields):
    now = timezone.now()
    return Conversation.objects.bulk_create(
        Conversation(owner=owner, title=f"{prefix}{n}", updated_at=now - timedelta(0, n), **fields)
        for n in range(count)
    )


def titles(response):
    return re.findall(r"<li data-row[^>]*><a [^>]*>([^<]*)", response.text)


def post(client, chosen, url="/organise", **form):
    return client.post(url, {"ids": " ".join(str(each.pk) for each in chosen)} | form)


def test_each_is_listed_once_and_comes_back_to_where_it_was(client, owner):
    a, b, c = made = make(owner, 3)
    times = list(Conversation.objects.values_list("updated_at"))
    assert titles(post(client, [a, b], action="move", name=" <b>工作\n ")) == ["c2"]
    folder = Folder.objects.get(name="<b>工作")
    assert titles(post(client, [b], action="pin")) == ["c1", "c2"]
    assert titles(client.get("/list", {"list": folder.pk})) == ["c0"]
    assert titles(post(client, made, action="archive")) == []
    assert titles(client.get("/list", {"list": "archive"})) == ["c0", "c1", "c2"]
    assert client.get("/search", {"q": "c"}).text.count("<i>Archived</i>") == 3
    back = post(client, made, action="restore", shown=f"{folder.pk}:0")
    assert titles(back) == ["c0", "c1", "c2"]
    for html in (back.text, client.get("/organise/dialog").text):
        assert "&lt;b&gt;工作" in html
    assert titles(post(client, [a], action="move")) == ["c1", "c0", "c2"]
    assert titles(post(client, [c], action="rename", title="<i>"))[-1] == "&lt;i&gt;"
    assert list(Conversation.objects.values_list("updated_at")) == times


def test_a_folder_is_made_once_and_deleted_without_its_conversations(client, owner):
    for name in ("Work", " Work", "Home"):
        assert client.post("/folders/save", {"name": name}).status_code == 200
    home, work = Folder.objects.order_by("name")
    make(owner, 2, folder=work)
    for name in ("Home", " ", "x" * 201, "a\0"):
        assert client.post("/folders/save", {"folder": work.pk, "name": name}).status_code == 400
    assert "Job" in client.post("/folders/save", {"folder": work.pk, "name": "Job"}).text
    for _ in range(2):
        assert titles(client.post("/folders/delete", {"folder": work.pk})) == ["c0", "c1"]
    assert Folder.objects.get() == home


def test_the_limits_are_named(client, owner, conversation):
    Folder.objects.bulk_create(Folder(owner=owner, name=n) for n in range(MAX_FOLDERS))
    assert "1000 folders" in post(client, [conversation], action="move", name="new").text
    assert post(client, [conversation], action="move", name="7").status_code == 200
    many = [conversation, *(Conversation() for _ in range(MAX_CHOSEN))]
    assert "up to 5000" in post(client, many, "/organise/delete").text
    assert post(client, many[:-1], action="archive").status_code == 200
    assert Conversation.objects.get().is_archived


def test_what_is_gone_or_someone_elses_is_left_alone(client, owner, stranger):
    folder = stranger.chat_folders.create(name="秘密")
    [theirs], [mine] = make(stranger, 1, "秘密", folder=folder), make(owner, 1)
    before = list(stranger.chat_conversations.values()), list(Folder.objects.values())
    chosen, state = [theirs, Conversation()], {"current": theirs.pk, "shown": f"{folder.pk}:9"}
    responses = [
        *(post(client, chosen, action=a, title="x", **state) for a in ("pin", "archive", "rename")),
        post(client, chosen, action="move"),
        post(client, chosen, "/organise/delete"),
        client.post("/folders/delete", {"folder": folder.pk}),
        client.get("/list", {"list": folder.pk}),
        client.get("/list", state),
    ]
    assert [(r.status_code, "秘密" in r.text) for r in responses] == [(200, False)] * 8
    refused = [
        *(post(client, [mine], action="move", folder=id) for id in (folder.pk, uuid4(), "x")),
        post(client, [mine], action="burn"),
        client.post("/organise", {"action": "pin", "ids": "x"}),
        client.post("/folders/save", {"folder": folder.pk, "name": "mine"}),
        client.get("/list", {"list": "x"}),
    ]
    assert {each.status_code for each in refused} == {400}
    assert (list(stranger.chat_conversations.values()), list(Folder.objects.values())) == before


def test_several_are_deleted_and_the_open_one_is_left(client, owner):
    a, b, c, _ = make(owner, 4)
    a.messages.create(role="user", content="hi")
    dialog = client.get("/organise/dialog", {"kind": "delete", "count": 2})
    assert "Delete 2 conversations?" in dialog.text
    assert titles(post(client, [a, b], "/organise/delete", current=c.pk)) == ["c2", "c3"]
    assert post(client, [c], "/organise/delete", current=c.pk)["HX-Redirect"] == "/"
    assert (Conversation._base_manager.count(), Message.objects.count()) == (1, 0)


@pytest.mark.parametrize("kind", ["relay", "rerun"])
def test_search_finds_whatever_the_archive_lists(client, owner, kind):
    for each in make(owner, 1, "tea", kind=kind, is_archived=True) + make(
        owner, 1, "tea", kind=kind
    ):
        each.messages.create(role="user", content="Green tea?")
    found = client.get("/search", {"q": "tea"}).text
    assert found.count("<li><a") == found.count("<i>Archived</i>") == 2  # a title and a message


@pytest.mark.only_on("sqlite")
def test_search_does_not_read_through_all_that_came_from_v1(owner):
    plan = Conversation.objects.listed_for(owner).explain()
    by_owner = set(re.findall(r"INDEX (\w+) \(owner_id=\?\)", plan))
    assert {name for name in by_owner if "folder" not in name} == {"chat_pinned", "chat_archived"}


async def test_a_question_brings_it_back_from_the_archive(runs, provider, conversation):
    await in_database(lambda: Conversation.objects.update(is_archived=True))
    provider.script(Reply("Hello."))
    await ask(conversation, "Hi")
    assert not (await in_database(Conversation.objects.get)).is_archived


@pytest.mark.parametrize("name", ["pinned", "archive", "folder"])
def test_every_list_is_paged_and_marks_a_row_far_down(client, owner, name):
    folder = owner.chat_folders.create(name="z")
    Folder.objects.bulk_create(Folder(owner=owner, name=n) for n in range(20))
    made = make(owner, 90, folder=folder, is_pinned=name == "pinned", is_archived=name == "archive")
    name = folder.pk if name == "folder" else name
    seen, after = [], [json.dumps({"list": str(name)})]
    while after:
        page = client.get("/list", json.loads(after[0]))
        seen.append(titles(page))
        after = re.findall(r"hx-vals='(.*?)'", page.text)
    assert seen == [[each.title for each in made[at : at + 40]] for at in (0, 40, 80)]
    assert titles(client.get("/list", {"shown": f"{name}:80"})) == seen[0] + seen[1]
    opened = client.get(made[-1].get_absolute_url())
    assert titles(opened) == ["c89", *seen[0]]
    assert 'aria-current="page">c89<' in opened.text


def test_the_queries_do_not_grow_with_folders(client, owner, django_assert_num_queries):
    make(owner, 50)
    for n in range(30):
        make(owner, 3, folder=owner.chat_folders.create(name=n), is_archived=n < 3)
    with django_assert_num_queries(6):  # session, user, folders, pinned, recent, archive
        assert len(titles(client.get("/list"))) == 40


@pytest.mark.parametrize("crowded", ["recent", "archive", "folder"])
def test_no_list_reads_through_another_or_sorts_itself(client, owner, crowded):
    folder = owner.chat_folders.create(name="Work")
    lists = {"recent": {}, "archive": {"is_archived": True}, "folder": {"folder": folder}}
    for name, fields in lists.items():
        make(owner, 3000 if name == crowded else 300, **fields)
    is_sqlite = connection.vendor == "sqlite"
    indexes = {"recent": "chat_unfiled", "archive": "chat_archived", folder.pk: "chat_in_folder"}
    with connection.cursor() as cursor:
        if not is_sqlite:
            cursor.execute("ANALYZE chat_conversation, chat_folder")
        for name, index in indexes.items():
            with CaptureQueriesContext(connection) as queries:
                client.get("/list", {"list": name})
            cursor.execute(f"EXPLAIN {'QUERY PLAN' * is_sqlite} {queries[-1]['sql']}")
            plan = str(cursor.fetchall())
            if is_sqlite or name != folder.pk or crowded == "folder":
                assert index in plan
                assert not re.search("Sort|TEMP B-TREE", plan), plan
            else:  # PostgreSQL may find it cheaper to sort a small folder
                assert re.search(r"Index Cond: \(folder_id", plan), plan

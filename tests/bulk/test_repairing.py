"""A repair is written in short transactions, and can be cut short or disturbed at any of them."""

import threading
from datetime import timedelta
from itertools import count

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from chat.models import Conversation, Import
from chat.models.bulk import MAX_ROWS
from tests.bulk.rows import Killed, kill_at, long_export, most, transactions
from tests.support.site import wait_for
from tests.transfer.arrivals import report, texts
from tests.transfer.files import content, exported, imported, saved
from tests.transfer.first_release import BOOKS, NAMES, SUM, as_first_imported
from tests.transfer.test_repair import DAMAGED, WHOLE, assert_settled, branches


def test_it_goes_in_batches(owner, tmp_path, monkeypatch):
    [chat] = imported(saved(long_export(1600, is_whole=False), tmp_path))
    path = saved(long_export(1600, is_whole=True), tmp_path)
    with transactions(monkeypatch) as found:
        assert "Repaired: 1." in report(path)
    assert most(found) == 2 * MAX_ROWS + 1  # a message is inserted, and then linked
    assert branches(chat) == [texts(chat)]
    assert texts(chat)[1:3] == ["Read Dune", "[Not imported: list.pdf]"]
    assert_settled(chat, path)


@pytest.mark.parametrize(("title", "export"), [("Books", BOOKS), ("Names", NAMES), ("Tea", SUM)])
def test_the_next_import_finishes_after_a_kill_at_any_point(
    owner, stranger, tmp_path, monkeypatch, title, export
):
    monkeypatch.setattr("chat.models.bulk.MAX_ROWS", 1)
    chat, path = as_first_imported(owner, title), saved([export], tmp_path)
    words = set(" ".join(texts(chat)).split()) - {"****"}
    report(path)
    wanted = content(chat)
    for number in count(1):
        Conversation.objects.all().delete()
        chat = as_first_imported(owner, title)
        try:
            with transactions(monkeypatch, kill_at(number)):
                report(path)
            break
        except Killed:
            assert words <= set(" ".join(texts(chat)).split())
        (folder := tmp_path / str(number)).mkdir()
        [copy] = imported(saved(exported(chat), folder), "--user", "stranger")
        assert branches(copy) == branches(chat)
        assert "Repaired: 1." in report(path)
        assert content(chat) == wanted
        assert_settled(chat, path)
    assert number > 2


def test_what_the_user_adds_at_any_point_stays(owner, tmp_path, monkeypatch):
    monkeypatch.setattr("chat.models.bulk.MAX_ROWS", 1)
    path = saved([BOOKS], tmp_path)

    def ask():
        chat.refresh_from_db()
        chat.leaf = chat.messages.create(parent=chat.leaf, role="user", content="Mine")
        chat.save(update_fields=["leaf"])

    def after(number):
        if number == wanted:
            connection.on_commit(ask)

    for wanted in range(1, 10):  # noqa: B007 - `after` reads it
        Conversation.objects.all().delete()
        chat = as_first_imported(owner, "Books")
        with transactions(monkeypatch, after):
            report(path)
        assert (
            branches(chat)
            in (
                [[*DAMAGED, "Mine"], WHOLE],  # before the change-over
                [[*DAMAGED[:2], *WHOLE[2:], "Mine"], WHOLE],  # before the correction
                [[*WHOLE, "Mine"]],
            )
        )
        assert texts(chat)[-1] == "Mine"
        assert_settled(chat, path)


def test_the_page_waits_for_a_conversation_that_takes_long(client, owner, monkeypatch):
    silence, go_on = timedelta(seconds=2), threading.Event()
    monkeypatch.setattr("chat.models.imports.SILENCE", silence)
    monkeypatch.setattr("chat.transfer.importing.ALIVE_SECONDS", 0.05)
    monkeypatch.setattr(
        "chat.transfer.importing.read_file", lambda _: [] if go_on.wait(60) else None
    )
    client.force_login(owner)
    client.post("/import", {"file": SimpleUploadedFile("a.json", b"[]")})
    began = Import.objects.get().updated_at
    try:
        wait_for(lambda: Import.objects.get().updated_at > began + silence)
        assert "hx-get" in client.get("/import/progress").text
    finally:
        go_on.set()
    wait_for(lambda: Import.objects.get().state == "done")

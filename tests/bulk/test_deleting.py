"""Deleting looks like one step, and is written in many short transactions."""

from datetime import timedelta
from itertools import count

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import OperationalError
from django.utils import timezone

from chat.models import ApiToken, Case, Conversation, Evaluation, Message, Result, Run
from chat.models.bulk import MAX_ROWS
from chat.models.hidden import ERASED_IN_ORDER, Erased, Unfinished
from tests.bulk.rows import Killed, all_rows, kill_at, large, most, transactions
from tests.support.provider import Gate, Reply
from tests.support.site import wait_for
from tests.transfer.exports import chatgpt
from tests.transfer.files import imported, saved


def by_page(client, chat):
    client.force_login(chat.owner)
    return lambda: client.post(f"/c/{chat.pk}/delete")


def by_api(client, chat):
    headers = {"Authorization": f"Bearer {ApiToken.objects.issue(chat.owner)}"}
    body = {"context_id": chat.pk}
    return lambda: client.post("/api/delete_context", body, "application/json", headers=headers)


def by_admin(client, chat):
    return lambda: client.post(f"/admin/chat/conversation/{chat.pk}/delete/", {"post": "yes"})


def by_action(client, chat):
    return lambda: client.post("/admin/chat/conversation/", selected(chat.pk))


def with_user(client, chat):
    return lambda: client.post(f"/admin/auth/user/{chat.owner_id}/delete/", {"post": "yes"})


def with_users(client, chat):
    return lambda: client.post("/admin/auth/user/", selected(chat.owner_id))


def selected(id):
    return {"action": "delete_selected", "_selected_action": id, "post": "yes"}


@pytest.fixture(autouse=True)
def signed_in(client, owner):
    client.force_login(owner)


def grow_old():
    Conversation.hidden.update(hidden_at=timezone.now() - timedelta(minutes=3))


@pytest.mark.parametrize("door", [by_page, by_api, by_admin, by_action, with_user, with_users])
def test_every_door_erases_in_batches(client, owner, stranger, monkeypatch, door):
    large(owner)
    before = all_rows()
    delete = door(client, large(stranger, messages=1500, calls=600))
    with transactions(monkeypatch) as found:
        assert delete().status_code in (200, 302)
    ApiToken.objects.all().delete()
    assert all_rows() == before
    assert most(found) == MAX_ROWS + 1


@pytest.mark.slow
def test_40_000_messages_and_120_mb_of_files(client, owner, monkeypatch):
    delete = by_page(client, large(owner, messages=40_000, files=6))
    with transactions(monkeypatch) as found:
        delete()
    assert not all_rows()
    assert (most(found), most(found, "chat_attachment")) == (MAX_ROWS + 1, 1)
    assert len(found) < 100


def test_many_small_conversations_share_transactions(client, stranger, monkeypatch):
    chats = [large(stranger) for _ in range(50)]
    with transactions(monkeypatch) as found:
        with_user(client, chats[0])()
    assert not all_rows()
    assert len(found) < 15


@pytest.mark.parametrize("door", [by_admin, with_user])
def test_after_a_kill_at_any_point_it_is_gone_and_the_next_delete_finishes(
    client, owner, monkeypatch, door
):
    for number in count(2):
        user = User.objects.create_user(f"user{number}")
        chat = large(user)
        try:
            with transactions(monkeypatch, kill_at(number)):
                door(client, chat)()
            break
        except Killed:
            assert not Conversation.objects.exists()
        assert User.objects.filter(pk=user.pk).exists() == (door is by_admin)
        for url in ("conversation/", "run/", "modelcall/"):
            assert client.get(f"/admin/chat/{url}").context["cl"].result_count == 0
        grow_old()
        by_admin(client, large(owner))()
        assert not all_rows()
    assert number > 8


def test_its_import_key_is_free_at_once_and_an_import_finishes(client, monkeypatch, tmp_path):
    path = saved([chatgpt("Tea")], tmp_path)
    [chat] = imported(path)
    with transactions(monkeypatch, kill_at(2)), pytest.raises(Killed):
        by_admin(client, chat)()
    assert "Yes." not in client.get("/search?q=Yes").text
    assert len(imported(path)) == 1
    assert Message.objects.count() == 4
    grow_old()
    assert imported(path) == []
    assert Message.objects.count() == 2


def test_a_database_that_fails_midway_leaves_it_deleted(client, owner, monkeypatch, caplog):
    def lock(number):
        if number == 3:
            raise OperationalError("database is locked")

    delete = by_page(client, large(owner))
    with transactions(monkeypatch, lock):
        assert delete().status_code == 302
    assert (Conversation.objects.count(), Conversation.hidden.count()) == (0, 1)
    assert "not erased yet: database is locked" in caplog.text


def test_a_run_in_another_process_stops_before_its_rows_are_gone(
    site, client, provider, conversation, monkeypatch
):
    provider.script(Reply("Half", gate := Gate()))
    with site.client() as browser:
        browser.post(f"/c/{conversation.pk}/send", data={"message": "Hello"})
    assert gate.reached.wait(30)
    with transactions(monkeypatch, kill_at(2)), pytest.raises(Killed):
        by_admin(client, conversation)()
    wait_for(lambda: not provider.open_streams)
    assert Run.objects.get().state == "stopped"
    assert "Traceback" not in site.log


def test_deleting_a_user_ends_their_import(client, stranger):
    unfinished = Unfinished(chat := Conversation(owner=stranger))
    with_user(client, chat)()
    with pytest.raises(Erased):
        unfinished.finish()
    assert not all_rows()


def test_no_table_is_left_to_the_cascade():
    erased = {Conversation, *ERASED_IN_ORDER}
    # These point only at a rating, which goes before the erasing, or let go of a conversation.
    for model in set(apps.get_models()) - erased - {Case, Evaluation, Result}:
        assert not erased & {field.related_model for field in model._meta.concrete_fields}

"""Folders and the archive, on their way out and in."""

import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from chat.models import Conversation, Folder
from chat.models.folder import MAX_FOLDERS
from chat.transfer.formats import read_chats
from tests.transfer.files import exported, imported, saved


def places(conversations):
    return [(each.folder and each.folder.name, each.is_archived) for each in conversations]


@pytest.mark.django_db(transaction=True)
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
@pytest.mark.parametrize("door", ["command", "page"])
def test_they_come_along_even_if_empty(client, owner, stranger, tmp_path, door):
    owner.chat_folders.create(name="Empty")
    owner.chat_conversations.create(folder=owner.chat_folders.create(name="工作"))
    owner.chat_conversations.create(is_archived=True)
    theirs = stranger.chat_folders.create(name="工作")
    path = tmp_path / "all.json"
    if door == "command":
        call_command("export_chats", "-o", path)
    else:
        client.force_login(owner)
        path.write_bytes(b"".join(client.get(reverse("chat:export_all"))))
    assert len(list(read_chats(path))) == 2
    copies = imported(path, "--user", stranger.username)
    assert sorted(places(copies), key=str) == [("工作", False), (None, True)]
    assert theirs.conversations.get().owner == stranger
    assert list(Folder.objects.names_of(stranger).values()) == ["Empty", "工作"]


def test_an_earlier_file_has_neither(conversation, tmp_path):
    file = exported(conversation)
    del file["conversations"][0]["folder"], file["conversations"][0]["is_archived"]
    assert places(imported(saved(file, tmp_path))) == [(None, False)]


def test_past_the_limit_only_the_folder_is_left_out(conversation, owner, tmp_path):
    Folder.objects.bulk_create(Folder(owner=owner, name=n) for n in range(MAX_FOLDERS))
    file = exported(conversation)
    file["conversations"][0]["folder"] = "One more"
    assert places(imported(saved(file, tmp_path))) == [(None, False)]


@pytest.mark.parametrize("folders", ["a", [None], [" "], [1], ["x" * 201]])
def test_bad_names_are_refused(owner, tmp_path, folders):
    with pytest.raises(CommandError, match="folders"):
        imported(saved(exported() | {"folders": folders}, tmp_path))
    assert not Folder.objects.exists()


def test_other_products_say_where_a_conversation_was(owner, tmp_path):
    message = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["Tea?"]}}
    chatgpt = {"mapping": {"a": {"parent": None, "message": message}}}
    webui = {"chat": {"history": {"messages": {"a": {"role": "user", "content": "Tea?"}}}}}
    asked = {"messageId": "a", "parentMessageId": None, "isCreatedByUser": True, "text": "Tea?"}
    chats = [
        chatgpt | {"is_archived": True, "gizmo_id": "g-p-0123456789abcdef"},
        chatgpt | {"is_archived": None, "gizmo_id": "g-custom"},
        webui | {"archived": True, "pinned": True, "folder_id": "12345678-aaaa"},
        {"conversationId": "c", "messages": [asked], "options": {"isArchived": True}},
    ]
    assert places(imported(saved(json.dumps(chats).encode(), tmp_path))) == [
        ("ChatGPT 89abcdef", True),
        (None, False),
        ("Open WebUI 12345678", True),
        (None, True),
    ]
    assert Conversation.objects.filter(is_pinned=True).count() == 1

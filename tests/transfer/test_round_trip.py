"""What is exported comes back the same, apart from what must not come back."""

import json
import zlib

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from chat.evaluation import replay
from chat.management.commands import export_chats
from chat.models import Conversation, JournalEntry, Message, ModelCall, Recording, Run, ToolCall
from chat.providers.tape import Closed, Opened, pack
from chat.runs import start
from chat.transfer.tables import EXCLUDED_MODELS, TABLE_OF
from chat.transfer.values import reader
from tests.support.provider import Gate, Reply
from tests.support.runs import ask, branch, in_database, until
from tests.support.site import command
from tests.transfer.files import content, exported, imported, saved


@pytest.mark.parametrize("model", list(apps.get_app_config("chat").get_models()))
def test_every_stored_field_is_exported_or_excluded_on_purpose(model):
    if EXCLUDED_MODELS.get(model):
        return
    assert model in TABLE_OF, "Add it to chat/transfer/tables.py."
    table = TABLE_OF[model]
    stored = [field.name for field in (*model._meta.concrete_fields, *model._meta.many_to_many)]
    assert sorted([*table.exported, *table.excluded]) == sorted(stored)
    assert all(table.excluded.values())
    assert all(map(reader, table.fields))


def copy_of(conversation, folder):
    [copy] = imported(saved(exported(conversation), folder))
    return copy


def recorded(conversation):
    recordings = Recording.objects.filter(call__conversation=conversation).order_by("pk")
    return [(each.request_parts(), each.inputs(), each.tape()) for each in recordings]


async def replayed(conversation):
    return [item async for item in replay.play(await in_database(replay.load, conversation))]


async def test_a_copy_exports_replays_and_continues_like_the_original(answered, provider, tmp_path):
    copy = await in_database(copy_of, answered, tmp_path)
    assert copy.pk != answered.pk
    assert await in_database(content, copy) == await in_database(content, answered)
    assert await in_database(recorded, copy) == await in_database(recorded, answered)
    assert await replayed(copy) == await replayed(answered)
    provider.script(Reply("Same."), Reply("Same."))
    for conversation in (answered, copy):
        await ask(conversation, "Go on.")
    assert provider.bodies[-1] == provider.bodies[-2]
    sizes = [await in_database(each.request_parts.count) for each in (answered, copy)]
    assert sizes[0] == sizes[1]


def test_the_commands_move_conversations_to_an_empty_home(answered, provider, tmp_path):
    path, home = tmp_path / "聊天.json", tmp_path / "home"
    assert command("export_chats", str(answered.pk)[:8], "-o", path).stdout == ""
    text = path.read_text("utf-8")
    assert "杭州的天气？" in text
    assert not any(secret in text for secret in (provider.key, provider.url, "\x9b"))
    result = command("import_chats", path, AGENT_HOME=home)
    assert (result.returncode, result.stderr) == (0, "Conversations imported for owner: 1.\n")
    [id] = result.stdout.splitlines()
    assert command("export_chats", AGENT_HOME=home).stdout == text.replace(str(answered.pk), id)


def test_odd_bytes_and_values_come_back_exactly(answered, tmp_path):
    pieces = [Opened(200, "é"), "杭".encode()[:2], b"", bytes(range(256)), b"\0", Closed("broke")]
    tape = b"".join(pack(n, piece) for n, piece in enumerate(pieces))
    Recording.objects.update(response=zlib.compress(tape))
    data = {"big": 2**63 - 1, "small": 1e-7, "whole": 1.0, "text": "\0🙂"}
    answered.messages.update(passback=[{"kind": "odd", "data": data}])
    copy = copy_of(answered, tmp_path)
    assert recorded(copy) == recorded(answered)
    assert json.dumps(content(copy)) == json.dumps(content(answered))


def test_an_import_belongs_to_its_user_and_names_no_address(answered, stranger, tmp_path):
    [copy] = imported(saved(exported(answered), tmp_path), "--user", "stranger")
    assert copy.owner == stranger
    assert {call.url for call in ModelCall.objects.filter(conversation=copy)} == {""}


def test_whose_conversations_are_exported(conversation, stranger, capsys):
    theirs = Conversation.objects.create(owner=stranger)
    for arguments, expected in [([], conversation), (["--user", "stranger"], theirs)]:
        call_command("export_chats", *arguments)
        [found] = json.loads(capsys.readouterr().out)["conversations"]
        assert found["id"] == str(expected.pk)
    with pytest.raises(CommandError, match="No conversation's id"):
        call_command("export_chats", str(conversation.pk), "--user", "stranger")


def test_a_rerun_keeps_its_original_only_if_that_comes_too(conversation, owner, tmp_path):
    rerun = Conversation.objects.create(owner=owner, rerun_of=conversation)
    second, first = imported(saved(exported(rerun, conversation), tmp_path))
    assert second.rerun_of == first
    second.delete()
    assert copy_of(rerun, tmp_path).rerun_of is None


async def test_a_live_run_arrives_interrupted_with_its_journal(answered, provider, tmp_path):
    provider.script(Reply("Half", Gate()))
    await start.send(answered, "Go on.")
    await until(lambda: any(b"Half" in entry.data for entry in JournalEntry.objects.all()))
    copy = await in_database(copy_of, answered, tmp_path)
    last = (await branch(copy))[-1]
    assert (last.state, last.content) == ("interrupted", "Half")
    assert await in_database(lambda: [run.conversation for run in Run.objects.live()]) == [answered]


@pytest.mark.parametrize("run_state", ["running", "done"])
@pytest.mark.parametrize(("state", "ending"), [("pending", "not_run"), ("running", "unknown")])
def test_no_old_call_can_run(answered, tmp_path, run_state, state, ending):
    document = exported(answered)
    live = {"runs": run_state, "tool_calls": state, "model_calls": "open"}
    for table, value in live.items():
        for row in document["conversations"][0][table]:
            row["state"] = value
    [copy] = imported(saved(document, tmp_path))
    assert not copy.runs.live()
    assert not ModelCall.objects.filter(state="open")
    assert [call.state for call in ToolCall.objects.filter(message__conversation=copy)] == [ending]


def test_3000_messages_in_one_chain(conversation, tmp_path):
    document = exported(conversation)
    messages = [
        {"id": n, "parent": n - 1 or None, "role": "user", "content": str(n)}
        for n in range(1, 3001)
    ]
    document["conversations"][0] |= {"messages": messages, "leaf": 3000}
    [copy] = imported(saved(document, tmp_path))
    path = copy.tree().path(copy.leaf_id)
    assert [message.content for message in path] == [row["content"] for row in messages]
    assert content(copy_of(copy, tmp_path)) == content(copy)


def test_a_damaged_recording_is_left_out_with_a_warning(answered, caplog):
    Recording.objects.filter(pk=Recording.objects.first().pk).update(response=b"rot")
    found = content(answered)
    assert (len(found["recordings"]), len(found["messages"])) == (3, Message.objects.count())
    assert "is damaged" in caplog.text


def test_a_failed_export_leaves_the_old_file(conversation, tmp_path, monkeypatch):
    def fill_the_disk(conversations, stream, **options):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export_chats, "write_export", fill_the_disk)
    path = saved(b"old", tmp_path)
    with pytest.raises(CommandError, match="No space left"):
        call_command("export_chats", "-o", str(path))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]

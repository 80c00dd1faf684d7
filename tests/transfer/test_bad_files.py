"""A bad file gets one line that names the cause, and nothing of a bad conversation is stored."""

import gzip
import io
import json
from copy import deepcopy

import pytest
from django.core.management import CommandError, call_command

from chat.models import Conversation
from chat.transfer.errors import BadFile
from chat.transfer.formats import read_chats
from tests.support.migrated import migrated
from tests.support.site import command
from tests.transfer.exports import zipped
from tests.transfer.files import content, exported, imported, saved

HEAD = b'{"format": "agentsite", "version": 1, "conversations": '


def refusal(path):
    before = Conversation.objects.count()
    errors = io.StringIO()
    with pytest.raises(CommandError) as caught:
        call_command("import_chats", path, stderr=errors)
    assert Conversation.objects.count() == before
    said = f"{errors.getvalue().strip()} {caught.value}"
    assert said.isprintable()
    return said


FILES = {
    "empty": (b"", "cut short"),
    "text": (b"Hello", "not JSON"),
    "another shape": (b'[{"a": 1}]', "Claude, Open WebUI, LibreChat and agentsite"),
    "cut LibreChat": (b'{"conversationId": "c", "messages": [{', "cut short"),
    "deep LibreChat": (b'{"conversationId": "c", "messages": ' + b"[" * 10**6, "“Recursive”"),
    "newer": (HEAD.replace(b"1", b"99") + b"{}}", "a newer agentsite"),
    "odd version": (HEAD.replace(b"1", b"true") + b"[]}", "'version'"),
    "no list": (HEAD + b"{}}", "should be a list"),
    "no object": (HEAD + b"[1]}", "should be an object"),
    "two files": (HEAD + b"[]}" + HEAD + b"[]}", "damaged"),
    "deep": (HEAD + b"[" * 1_000_000, "nested more than 100"),
    "huge float": (HEAD + b"[1e999]}", "overflow"),
    "huge integer": (HEAD + b"[" + b"9" * 5000 + b", 1, {}]}", "overflow"),
    "zip bomb": (zipped({"chats.json": bytes(10**7)}), "not JSON"),
    "gzip bomb": (gzip.compress(bytes(10**7)), "not JSON"),
    "legacy encoding": (HEAD + '["杭州"]}'.encode("gbk"), "UTF-8"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_no_export(owner, tmp_path, name):
    data, cause = FILES[name]
    assert cause in refusal(saved(data, tmp_path))


def test_claudes_manifest_names_the_file_to_download_and_no_link(owner, tmp_path):
    files = [
        {"filename": f"{name}.zip", "export_url": "https://private.test/secret"}
        for name in ("projects-000", "conversations-000", "conversations-001")
    ]
    said = refusal(saved({"version": "1.0", "data_files": files}, tmp_path))
    assert "Download conversations-000.zip, conversations-001.zip from" in said
    assert "private.test" not in said


CHANGES = [
    ("messages", "parent", 1, "cycle"),
    ("messages", "parent", 2, "cycle"),
    ("messages", "parent", 99, "none of the messages"),
    ("messages", "id", 2, "the same 'id'"),
    ("messages", "content", 5, "messages 1, 'content': Input should be a valid string"),
    ("messages", "role", "system", "'user'"),
    ("messages", "passback", [{"kind": 1}], "'passback'"),
    ("messages", "created_at", "9999-12-31T23:59:59-12:00", "'created_at'"),
    ("runs", "effort", "x" * 21, "at most 20"),
    ("runs", "holder\n", "me", "unknown field"),
    ("model_calls", "url", "http://127.0.0.1:1", "unknown field 'url'"),
    ("model_calls", "options", {"model": "m", "base_url": "x"}, "'base_url'"),
    ("model_calls", "message", 1, "a reply of its run"),
    ("model_calls", "cost", "1e30", "digits"),
    ("request_parts", "data", "{}", "a system prompt and tool schemas"),
    ("request_parts", "data", {"base64": "?"}, "base64"),
    ("recordings", "request_spans", [[1, 4_000_000_000]], "is missing"),
    ("recordings", "request_spans", [[3, 2]], "is missing"),
    ("recordings", "response", [{"at_ms": 0}], "one of"),
    ("recordings", "response", [{"at_ms": 0, "opened": {"status": "200"}}], "'status'"),
]


def test_a_bad_conversation_is_refused_and_the_next_arrives(answered, tmp_path):
    for table, field, value, cause in CHANGES:
        document = exported(answered)
        document["conversations"][0][table][0][field] = value
        assert cause in refusal(saved(document, tmp_path))
    document["conversations"] += exported(answered)["conversations"]
    assert [content(copy) for copy in imported(saved(document, tmp_path))] == [content(answered)]


def test_a_request_that_repeats_a_part_without_end(answered, tmp_path):
    document = exported(answered)
    document["conversations"][0]["request_parts"][1]["data"] = "x" * 100_000
    document["conversations"][0]["recordings"][0]["request_spans"] = [[2, 2]] * 3000
    assert "past the limit" in refusal(saved(document, tmp_path))


def test_any_value_of_the_wrong_kind_is_refused(answered, tmp_path):
    whole = exported(answered)
    [first] = whole["conversations"]
    places = [(None, name) for name in first]
    places += [
        (t, name) for t, rows in first.items() if type(rows) is list and rows for name in rows[0]
    ]
    for table, name in places:
        for value in ([[None]], {"a": 1}, -1.5):
            document = deepcopy(whole)
            [row] = document["conversations"]
            (row[table][0] if table else row)[name] = value
            with pytest.raises(BadFile, match=name):
                list(read_chats(saved(document, tmp_path)))


def test_a_file_cut_anywhere_and_then_whole(answered, tmp_path):
    data = json.dumps(exported(answered, answered), ensure_ascii=False).encode()
    for end in [*range(1, len(data), 997), len(data) - 1]:
        with pytest.raises(CommandError, match="cut short"):
            imported(saved(data[:end], tmp_path))
    imported(saved(data, tmp_path))
    assert [content(each) for each in Conversation.objects.all()] == [content(answered)] * 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_that_was_saved_again(answered, tmp_path, encoding):
    text = json.dumps(exported(answered), ensure_ascii=False, indent=4, sort_keys=True)
    [copy] = imported(saved(text.replace("\n", "\r\n").encode(encoding), tmp_path))
    assert content(copy) == content(answered)


def test_the_command_prints_one_line_and_fails(tmp_path):
    result = command("import_chats", saved(HEAD, tmp_path), AGENT_HOME=migrated(tmp_path / "home"))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)

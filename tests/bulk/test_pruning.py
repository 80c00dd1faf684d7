"""Pruning is written in short transactions, and takes nothing that is still needed."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.utils import timezone

from chat.models import Conversation, ModelCall, Recording, RequestPart
from chat.models.bulk import MAX_ROWS
from tests.bulk.rows import MB, Killed, all_rows, kill_at, large, most, transactions
from tests.support.migrated import migrated
from tests.support.site import command
from tests.transfer.test_cost import prune


def test_it_goes_in_batches(owner, monkeypatch):
    large(owner, messages=2400, calls=1200)
    with transactions(monkeypatch) as found:
        assert prune("0") == "Recordings dropped: 1200.\n"
    assert (most(found), RequestPart.objects.count()) == (MAX_ROWS, 0)


def test_the_next_prune_finishes_one_that_was_killed(owner, monkeypatch):
    large(owner)
    with transactions(monkeypatch, kill_at(2)), pytest.raises(Killed):
        prune("0")
    assert (Recording.objects.count(), RequestPart.objects.count()) == (0, 1)
    prune("0")
    assert not RequestPart.objects.exists()


def test_a_part_that_a_request_takes_up_meanwhile_stays(owner, monkeypatch):
    chat = large(owner, messages=4, calls=2)
    monkeypatch.setattr("chat.models.bulk.MAX_ROWS", 1)

    def reuse(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if sql.startswith('DELETE FROM "chat_requestpart"') and not Recording.objects.exists():
            [number] = RequestPart.objects.values_list("number", flat=True)
            call = ModelCall.objects.create(conversation=chat, options={})
            Recording.objects.create(call=call, inputs_part=number, request_spans=[])
        return result

    with connection.execute_wrapper(reuse):
        prune("0")
    assert RequestPart.objects.get().number == Recording.objects.get().inputs_part


def test_a_conversation_that_is_being_imported_is_left_alone(owner):
    large(owner)
    Conversation.objects.update(hidden_at=timezone.now())
    before = all_rows()
    prune("0")
    assert all_rows() == before


@pytest.mark.only_on("sqlite")
def test_a_large_file_is_shrunk_only_if_nobody_else_has_it_open(owner, tmp_path):
    def run(*arguments):
        return command(*arguments, AGENT_HOME=tmp_path)

    path = migrated(tmp_path) / "agentsite.sqlite3"
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("CREATE TABLE ballast AS SELECT zeroblob(?) AS data", [20 * MB])
        other.execute("CREATE TABLE gone AS SELECT * FROM ballast")
        other.execute("DROP TABLE gone")
        assert "stop the server" in run("prune", "--older-than", "0").stderr
    assert path.stat().st_size > 40 * MB
    assert run("prune", "--older-than", "0").stderr == ""
    assert path.stat().st_size < 25 * MB

"""Documents are added, replaced and removed in one step each, by any process."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat.files.file import MB, SEARCHED, Reading, Unusable, file_of
from chat.files.read import Reader
from chat.models import Attachment, Conversation, Document, Passage, PassageEntry, bulk
from chat.models.document import Original
from chat.runs.deletion import delete_conversations
from chat.search import documents, index, indexing
from chat.search.attachments import document_of
from chat.search.lease import LEASE
from tests.attachments.samples import drawn_pdf, locked_pdf, pdf, picture
from tests.attachments.test_pdf import LINE, SCAN
from tests.documents.conftest import add_documents, found
from tests.support.site import wait_for

LONG = "".join(f"# Part {n}\n\nNew tea.\n\n" for n in range(indexing.BATCH * 2 + 1))


class Killed(BaseException):
    pass


def states(agent):
    return [(each.name, each.state) for each in agent.documents.listed()]


def rows():
    return [model.objects.count() for model in (Document, Original, Passage, PassageEntry)]


def before_each_batch(monkeypatch, action):
    add_passages = index.add_passages

    def add(document, passages):
        action(passages[0].number)
        add_passages(document, passages)

    monkeypatch.setattr(index, "add_passages", add)


def test_what_cannot_be_searched_is_listed_with_its_reason(agent, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_ATTACHMENT_MB", "1")
    monkeypatch.setattr(indexing, "MAX_PASSAGES", 100)
    files = {
        "empty": b"",
        "huge": b"x" * (MB + 1),
        "locked": locked_pdf(),
        "long.md": LONG,
        "photo": picture(),
        "scan": picture("PDF", colour="black"),
        "some scans": drawn_pdf(LINE, SCAN),
    }
    add_documents(agent, files)
    assert {each.name: each.problem and each.problem.code for each in agent.documents.all()} == {
        "empty": "file_empty",
        "huge": "file_too_large",
        "locked": "file_encrypted",
        "long.md": "too_many_passages",
        "photo": "picture_not_searched",
        "scan": "scan_not_searched",
        "some scans": "",
    }
    assert agent.documents.ready().get().notes[0].code == "scans_not_searched"
    assert rows() == [7, 1, 1, 1]


def test_one_child_reads_many_files_past_the_limits_for_pasting(agent, monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1]
    )
    table = "id,note\n" + f"1,{'.' * 700}\n" * 1000 + "2,oolong"
    add_documents(agent, {"a.csv": table, "b": b"\0\1", "c.pdf": pdf(*[""] * 500, "End")})
    assert found(agent, "oolong")[0].endswith("2,oolong")
    assert Passage.objects.get(text="End").page == 501
    assert [child.poll() is not None for child in children] == [True]


def test_a_reader_goes_on_after_its_child_has_ended():
    with closing(Reader(replace(SEARCHED, memory=1))) as reader:
        with pytest.raises(Unusable, match="memory"):
            reader.read(b"x" * MB)
        reader._bounds = replace(SEARCHED, seconds=0)
        with pytest.raises(Unusable, match="took more than"):
            reader.read(b"x")
        reader._bounds = SEARCHED
        assert reader.read(b"tea").text == "tea"


@pytest.mark.skipif(sys.platform == "win32", reason="It has no process groups of this kind.")
def test_ctrl_c_while_the_reader_starts_is_not_blamed_on_the_file():
    program = """
import os, signal, subprocess
from chat.files.file import SEARCHED
from chat.files.read import Reader
signal.signal(signal.SIGINT, lambda *_: None)  # as a server does, which then ends in peace
start = subprocess.Popen
subprocess.Popen = lambda *a, **k: (start(*a, **k), os.killpg(0, signal.SIGINT))[0]
print(Reader(SEARCHED).read(b"tea", is_last=True).text)
"""
    command = [sys.executable, "-c", program]
    assert subprocess.check_output(command, start_new_session=True, text=True) == "tea\n"


def test_a_document_is_searchable_until_its_successor_is_whole(agent, monkeypatch):
    add_documents(agent, {"a.md": "Old tea."})
    seen = []
    before_each_batch(monkeypatch, lambda number: seen.append(found(agent, "tea")))
    assert documents.add(agent, "a.md", LONG.encode()).change == "replaced"
    assert documents.add(agent, "a.md", LONG.encode()).change == "unchanged"
    indexing.start_indexing().result(30)
    assert seen == [["Old tea."]] * 3
    assert found(agent, "old") == []
    assert rows() == [1, 1, 101, 101]


def test_a_successor_that_fails_leaves_the_document_as_it_was(agent):
    add_documents(agent, {"a": "Tea."})
    add_documents(agent, {"a": b"\0\1"})
    assert states(agent) == [("a", "ready"), ("a", "failed")]
    add_documents(agent, {"a": "Tea."})
    assert (found(agent, "tea"), rows()) == (["Tea."], [1, 1, 1, 1])


def test_indexing_goes_on_after_a_kill(agent, monkeypatch):
    def kill(number):
        if number > 1:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        before_each_batch(patch, kill)
        add_documents(agent, {"a.md": LONG})
    indexing.index_waiting()  # the lease still holds
    assert (found(agent, "tea"), Passage.objects.count()) == ([], indexing.BATCH)
    Document.objects.update(held_at=timezone.now() - LEASE)
    indexing.index_waiting()
    assert (states(agent), rows()) == ([("a.md", "ready")], [1, 1, 101, 101])


def test_rivals_add_and_index_each_document_once(agent, monkeypatch):
    batches = []
    before_each_batch(monkeypatch, batches.append)

    def add(_):
        with closing(connection):
            add_documents(agent, {f"{n}.txt": f"Tea {n}" for n in range(10)})

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(add, range(2)))
    assert (len(batches), rows()) == (10, [10] * 4)


def test_a_document_that_is_removed_while_it_is_read_stays_removed(agent, monkeypatch):
    cut = indexing._cut
    monkeypatch.setattr(indexing, "_cut", lambda *a: documents.remove(agent, ["a"]) and cut(*a))
    add_documents(agent, {"a": "Tea."})
    assert rows() == [0] * 4


def test_a_full_agent_takes_only_replacements(agent, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_DOCUMENTS", "1")
    documents.add(agent, "a", b"1")
    documents.add(agent, "a", b"2")
    with pytest.raises(Unusable, match="can have 1 documents"):
        documents.add(agent, "b", b"1")
    with pytest.raises(Unusable, match="name must have"):
        documents.add(agent, "b" * 501, b"1")


def attach(conversation):
    file = file_of("a.md", LONG.encode(), Reading("text/plain", LONG))
    Attachment.objects.store(conversation.pk, [file])
    return file.label


def test_an_attachment_is_indexed_when_it_is_first_needed(conversation):
    label = attach(conversation)
    document = document_of(conversation.pk, label)
    assert found(conversation, "part 77")[0] == "# Part 77\n\nNew tea."
    assert document_of(conversation.pk, label) == document
    assert (document.passage_count, rows()) == (101, [1, 0, 101, 101])


@pytest.mark.parametrize("what", ["agent", "user", "conversation"])
def test_documents_go_with_their_owner_in_short_transactions(
    what, agent, conversation, monkeypatch
):
    if what == "conversation":
        document_of(conversation.pk, attach(conversation))
    else:
        add_documents(agent, {"a.md": LONG})
    monkeypatch.setattr(bulk, "MAX_ROWS", 40)
    with CaptureQueriesContext(connection) as queries:
        if what == "conversation":
            delete_conversations(Conversation.objects.all())
        else:
            (agent if what == "agent" else agent.owner).delete()
    transactions = "\n".join(each["sql"] for each in queries).split("COMMIT")
    assert sum('DELETE FROM "chat_passage"' in each for each in transactions) == 3
    assert rows() == [0] * 4


def test_a_server_indexes_what_was_left_waiting(agent, start_site):
    document = documents.add(agent, "a", b"Tea.").document
    start_site()
    wait_for(lambda: Document.objects.ready().contains(document))
    assert found(agent, "tea") == ["Tea."]

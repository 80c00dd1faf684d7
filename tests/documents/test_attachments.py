"""An attachment that is too large to paste is described, and searched."""

from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from chat.agent.sources import DOCUMENT_TOOLS
from chat.evaluation.verify import verify
from chat.files.file import Reading, file_of
from chat.models import Attachment, Conversation, Document, Run
from chat.runs import start
from chat.runs.refusals import AlreadySent, TooLong
from tests.documents.test_tools import offered, read, results, search, sources
from tests.support.provider import Reply
from tests.support.runs import ask, branch, finished, in_database, until
from tests.transfer.files import exported, imported, saved

CHIP = "Too large to send whole"


def file(name, lines, last="The end."):
    text = "".join(f"Line {n:04} of {name} says nothing.\n" for n in range(lines)) + last
    return file_of(name, text.encode(), Reading("text/plain", text))


async def described(conversation):
    return [bool(label.description) for label in (await branch(conversation))[0].labels]


@pytest.fixture(autouse=True)
def small_window(runs, provider, monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "16000")
    provider.respond = lambda body: Reply("Seen.")


async def test_a_700_kb_table_is_searched_whatever_the_window(
    async_client, owner, provider, monkeypatch
):
    monkeypatch.delenv("AGENT_CONTEXT_WINDOW")
    table = "order,city,total\n" + "".join(f"A{n},Hangzhou,{n * 7}.50\n" for n in range(29_000))
    assert len(table) > 700_000
    provider.script(Reply(search("A28123")))
    await async_client.aforce_login(owner)
    form = {"message": "A28123?", "files": SimpleUploadedFile("orders.csv", table.encode())}
    sent = await async_client.post("/new", form)
    await until(Run.objects.filter(state="done").exists)

    question = provider.requests[0]["messages"][-1]["content"]
    assert question.startswith('<file name="orders.csv">\norder,city,total\nA0,Hangzhou,0.50\n')
    assert (".50\n</file>" in question, "29,001 lines" in question) == (True, True)
    assert len(question) < 1_500
    best = sources(provider.requests[1]["messages"][-1]["content"])[0]
    assert best.text.startswith("order,city,total\n")
    assert (best.attached, "A28123,Hangzhou,196861.50" in best.text) == (True, True)
    assert CHIP in (await async_client.get(sent.url)).text


async def test_a_table_is_searched_if_its_numbers_would_overflow_the_window(conversation, provider):
    table = "0,1,1,0\n" * 3_000  # a token for each character, where prose of its length has 7,200
    await ask(conversation, "Go.", files=(file_of("a.csv", b"", Reading("text/plain", table)),))
    assert await described(conversation) == [True]
    assert len(provider.requests[0]["messages"][-1]["content"]) < 1_500


async def test_of_files_too_large_together_the_largest_are_searched(conversation, provider):
    files = file("a.txt", 500), file("b.txt", 900, "The key is blue."), file("c.txt", 2)
    for alone in files:
        await ask(other := Conversation(owner=conversation.owner), "Go.", files=(alone,))
        assert await described(other) == [False]
        assert not set(offered(provider.requests[-1])) & set(DOCUMENT_TOOLS)
    [found] = await results(conversation, provider, search("key"), files=files)
    assert await described(conversation) == [False, True, False]
    assert "The key is blue." in sources(found)[0].text


async def test_an_edit_keeps_the_files_and_describes_what_no_longer_fits(conversation, provider):
    await ask(conversation, "Go.", files=(file("a.txt", 2000), file("b.txt", 520)))
    first = (await branch(conversation))[0]
    assert await described(conversation) == [True, False]
    await finished(await start.send(conversation, "word " * 4_500, replacing=first.pk))
    assert await described(conversation) == [True, True]
    assert (await branch(conversation))[0].labels[0] == first.labels[0]
    assert (await in_database(verify, conversation)).verified == 2


async def test_only_this_branch_is_searched_also_after_an_import(conversation, provider, tmp_path):
    await ask(conversation, "Hello.")
    await results(conversation, provider, search("key"), files=(file("a", 2000, "A red key."),))
    hello = (await branch(conversation))[0]
    await finished(await start.send(conversation, "Hi.", replacing=hello.pk))
    assert not set(offered(provider.requests[-1])) & set(DOCUMENT_TOOLS)
    await ask(conversation, "One.", files=(file("a", 2000, "A blue key."),))
    await ask(conversation, "Two.", files=(file("a", 2000, "A green key."),))

    [copy] = await in_database(lambda: imported(saved(exported(conversation), tmp_path)))
    for each in (conversation, copy):
        found, ambiguous = await results(each, provider, search("key"), read("a"))
        assert [("blue" in s.text, "red" in s.text) for s in sources(found)].count((1, 0)) == 1
        assert not any("red key" in s.text for s in sources(found))
        assert "2 documents fit that name" in ambiguous
        version = sources(found)[0].version
        [begun] = await results(each, provider, read("a", version=version))
        assert {s.version for s in sources(begun)} == {version}
        assert (await in_database(verify, each)).problems() == []


async def test_a_form_that_is_sent_twice_is_stored_once(conversation):
    switches, ticket = start.Switches(files=(file("a.txt", 2000),)), uuid4()
    await finished(await start.send(conversation, "Go.", switches, ticket))
    with pytest.raises(AlreadySent):
        await start.send(conversation, "Go.", switches, ticket)


async def test_typed_text_that_is_too_long_is_still_refused(conversation):
    with pytest.raises(TooLong, match="Shorten it"):
        await ask(conversation, "word " * 10_000, files=(file("a.txt", 2000),))
    assert not await in_database(lambda: Attachment.objects.exists() or Document.objects.exists())

"""Returned files follow the branch, and go wherever their conversation goes."""

import json
from base64 import b64encode

import pytest
from django.core.management import CommandError
from django.db import OperationalError
from django.test import Client

from agentsite.testing import assert_replays
from chat.evaluation.rerun import Rerun
from chat.evaluation.verify import verify
from chat.files.file import Reading, file_of
from chat.models import Attachment, ToolCall
from chat.runs import approval, start, writes
from chat.transfer.markdown import as_markdown
from tests.context import steps
from tests.replay.steps import export, run_replay
from tests.returned_files.tools import SEEN, TODAY
from tests.support.provider import Call, Reply
from tests.support.runs import ask, branch, finished, in_database
from tests.transfer.files import content, exported, imported, saved

pytestmark = pytest.mark.usefixtures("runs")


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", "tests.returned_files.tools")


def write(name, text):
    return Call("write", {"name": name, "text": text})


def attached(name, text):
    return file_of(name, text.encode(), Reading("text/plain", text))


async def results(conversation, name):
    calls = [call for each in await branch(conversation) for call in each.tool_calls.all()]
    return [json.loads(call.result) for call in calls if call.name == name]


async def returned(conversation):
    calls = ToolCall.objects.filter(message__conversation=conversation)
    return await in_database(lambda: [file for call in calls for file in call.load_files()])


@pytest.fixture
async def written(provider, conversation):
    provider.script(Reply(write("<b>表.csv", "1,2")), Reply("Done."))
    await ask(conversation, "Write.")
    return conversation


async def test_a_tool_sees_its_branch_as_of_the_step_before(provider, conversation):
    look = Call("look", {})
    provider.script(Reply(write("a", "new"), look), Reply(look, Call("count", {})), Reply("Done."))
    await ask(conversation, "Go.", files=(attached("a", "old"), attached("../b", "B")))
    before, after = [["a", "old"], ["b", "B"]], [["b", "B"], ["a", "new"]]
    assert await results(conversation, "count") == [0]
    provider.script(Reply(look), Reply("Done."), Reply(look), Reply("Done."))
    await ask(conversation, "Again.")
    assert await results(conversation, "look") == [before, after, after]
    first = (await branch(conversation))[0]
    await finished(await start.send(conversation, "Edited.", replacing=first.pk))
    assert await results(conversation, "look") == [before]


async def test_a_tool_that_waited_for_approval_sees_them_too(provider, conversation, owner):
    provider.script(Reply(write("a", "1")), Reply(Call("look_if_allowed", {})), Reply("Done."))
    [id] = (await ask(conversation, "Go."))[-1].ids
    verdict = approval.Verdict(id, ToolCall.Decision.ALLOWED, owner)
    await finished(await approval.decide(conversation, verdict))
    assert await results(conversation, "look_if_allowed") == [["a"]]


async def test_a_picture_reaches_the_model_and_all_of_it_moves_and_verifies(
    either_protocol, conversation, tmp_path
):
    either_protocol.script(Reply(Call("report", {})), Reply("See."), Reply("Yes."))
    events = await ask(conversation, "Report.") + await ask(conversation, "Sure?")
    chart, _book = files = await returned(conversation)
    assert b"Creation Time" in chart.data
    assert b"Creation Time" not in chart.pictures[0].data
    during, after = (json.dumps(body) for body in either_protocol.requests[1:])
    shown = b64encode(chart.pictures[0].data).decode()
    assert (during.count(shown), after.count(shown)) == (1, 1)
    file = await export(tmp_path / "chat.json", conversation)
    [copy] = await in_database(imported, file)
    assert await returned(copy) == files
    for each in (conversation, copy):
        await steps.assert_replays(each, events)
    assert (await run_replay(file, "--verify")).refusal == ""


async def test_assert_replays_compares_contents_and_not_times(
    provider, conversation, tmp_path, monkeypatch
):
    provider.script(Reply(Call("report", {})), Reply("See."))
    await ask(conversation, "Report.")
    file = await export(tmp_path / "chat.json", conversation)
    monkeypatch.setitem(TODAY, "time", "10:00")
    assert_replays(file)
    for key, value, place in [("cell", "2", "book.xlsx.xl/sheet1"), ("colour", "red", "图表.png")]:
        monkeypatch.setitem(TODAY, key, value)
        with pytest.raises(AssertionError, match=f"differs at files.{place}"):
            assert_replays(file)


async def test_assert_replays_gives_a_tool_the_files_that_it_had(
    provider, conversation, tmp_path, monkeypatch
):
    cut, signed = Call("first_line", {}), Call("first_line", {"signed": True})
    provider.script(Reply(cut, signed), Reply(write("a", "3\n4")), Reply(cut), Reply("Done."))
    await ask(conversation, "Cut.", files=(attached("a", "1\n2"),))
    file = await export(tmp_path / "chat.json", conversation)
    assert_replays(file)
    monkeypatch.setitem(TODAY, "line", 1)
    with pytest.raises(AssertionError) as failure:
        assert_replays(file)
    assert str(failure.value).count("differs at files.head.txt") == 2  # not the signed one


async def test_assert_replays_runs_a_users_own_run_python(
    provider, conversation, tmp_path, monkeypatch
):
    (tmp_path / "mine.py").write_text(
        "import os\nfrom agentsite import tool\n@tool\n"
        'def run_python():\n    """Mine."""\n    return os.environ["PRINTED"]'
    )
    monkeypatch.setenv("AGENT_TOOLS", str(tmp_path / "mine.py"))
    monkeypatch.setenv("PRINTED", "1")
    provider.script(Reply(Call("run_python", {})), Reply("Done."))
    await ask(conversation, "Run.")
    file = await export(tmp_path / "chat.json", conversation)
    monkeypatch.setenv("PRINTED", "2")
    with pytest.raises(AssertionError, match="The call run_python"):
        assert_replays(file)


async def test_the_calls_of_a_step_share_one_copy(provider, conversation):
    provider.script(Reply(Call("first_line", {}), Call("first_line", {"signed": True})), Reply("."))
    SEEN.clear()
    await ask(conversation, "Cut.", files=(attached("a", "1\n2"),))
    first, second = SEEN
    assert first is second


async def test_verify_notices_other_bytes(written):
    await in_database(Attachment.objects.update, data=b"1,3")
    assert "'<b>表.csv' that write" in (await in_database(verify, written)).difference


async def test_a_rerun_brings_the_files_of_a_reused_result(provider, written, owner):
    rerun = await in_database(Rerun, written, owner)
    files = await returned(written)
    provider.script(Reply(write("<b>表.csv", "1,2")), Reply("Done."))
    await finished(await start.send(rerun.copy, *next(rerun.questions())))
    await in_database(written.delete)
    assert await returned(rerun.copy) == files != []
    assert await in_database(Attachment.objects.count) == 1


async def test_the_ending_stores_what_a_failed_write_did_not(provider, conversation, monkeypatch):
    def fail(*args):
        raise OperationalError("database is locked")

    monkeypatch.setattr(writes, "end_tool", fail)
    provider.script(Reply(write("a", "1")))
    await ask(conversation, "Go.")
    assert [file.data for file in await returned(conversation)] == [b"1"]


async def test_an_export_without_the_field_opens(written, tmp_path):
    document = await in_database(exported, written)
    del document["conversations"][0]["tool_calls"][0]["files"]
    [copy] = await in_database(imported, saved(document, tmp_path))
    assert (await in_database(content, copy))["tool_calls"][0]["files"] == []


@pytest.mark.parametrize(
    ("claim", "times"), [({"name": "../a"}, 1), ({"size": -1}, 1), ({"digest": 1}, 1), ({}, 21)]
)
async def test_an_import_claims_no_more_than_a_tool_can(written, tmp_path, claim, times):
    document = await in_database(exported, written)
    call = document["conversations"][0]["tool_calls"][0]
    call["files"] = [call["files"][0] | claim] * times
    with pytest.raises(CommandError):
        await in_database(imported, saved(document, tmp_path))
    assert await in_database(ToolCall.objects.count) == 1


async def test_inspect_the_admin_and_markdown_name_them(written, owner):
    def read():
        (client := Client()).force_login(owner)
        run = f"/c/{written.pk}/inspect/run/{written.runs.get().pk}"
        for address in (run, f"/admin/chat/conversation/{written.pk}/change/"):
            assert "<bdi>&lt;b&gt;表.csv</bdi> (3\xa0bytes)" in client.get(address).text
        assert '[File: "<b>表.csv" (3 bytes)]' in b"".join(as_markdown([written])).decode()

    await in_database(read)

"""Which calls of a second answer get the first one's results, and which are ordinary."""

import pytest

from chat.agent.sources import read_sources
from chat.evaluation.verify import verify
from chat.models import Conversation, ToolCall
from chat.models.sources import sources_along
from chat.runs import control, start
from chat.runs.comparison import choose_answer
from chat.runs.settle import UNKNOWN
from tests.comparison.steps import calls_of, compare, decide, stored
from tests.documents.test_attachments import file
from tests.documents.test_tools import search
from tests.support import file_tools, refunds
from tests.support.provider import Call, Reply, Response
from tests.support.runs import ask, branch, finished, in_database
from tests.transfer.files import content, exported, imported, saved

REUSED = "Refunded A.", "reused"


def refund(order="A"):
    return Reply(Call("refund", {"order": order}))


@pytest.fixture(autouse=True)
def refunded(runs, provider, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENT_TOOLS", f"{refunds.__name__},{file_tools.__name__}")
    monkeypatch.setenv("REFUNDS", str(ledger := tmp_path / "refunds"))
    ledger.touch()
    provider.respond = lambda body: Reply("Done.")
    return lambda: ledger.read_text().split()


@pytest.fixture
async def first(refunded, conversation, provider):
    """An answer that has refunded A, with approval."""
    provider.script(refund())
    await ask(conversation, "Refund A")
    return (await decide(conversation)).recorder.reply


async def test_a_repeat_neither_runs_nor_asks(conversation, provider, first, refunded, tmp_path):
    provider.script(Reply(Call("refund", '{ "order" :\n"\\u0041"}')), refund())
    live = await compare(conversation, first)
    assert (live.run.state, calls_of(live), refunded()) == ("done", [REUSED] * 2, ["A"])
    assert provider.requests[-1]["messages"][-1]["content"] == "Refunded A."

    def travel():
        original = Conversation.objects.get()
        (copy,) = imported(saved(exported(original), tmp_path))
        assert content(copy) == content(original)
        assert copy.runs.last().compared_with == copy.leaf
        return [(each.verified, each.problems()) for each in map(verify, (original, copy))]

    assert await in_database(travel) == [(5, [])] * 2


async def test_another_call_waits_and_the_branch_stays(conversation, provider, first, refunded):
    before = await stored(conversation)
    provider.script(refund("B"), refund())
    assert (await compare(conversation, first)).run.state == "waiting"
    live = await decide(conversation)
    assert (calls_of(live), refunded()) == ([("Refunded B.", ""), REUSED], ["A", "B"])
    assert await stored(conversation) == before


async def test_results_keep_their_order_over_an_approval(conversation, provider, refunded):
    now = Reply(Call("current_time"))
    provider.script(now, now)
    await ask(conversation, "Twice")
    _, one, two, first = await branch(conversation)
    for message, result in ((one, "one"), (two, "two")):
        await in_database(message.tool_calls.update, result=result)
    provider.script(now, refund(), now, now)
    await compare(conversation, first)
    results = [result for result, _ in calls_of(await decide(conversation))]
    assert results == ["one", "Refunded A.", "two", "two"]


@pytest.mark.parametrize(
    ("change", "is_reused"),
    [
        ({"state": "error", "result": "refund failed with OSError"}, True),
        ({"state": "denied", "result": "The user denied this call."}, True),
        ({"state": "unknown", "result": UNKNOWN}, True),
        ({"state": "stopped", "result": "It may have done part of its work."}, True),
        ({"state": "not_run"}, False),
        ({"state": "error", "result": "There is no tool named 'refund'."}, False),
        ({"state": "error", "result": "The user is not permitted to use refund."}, False),
        ({"source": "approximate"}, False),
    ],
)
async def test_what_may_have_happened_or_was_refused_is_not_tried_again(
    conversation, provider, first, refunded, change, is_reused
):
    await in_database(ToolCall.objects.update, **change)
    provider.script(refund())
    live = await compare(conversation, first)
    expected = ("done", [(change["result"], "reused")]) if is_reused else ("waiting", [("", "")])
    assert (live.run.state, calls_of(live), refunded()) == (*expected, ["A"])


async def test_a_call_that_nobody_decided_is_asked_about(conversation, provider):
    provider.script(refund(), refund())
    await ask(conversation, "Refund A")
    await control.stop(conversation)
    live = await compare(conversation, (await branch(conversation))[-1])
    assert live.run.state == "waiting"


async def test_a_comparison_of_a_comparison_reaches_back(conversation, provider, first, refunded):
    second = await compare(conversation, first)  # which calls nothing
    provider.script(refund())
    third = await compare(conversation, second.recorder.reply)
    assert (calls_of(third), refunded()) == ([REUSED], ["A"])


async def test_a_chosen_answer_that_is_continued_still_reuses(conversation, provider, first):
    provider.script(Response(402, {"error": {"message": "Insufficient Balance"}}), refund())
    second = await compare(conversation, first)
    await choose_answer(conversation, second.run, second=True)
    await finished(live := await start.resume(conversation, second.recorder.reply.pk))
    assert calls_of(live) == [REUSED]
    provider.script(refund())
    await ask(conversation, "Once more")
    assert (await branch(conversation))[-1].tool_calls.all()[0].state == "waiting"


async def test_any_reply_stands_for_its_whole_answer(conversation, provider, refunded):
    provider.script(Reply(Call("current_time")), refund())
    await ask(conversation, "Refund A")
    last = (await decide(conversation)).recorder.reply
    provider.script(refund())
    live = await compare(conversation, (await branch(conversation))[1])
    assert (live.run.compared_with, calls_of(live)) == (last, [REUSED])


async def test_a_tool_outside_the_boundary_gives_no_result(conversation, provider, first):
    await in_database(Conversation.objects.update, tools_barred=["refund"])
    provider.script(refund())
    [(result, source)] = calls_of(await compare(conversation, first))
    assert (result.startswith("There is no tool named 'refund'"), source) == (True, "")


async def test_files_and_passages_come_too(
    conversation, provider, monkeypatch, async_client, tmp_path
):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "16000")
    calls = Reply(Call("draw"), search("zebra"))
    provider.script(calls)
    await ask(conversation, "Look", files=(file("a.txt", 2000, last="A zebra."),))
    provider.script(calls)
    live = await compare(conversation, (await branch(conversation))[-1])
    step, answer = live.progress.stored.replies
    drawn, found = step.tool_call_list
    passage = read_sources(found.name, found.result)[0]
    assert (drawn.source, found.source) == ("reused", "reused")
    assert sources_along([step, answer])[answer.pk][passage.id].call == found
    await async_client.aforce_login(conversation.owner)
    response = await async_client.get(f"/c/{conversation.pk}/tool/{drawn.pk}/file/0")
    assert response.content == file_tools.draw().data
    (copy,) = await in_database(lambda: imported(saved(exported(conversation), tmp_path)))
    for each in (conversation, copy):
        verification = await in_database(verify, each)
        assert (verification.verified, verification.problems()) == (4, [])

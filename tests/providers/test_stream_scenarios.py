"""Odd streams in whole runs: what runs, what is stored, and what the next request holds."""

import pytest

from agentsite import tool
from chat.agent.events import Done, Failure, ToolResult
from chat.runs import start
from chat.runs.tools import available as tools
from tests.providers.streams import DONE, call
from tests.support.provider import Call, Cut, Raw, Reply
from tests.support.runs import ask, branch, finished

PARIS, BATH = '{"address": "Paris"}', '{"address": "Bath"}'


@pytest.fixture
def ran(runs, monkeypatch):
    """The address of each tool call that really ran."""
    addresses = []

    @tool
    async def look(address: str = "here") -> str:
        """Look at a place."""
        addresses.append(address)
        return f"{address} is fine"

    monkeypatch.setattr(tools, "python_tools", lambda: [look])
    return addresses


def sent_calls(request):
    calls = [each for message in request["messages"] for each in message.get("tool_calls", [])]
    return [(each["id"], each["function"]["arguments"]) for each in calls]


def sent_results(request):
    results = [message for message in request["messages"] if message["role"] == "tool"]
    return [(message["tool_call_id"], message["content"]) for message in results]


async def test_a_call_written_as_text_is_named_and_can_be_retried(ran, conversation, provider):
    leak = ["<\uff5cDS", 'ML\uff5cinvoke name="look">']
    provider.script(Reply(*leak), Reply("```\n", *leak, "\n```"))
    await ask(conversation, "hello")
    answer = (await branch(conversation))[-1]
    assert (answer.content, answer.state, ran) == ("".join(leak), "incomplete", [])
    assert "as text, so nothing was run" in answer.notice

    await finished(await start.retry(conversation, answer.pk))
    in_code = (await branch(conversation))[-1]
    assert (in_code.state, in_code.notice) == ("complete", "")
    assert "".join(leak) in in_code.content


async def check_two_calls(frames, ran, conversation, provider):
    provider.script(Reply(*map(Raw, frames), finish="tool_calls"), Reply("done"))
    await ask(conversation, "hello")
    assert sorted(ran) == ["Bath", "Paris"]
    assert sent_calls(provider.requests[1]) == [("a", PARIS), ("b", BATH)]
    assert sent_results(provider.requests[1]) == [("a", "Paris is fine"), ("b", "Bath is fine")]


async def test_interleaved_fragments_make_two_calls(ran, conversation, provider):
    frames = [
        call(PARIS[:14], "look", id="a", index=0),
        call(BATH[:14], "look", id="b", index=1),
        call(PARIS[14:], index=0),
        call(BATH[14:], index=1),
    ]
    await check_two_calls(frames, ran, conversation, provider)


async def test_whole_calls_with_one_index_stay_apart(ran, conversation, provider):
    frames = [call(PARIS, "look", id="a", index=0), call(BATH, "look", id="b", index=0)]
    await check_two_calls(frames, ran, conversation, provider)


async def test_empty_arguments_run_once_and_go_back_as_an_object(ran, conversation, provider):
    provider.script(Reply(Raw(call("", "look", id="a", index=0))), Reply("done"))
    await ask(conversation, "hello")
    assert (ran, sent_calls(provider.requests[1])) == (["here"], [("a", "{}")])


@pytest.mark.parametrize(
    "end",
    [{"finish": "length"}, {"pieces": [Raw(DONE), Cut()]}, {"pieces": [Cut()]}],
    ids=["length", "no reason", "no end"],
)
async def test_cut_off_arguments_never_run_or_go_back(ran, conversation, provider, end):
    calls = Call("look", BATH, id="a"), Call("look", '{"address": "Par', id="b")
    provider.script(Reply(*calls, *end.get("pieces", []), finish=end.get("finish")), Reply("fine"))
    await ask(conversation, "hello")
    assert "cut off" in (await branch(conversation))[-1].notice

    await ask(conversation, "again")
    assert (ran, provider.refusals) == ([], [])
    assert sent_calls(provider.requests[1]) == [("a", BATH), ("b", "{}")]
    assert (await branch(conversation))[-1].content == "fine"


async def test_broken_arguments_in_a_finished_reply_get_an_error(ran, conversation, provider):
    provider.script(Reply(Call("look", '{"address": "Par', id="a")), Reply("sorry"))
    events = await ask(conversation, "hello")
    assert [event.is_error for event in events if isinstance(event, ToolResult)] == [True]
    assert (ran, sent_calls(provider.requests[1])) == ([], [("a", "{}")])


async def test_a_body_that_just_ends_is_a_failure(runs, conversation, provider):
    provider.script(Reply("The total is", Cut()), Reply("never asked for"))
    events = await ask(conversation, "hello")
    answer = (await branch(conversation))[-1]
    assert [type(event) for event in events if isinstance(event, Done | Failure)] == [Failure]
    assert (answer.content, answer.state, len(provider.requests)) == ("The total is", "failed", 1)
    assert "cut off" in answer.notice


async def test_calls_with_one_id_keep_their_own_results(ran, conversation, provider):
    places = ["Paris", "Bath", "杭州"]
    provider.script(*(Reply(Call("look", {"address": place}, id="call_0")) for place in places))
    provider.script(Reply("done"), Reply("fine"))
    await ask(conversation, "hello")
    await ask(conversation, "again")

    cards = [card for message in await branch(conversation) for card in message.tool_calls.all()]
    results = [(card.call_id, card.result) for card in cards]
    assert [result for _, result in results] == [f"{place} is fine" for place in places]
    assert len(dict(results)) == 3
    sent = [sent_results(request) for request in provider.requests]
    assert sent == [results[:count] for count in (0, 1, 2, 3, 3)]

"""When the provider, or the question, disagrees with the configured window."""

import pytest

from chat.agent.events import Failure, Warned
from chat.agent.window import Window
from chat.runs.refusals import TooLong
from tests.context.small_model import is_summary
from tests.context.steps import answered, assert_replays, compactions, in_turn, read, talk
from tests.runs.harness import all_rows
from tests.support.provider import Reply, Response
from tests.support.runs import ask, in_database


@pytest.mark.parametrize("names_window", [True, False])
async def test_a_wrong_window_is_learned(
    either_protocol, small, conversation, monkeypatch, names_window
):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "1000000")
    small.names_window = names_window
    events = await talk(conversation, 20)
    learned_after = small.overflows
    events += await talk(conversation, 15)
    assert 1 <= small.overflows == learned_after <= 3
    assert min(b["max_tokens"] for b in either_protocol.requests if not is_summary(b)) > 1000
    await assert_replays(conversation, events)


async def test_a_new_setting_outranks_what_was_learned(small, provider, conversation, monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "1000000")
    await talk(conversation, 1)
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "20000")
    small.window = 20_000
    await talk(conversation, 1)
    assert [body["max_tokens"] for body in provider.requests[1:]] == [1600, 4000]


@pytest.mark.parametrize(
    "error",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens",
        "prompt is too long: 9000 tokens > 8192 maximum",
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
    ],
)
def test_the_window_is_read_from_the_error(error):
    assert Window(100_000, 1000).after_overflow(9000, error).size == 8192


async def test_endless_overflow_names_the_setting(either_protocol, small, conversation):
    events = await talk(conversation, 4)
    small.window = 0
    events += await ask(conversation, "hi")
    assert isinstance(events[-1], Failure)
    assert "AGENT_CONTEXT_WINDOW" in events[-1].message
    assert 2 <= small.overflows <= 5
    await assert_replays(conversation, events)
    small.window = 8000
    await answered(conversation, "hi")
    assert either_protocol.requests[-1]["max_tokens"] == 1600


async def test_usage_is_not_summed(small, provider, conversation):
    provider.script(*(Reply(read(n, 9), usage=(2000 + n * 100, 9, 0)) for n in range(5)))
    assert compactions(await answered(conversation, "Read.")) == []


async def test_usage_from_before_a_summary_is_not_used_again(small, provider, conversation):
    await talk(conversation, 7, 600)
    provider.script(Reply("Fine.", usage=(7000, 9, 0)))
    assert compactions(await talk(conversation, 1, 10)) == []
    respond, refusal = provider.respond, Response(400, {"error": {"message": "No."}})
    provider.respond = lambda body: respond(body) if is_summary(body) else refusal
    events = await ask(conversation, "More.")
    assert (len(compactions(events)), type(events[-1])) == (1, Failure)
    provider.respond = respond
    assert compactions(await answered(conversation, "hi")) == []


async def test_a_server_that_drops_history_is_named(small, provider, conversation):
    provider.respond = lambda body: Reply("Fine.", usage=(4096, 9, 0))
    events = await talk(conversation, 2)
    [notice] = [str(event) for event in events if isinstance(event, Warned)]
    assert "dropping history" in notice
    assert "AGENT_CONTEXT_WINDOW=4096" in notice
    await assert_replays(conversation, events)


async def test_a_question_that_cannot_fit_stores_nothing(small, provider, conversation):
    before = await in_database(all_rows)
    with pytest.raises(TooLong, match=r"about 12,00\d tokens long, and the limit is \d,\d+"):
        await ask(conversation, "问" * 20_000)
    assert await in_database(all_rows) == before
    assert provider.requests == []


async def test_the_limit_leaves_room_for_the_summary_of_a_long_answer(small, conversation):
    small.answer = in_turn(["long " * 2000])
    await answered(conversation, "Go.")
    with pytest.raises(TooLong):
        await ask(conversation, "word " * 3800)

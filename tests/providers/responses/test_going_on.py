"""A conversation goes on, and verifies, when the protocol, the account or the server differs."""

import pytest

from chat.evaluation.verify import verify
from chat.models import ModelCall
from tests.context.steps import assert_replays
from tests.providers.responses.test_runs import provider  # noqa: F401
from tests.support.provider import Call, Reply, Response
from tests.support.responses import message, reasoning
from tests.support.runs import ask, branch, in_database
from tests.support.vendors import write_providers

MODEL = "openai:gpt-5.6"
FOREIGN = {"message": "The encrypted content is not yours.", "code": "invalid_encrypted_content"}
UNVERIFIED = {"message": "Your organization must be verified to generate reasoning summaries."}


@pytest.fixture
def server(runs, provider):  # noqa: F811
    return provider


async def talk(conversation, turns, model=MODEL):
    events = []
    for _ in range(turns):
        events += await ask(conversation, "Well?", model=model, thinking=True)
    assert (await in_database(verify, conversation)).problems() == []
    return events


async def test_reasoning_of_another_account_is_left_out_from_then_on(server, conversation):
    one, two, three = ([reasoning(encrypted=name), message(name)] for name in ("A", "B", "C"))
    server.script(one, Response(400, {"error": FOREIGN}), two, three)
    await assert_replays(conversation, await talk(conversation, 2))
    await talk(conversation, 1)
    sent = [
        [item["encrypted_content"] for item in body["input"] if item["type"] == "reasoning"]
        for body in server.requests
    ]
    assert sent == [[], ["A"], [], ["B"]]
    assert [each.content for each in (await branch(conversation))[1::2]] == ["A", "B", "C"]


@pytest.mark.parametrize("error", [FOREIGN, UNVERIFIED])
async def test_a_refusal_that_stays_is_tried_once_more(server, conversation, error):
    server.script(*[Response(400, {"error": error})] * 3)
    events = await talk(conversation, 1)
    assert error["message"] in events[-1].message
    assert len(server.requests) == 2


async def test_a_chat_completions_history_goes_on_for_an_unverified_organisation(
    server, conversation, monkeypatch
):
    server.script(
        Reply(Call("get_weather", {"address": "杭州"})),
        Reply("Cloudy."),
        Response(400, {"error": UNVERIFIED}),
        [message("Still.")],
        [message("Yes.")],
    )
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_PROTOCOL", "openai")
        # The server checks chat completions by DeepSeek's rules, which are not OpenAI's.
        patch.setattr(server, "_refuse", lambda problem, vendor: None)
        await ask(conversation, "Weather?", model=MODEL, thinking=False)
    await talk(conversation, 2)
    assert server.refusals == []
    assert ["summary" in body["reasoning"] for body in server.requests[2:]] == [True, False, False]
    assert (await branch(conversation))[-1].content == "Yes."


def forget_gateways():
    """As version 0.1 stored its calls."""
    for call in ModelCall.objects.all():
        del call.options["is_gateway"]
        call.save(update_fields=["options"])


@pytest.mark.parametrize("is_gateway", [True, False])
async def test_anthropic_under_another_name_verifies(
    server, conversation, monkeypatch, tmp_path, is_gateway
):
    entry = '[providers.work]\nprofile = "anthropic"\nkey_variable = "OPENAI_API_KEY"\n'
    write_providers(tmp_path, entry + (f'base_url = "{server.url}"' if is_gateway else ""))
    monkeypatch.setenv("AGENT_PROVIDER", "work")  # so AGENT_BASE_URL is its address
    monkeypatch.delenv("AGENT_PROTOCOL")
    server.script(Reply("Hello."))
    await talk(conversation, 1, "work:claude-sonnet-4-6")
    assert ("cache_control" not in server.requests[0]) == is_gateway
    await in_database(forget_gateways)
    assert (await in_database(verify, conversation)).problems() == []

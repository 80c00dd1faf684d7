"""The body for a provider on OpenAI's protocol."""

import pytest

from chat.agent.events import Passback
from chat.agent.messages import AssistantMessage
from chat.providers.profiles import PROFILES
from chat.providers.protocols import relay_parts
from tests.providers.relay.bodies import QUESTION, TOOL, asked, calling, result, sent

DETAILS = [{"type": "reasoning.text", "text": "Hm", "signature": "S"}]
SIGNATURE = {"google": {"thought_signature": "S"}}
RECORDED = AssistantMessage(
    reasoning_content="Hm",
    passback=(
        Passback("reasoning_details", {"items": DETAILS}),
        Passback("extra_content", {"id": "a", "value": SIGNATURE}),
    ),
)


def reply_as_sent(profile, reply, recorded=RECORDED, model="real"):
    request = asked(QUESTION, reply, result("a"))
    before = request.parts()
    body = sent(profile, request, recorded and {1: recorded}, model)
    assert request.parts() == before
    return body["messages"][1]


@pytest.mark.parametrize("name", [name for name, p in PROFILES.items() if p.protocol == "openai"])
def test_only_the_model_and_the_stream_change(name):
    request = asked(QUESTION | {"name": "li"}, tools=[TOOL], stop=None, novel={"a": [1.5]}, n=1)
    usage = {} if name == "mistral" else {"stream_options": {"include_usage": True}}
    assert sent(name, request) == request.body | {"model": "real", "stream": True} | usage


def test_a_longer_history_repeats_the_parts_of_the_shorter():
    loop = [QUESTION, calling("a"), result("a"), calling("b"), result("b")]
    short, long = (
        relay_parts(PROFILES["deepseek"], "m", asked(*loop[:count], tools=[TOOL]), {1: RECORDED})
        for count in (3, 5)
    )
    assert long[:-3] == short[:-1]


@pytest.mark.parametrize(
    ("profile", "recorded", "added"),
    [
        ("deepseek", RECORDED, {"reasoning_content": "Hm"}),
        ("deepseek", None, {"reasoning_content": ""}),
        ("moonshot", None, {"reasoning_content": " "}),
        ("vllm", RECORDED, {"reasoning": "Hm"}),
        ("openrouter", RECORDED, {"reasoning_details": DETAILS}),
        ("groq", RECORDED, {}),
    ],
)
def test_reasoning_goes_back_as_the_provider_wants_it(profile, recorded, added):
    assert reply_as_sent(profile, calling("a"), recorded) == calling("a", **added)
    if recorded:  # also if the client echoes what we gave it
        assert reply_as_sent(profile, calling("a", reasoning_content="Hm")) == calling("a", **added)


def test_mistral_gets_its_thinking_as_a_part():
    reply = reply_as_sent("mistral", calling("a", content="So"), model="magistral-small")
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    assert reply["content"] == [thinking, {"type": "text", "text": "So"}]


def test_gemini_gets_a_signature_on_the_first_call():
    for recorded, extra in [(RECORDED, SIGNATURE), (None, PROFILES["gemini"].unsigned_calls)]:
        calls = reply_as_sent("gemini", calling("a", "b"), recorded)["tool_calls"]
        assert [call.get("extra_content") for call in calls] == [extra, None]


def test_the_callers_own_reasoning_stays():
    reply = calling("a", reasoning_content="Mine", reasoning_details=[{"type": "mine"}])
    reply["tool_calls"][0]["extra_content"] = {"mine": 1}
    for profile in ("deepseek", "openrouter", "gemini", "compatible"):
        assert reply_as_sent(profile, reply) == reply

"""The body for a provider on Anthropic's protocol."""

import pytest

from chat.agent.events import Passback
from chat.agent.messages import AssistantMessage
from chat.providers.anthropic.stream import PASSBACK
from chat.providers.relay.errors import RelayError
from tests.providers.relay.bodies import QUESTION, TOOL, asked, calling, picture, result, sent

THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": "S"}
SIGNED = AssistantMessage(
    passback=(Passback(PASSBACK, {"characters": 0, "calls": 0, "block": THOUGHT}),)
)
SCHEMA = {"type": "object", "additionalProperties": False}


def translated(*messages, model="claude-sonnet-4-6", replies=None, **fields):
    return sent("anthropic", asked(*messages, **fields), replies, model)


def text(words):
    return {"type": "text", "text": words}


def test_a_tool_loop_with_pictures_and_signed_thinking():
    body = translated(
        {"role": "system", "content": "One"},
        picture("data:image/png;base64,AAAA", detail="auto"),
        picture("https://example.com/a.png"),
        calling("a", "b", refusal=None, annotations=[], reasoning_content="Hm"),
        result("a"),
        result("b", ""),
        {"role": "developer", "content": [text("Two")]},
        tools=[TOOL],
        replies={3: SIGNED},
    )
    call = {"type": "tool_use", "name": "weather", "input": {"city": "北京"}}
    data = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    address = {"type": "url", "url": "https://example.com/a.png"}
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [text("Sunny")]},
        {"type": "tool_result", "tool_use_id": "b"},
    ]
    assert body == {
        "model": "claude-sonnet-4-6",
        "stream": True,
        "max_tokens": 32_000,
        "system": [text("One"), text("Two")],
        "tools": [{"name": "weather", "input_schema": {"type": "object"}}],
        "messages": [
            {"role": "user", "content": [{"type": "image", "source": data}]},
            {"role": "user", "content": [{"type": "image", "source": address}]},
            {"role": "assistant", "content": [THOUGHT, call | {"id": "a"}, call | {"id": "b"}]},
            {"role": "user", "content": results},
        ],
    }


@pytest.mark.parametrize(
    ("fields", "added"),
    [
        ({"n": 1, "presence_penalty": 0.0, "logprobs": False, "seed": None, "logit_bias": {}}, {}),
        ({"response_format": {"type": "text"}, "parallel_tool_calls": True, "top_p": 1}, {}),
        ({"max_tokens": 5, "max_completion_tokens": 9}, {"max_tokens": 9}),
        ({"stop": "END", "temperature": 0}, {"stop_sequences": ["END"], "temperature": 0}),
        ({"user": "li"}, {"metadata": {"user_id": "li"}}),
        ({"tool_choice": "required"}, {"tool_choice": {"type": "any"}}),
        ({"tool_choice": "none", "parallel_tool_calls": False}, {"tool_choice": {"type": "none"}}),
        (
            {"tool_choice": TOOL, "parallel_tool_calls": False},
            {"tool_choice": {"type": "tool", "name": "weather", "disable_parallel_tool_use": True}},
        ),
        ({"reasoning_effort": "none"}, {"thinking": {"type": "disabled"}}),
        (
            {
                "reasoning_effort": "high",
                "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
            },
            {
                "thinking": {"type": "adaptive"},
                "output_config": {
                    "effort": "high",
                    "format": {"type": "json_schema", "schema": SCHEMA},
                },
            },
        ),
    ],
)
def test_an_option_is_translated(fields, added):
    assert translated(tools=[TOOL], **fields) == translated(tools=[TOOL]) | added


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"seed": 0}, "seed"),
        ({"logprobs": True}, "logprobs"),
        ({"frequency_penalty": 0.5}, "frequency_penalty"),
        ({"novel": False}, "novel"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"reasoning_effort": "utmost"}, "reasoning_effort"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"messages": [QUESTION | {"name": "li"}]}, "messages[0].name"),
        (
            {"messages": [picture("data:image/bmp;base64,AA")]},
            "messages[0].content[0].image_url.url",
        ),
        (
            {"messages": [calling("a", arguments="{")]},
            "messages[0].tool_calls[0].function.arguments",
        ),
    ],
)
def test_what_has_no_translation_is_refused_by_name(fields, param):
    with pytest.raises(RelayError) as raised:
        translated(**fields)
    assert (raised.value.status, raised.value.param) == (400, param)


def test_a_budget_fits_the_limit_and_needs_a_loop_that_began_with_thinking():
    loop = QUESTION, calling("a"), result("a")
    fields = {"model": "claude-haiku-4-5", "reasoning_effort": "high", "max_tokens": 3000}
    thinking = translated(*loop, replies={1: SIGNED}, **fields)["thinking"]
    assert thinking == {"type": "enabled", "budget_tokens": 2000}
    assert translated(*loop, **fields)["thinking"] == {"type": "disabled"}

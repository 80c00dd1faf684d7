"""What is sent to `/responses`, for our own runs and for callers of `/v1/`."""

import json
from dataclasses import replace

import pytest

from chat.agent.context import Request, derive_request
from chat.agent.messages import AssistantMessage, ToolUse, UserMessage
from chat.inspection.cards import Card
from chat.inspection.parts import read_parts
from chat.providers.catalog import Provider
from chat.providers.profiles import PROFILES, RESPONSES_PROFILES
from chat.providers.protocols import body_parts, relay_parts
from chat.providers.relay.errors import RelayError
from tests.providers.relay.bodies import QUESTION, TOOL, asked, calling, picture, result
from tests.providers.responses.test_stream import EVENTS, read
from tests.providers.test_switching import PICTURE, TOOLS, at, parts, turns
from tests.support.responses import check, stream

PROFILE = RESPONSES_PROFILES["openai"]
OPENAI = Provider("openai", PROFILE, "", "gpt-5.6")
REPLY = replace(read(stream(EVENTS)).message, model=OPENAI.model_name)
IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,iVBORw==", "detail": "auto"}


def checked(body):
    return check(json.loads(b"".join(body)), {("gpt-5.6", "SEALED")})


def relayed(request, replies=None):
    return checked(relay_parts(PROFILE, "gpt-5.6", request, replies or {}))


def test_a_whole_request():
    assert checked(parts(OPENAI, [UserMessage("这是?", (PICTURE,))])) == {
        "model": "gpt-5.6",
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": "high", "summary": "auto"},
        "max_output_tokens": 32_768,
        "instructions": "Be brief.",
        "tools": [
            {
                "type": "function",
                "name": "get_weather",
                "description": "The weather.",
                "parameters": TOOLS[0].parameters,
                "strict": False,
            }
        ],
        "input": [
            {
                "type": "message",
                "role": "user",
                "content": [{"type": "input_text", "text": "这是?"}, IMAGE],
            }
        ],
    }


@pytest.mark.parametrize(
    ("model", "off"),
    [
        ("gpt-5.6", "none"),
        ("gpt-5-mini", "minimal"),
        ("gpt-5.3-codex", "low"),
        ("gpt-5.5-pro", "medium"),
        ("gpt-5-pro", "high"),
        ("gpt-6-astra", "low"),
        ("o3-pro", "low"),
        ("gpt-4.1", None),
    ],
)
def test_thinking_off_asks_for_the_least_that_the_model_takes(model, off):
    body = checked(parts(replace(OPENAI, model=model), [UserMessage("Hi")], thinking=False))
    assert (body.get("reasoning"), "include" in body) == (off and {"effort": off}, bool(off))


def test_a_schema_is_asked_for_in_text_format():
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    options = replace(OPENAI.options(False, ""), output_schema=schema)
    body = checked(body_parts(PROFILE, derive_request([UserMessage("Hi")], "", (), options)))
    closed = schema | {"required": ["n"], "additionalProperties": False}
    wanted = {"type": "json_schema", "name": "answer", "strict": True, "schema": closed}
    assert body["text"] == {"format": wanted}


def test_the_pictures_of_a_tool_go_in_its_output(monkeypatch):
    monkeypatch.setattr(ToolUse, "pictures", [PICTURE])
    history = derive_request([UserMessage("Hi"), REPLY], "", (), OPENAI.options(False, ""))
    request = Request("", history.messages, (), history.options)
    assert checked(body_parts(PROFILE, request))["input"][-1]["output"][1] == IMAGE


def test_a_switch_from_any_provider_gives_a_valid_request():
    for name in PROFILES:
        assert "SIGNED" not in str(checked(parts(OPENAI, [*turns(at(name), 1), UserMessage("Go")])))


def test_encrypted_reasoning_and_phases_go_only_to_their_model_in_their_protocol():
    history = [UserMessage("Hi"), REPLY]
    assert b"SEALED" in b"".join(parts(OPENAI, history))
    for other in (replace(OPENAI, model="gpt-5.5"), *map(at, PROFILES)):
        body = b"".join(parts(other, history))
        assert b"SEALED" not in body
        assert b"commentary" not in body


def test_inspect_reads_each_item():
    found = read_parts(b"".join(parts(OPENAI, [UserMessage("Hi"), REPLY])), PROFILE.recorded_name)
    blocks = [block for part in found.messages for block in Card(part).blocks]
    assert found.system.value == "Be brief."
    assert [block.label or block.name or block.text for block in blocks] == [
        *("Hi", "reasoning", "reasoning", "encrypted_content", "我查一下 🌧", "phase"),
        *("call", "call", "result of", "result of"),
    ]


def test_a_callers_options_are_translated():
    named = {"name": "n", "schema": {"type": "object"}}
    body = relayed(
        asked(
            picture(IMAGE["image_url"]),
            tools=[TOOL],
            tool_choice={"type": "function", "function": {"name": "weather"}},
            response_format={"type": "json_schema", "json_schema": named},
            reasoning_effort="low",
            max_tokens=1,
            presence_penalty=0,
            temperature=0,
        )
    )
    assert body["tools"] == [
        {"type": "function", "description": "", "strict": False} | TOOL["function"]
    ]
    assert body["tool_choice"] == {"type": "function", "name": "weather"}
    assert body["text"] == {"format": {"type": "json_schema", "strict": False, **named}}
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert (body["max_output_tokens"], body["temperature"]) == (16, 0)
    assert body["input"][0]["content"] == [IMAGE]


def test_the_reasoning_that_a_caller_dropped_is_put_back():
    request = asked(QUESTION, calling("a", "b", content=REPLY.content), result("a"), result("b"))
    items = relayed(request, {1: REPLY})["input"]
    assert (items[1]["encrypted_content"], items[2]["phase"]) == ("SEALED", "commentary")
    assert len(relayed(request, {1: AssistantMessage()})["input"]) == len(items) - 1


@pytest.mark.parametrize("fields", [{"seed": 1}, {"stop": ["x"]}, {"store": True}])
def test_what_has_no_translation_is_refused_by_name(fields):
    with pytest.raises(RelayError) as raised:
        relayed(asked(**fields))
    assert [raised.value.param] == [*fields]

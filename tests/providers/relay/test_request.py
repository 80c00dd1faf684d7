"""What is refused in a caller's body, and how a history is known again."""

import json

import pytest

from chat.agent.events import ToolResult
from chat.agent.messages import AssistantMessage, Picture, ToolUse, UserMessage
from chat.providers.relay.errors import RelayError
from chat.providers.relay.history import read_history
from chat.providers.relay.request import read_request
from tests.providers.relay.bodies import QUESTION, TOOL, asked, calling, picture, result, sent


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"model": None}, "model"),
        ({"model": "a\0"}, "model"),
        ({"messages": []}, "messages"),
        ({"messages": ["Hi"]}, "messages[0]"),
        ({"messages": [{"role": "robot"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": 1}]}, "messages[0].content"),
        ({"messages": [{"role": "user", "content": [{}]}]}, "messages[0].content[0].type"),
        ({"messages": [QUESTION, {"role": "tool"}]}, "messages[1].tool_call_id"),
        (
            {"messages": [calling("a", arguments={})]},
            "messages[0].tool_calls[0].function.arguments",
        ),
        ({"stream": "yes"}, "stream"),
        ({"stream_options": {"include_usage": 1}}, "stream_options.include_usage"),
        ({"n": 2}, "n"),
        ({"modalities": ["text", "audio"]}, "modalities"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"tools": [{"type": "custom"}]}, "tools[0].type"),
    ],
)
def test_a_bad_field_is_named(fields, param):
    with pytest.raises(RelayError) as raised:
        asked(**fields)
    error = raised.value.body()["error"]
    assert (raised.value.status, error["type"]) == (400, "invalid_request_error")
    assert error["param"] == param
    assert param in error["message"]


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "not valid JSON"),
        (b"\xff", "UTF-8"),
        (b"[]", "must be an object"),
        (b'{"a": NaN}', "NaN is not a finite"),
        (b'{"a": -1e999}', "-1e999 is not a finite"),
        (b'{"a": ' + b"9" * 5000 + b"}", "more than 100 digits"),
        (b"[" * 100_000, "nested more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_cannot_be_read_says_why(raw, cause):
    with pytest.raises(RelayError, match=cause):
        read_request(raw)


def test_nul_and_half_a_pair_go_on_as_written_and_are_stored_repaired():
    message = {"role": "user", "content": "a\0\\\ud83d"}
    request = asked(message, seed=2**70)
    assert sent("openai", request)["messages"] == [message]
    assert read_request(b"".join(request.parts())) == request
    assert read_history(request).turns[0].message == UserMessage("a\ufffd\\\ufffd")


def test_a_wrong_value_anywhere_is_taken_or_refused_and_breaks_nothing():
    def variants(value):
        yield from (None, True, -1, "", "x", [], [[]], [{}], {}, {"type": []})
        if isinstance(value, dict):
            yield from (value | {key: new} for key in value for new in variants(value[key]))
        elif isinstance(value, list):
            for place, item in enumerate(value):
                yield from ([*value[:place], new, *value[place + 1 :]] for new in variants(item))

    words = {"role": "assistant", "content": [{"type": "refusal", "refusal": "No"}], "refusal": ""}
    messages = [picture("data:image/png;base64,AAAA"), calling("a"), result("a"), words]
    schema = {"type": "json_schema", "json_schema": {"description": "d", "schema": {}}}
    options = ("stop", "user", "thinking", "output_config", "max_tokens", "reasoning_effort")
    body = asked(*messages, tools=[TOOL], tool_choice="auto", response_format=schema).body
    outcomes = set()
    for changed in variants(body | dict.fromkeys((*options, "stream_options", "service_tier"))):
        try:
            request = read_request(json.dumps(changed).encode())
            read_history(request)
            outcomes |= {sent(profile, request)["stream"] for profile in ("gemini", "anthropic")}
        except RelayError as error:
            outcomes.add(error.status)
    assert outcomes == {True, 400}


def test_key_order_and_streaming_do_not_count_for_replay():
    digest = asked(seed=1, top_p=0.5).digest()
    assert asked(top_p=0.5, seed=1, stream=True, stream_options={}).digest() == digest
    assert asked(seed=2, top_p=0.5).digest() != digest


def test_messages_become_plain_values():
    system = {"role": "developer", "content": "Be brief."}
    pictures = picture("data:image/png;base64,AAAA"), picture("https://example.com/a.png")
    loop = calling("a", "b", arguments="{}"), result("b"), result("lost", "?")
    history = read_history(asked(system, *pictures, *loop, system))
    calls = ToolUse("a", "weather", "{}"), ToolUse("b", "weather", "{}", ToolResult("b", "Sunny"))
    assert history.system == "Be brief."
    assert [(turn.index, turn.role, turn.message) for turn in history.turns] == [
        (1, "user", UserMessage("", (Picture("picture-1.png", "image/png", bytes(3)),))),
        (2, "user", UserMessage("[image_url: https://example.com/a.png]")),
        (3, "assistant", AssistantMessage(tool_calls=calls)),
        (5, "tool", UserMessage("?")),
        (6, "developer", UserMessage("Be brief.")),
    ]


def test_a_reply_is_known_again_however_a_client_respells_it():
    reply = AssistantMessage("So ", "Hm", (ToolUse("a", "weather", '{"b":1,"a":"\\u5317"}'),))
    expected = read_history(asked(QUESTION)).reply_digest(reply)

    def digest(question=QUESTION, id="a", arguments='{"a": "北", "b": 1}', content="So", **fields):
        echo = calling(id, arguments=arguments, content=content, **fields)
        return read_history(asked(question, echo, result(id))).turns[1].digest

    in_parts = QUESTION | {"content": [{"type": "text", "text": QUESTION["content"]}]}
    assert digest() == digest(in_parts, refusal=None, annotations=[]) == expected
    assert digest(content=[{"type": "text", "text": "So "}], reasoning_content="Hm") == expected
    others = digest(QUESTION | {"content": "?"}), digest(id="b"), digest(arguments="{}")
    assert len({expected, *others, digest(content=None)}) == 5

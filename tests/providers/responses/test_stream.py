"""Responses streams: real ones where the folder is present, and what other servers make of them."""

import json
from random import Random

import pytest

from chat.agent.events import Done, Failure, FailureKind, StopReason, Usage
from chat.agent.output import json_in
from chat.providers.emitter import FILTERED, REFUSED
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.responses.request import write_reply
from tests.providers import streams
from tests.providers.test_recordings import REASONS, STREAMS
from tests.support.responses import call, event, events, message, reasoning, stream

RECORDINGS = STREAMS.parent / "responses"
PROFILE = "openai+responses"
USAGE = Usage(input=100, output=20, cached=60, reasoning=5, cache_written=10)
ITEMS = (
    reasoning("先查天气", "Then add.", encrypted="SEALED"),
    message("我查一下 🌧", "commentary"),
    call("a", "get_weather", '{"address":"杭州"}'),
    call("b", "calculate", "{}"),
)
EVENTS = events(*ITEMS)


def read(*chunks, status=200):
    return streams.read(*chunks, profile=PROFILE, status=status)


def sent_back(result):
    return write_reply(RECORDED_PROFILES[PROFILE], result.message)


def without(*endings):
    return stream(each for each in EVENTS if not each["type"].endswith(endings))


def with_field(key, value):
    return stream(each | {key: value(n)} if key in each else each for n, each in enumerate(EVENTS))


def rotated():
    head, *rest = stream(EVENTS).split(b': "item_')
    return head + b"".join(b': "%d' % number + part for number, part in enumerate(rest))


def last_lists(items):
    return stream([*EVENTS[:-1], events(*items)[-1]])


@pytest.mark.parametrize("path", sorted(RECORDINGS.glob("*.sse")), ids=lambda path: path.stem)
def test_a_recording_gives_what_it_holds_however_it_is_split(path):
    body, about = path.read_bytes(), json.loads(path.with_suffix(".json").read_text("utf-8"))
    result, expected = read(body), about["expected"]
    assert result.message.content == expected["text"]
    assert "".join(result.words[0].split()) == "".join(expected["reasoning"].split())
    assert result.calls == [(c["id"], c["name"], c["arguments"]) for c in expected["tool_calls"]]
    kept = [item for each in result.message.passback for item in each.data["items"]]
    encrypted = [item["encrypted_content"] for item in kept if item["type"] == "reasoning"]
    assert encrypted == about["extra"].get("encrypted", [])
    if expected["error"]:
        assert expected["error"]["message"] in result.ending.message
    else:
        assert result.ending.reason == REASONS[expected["finish_reason"]]
        assert result.ending.usage == Usage(**expected["usage"])
    assert read(*(body[at : at + 1] for at in range(len(body)))) == result
    assert read(*streams.split(body, Random(4))) == result


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="needs the recorded streams")
def test_a_reply_goes_back_as_in_the_recorded_request():
    result = read((RECORDINGS / "openai-reasoning-tool-1.sse").read_bytes())
    theirs = json.loads((RECORDINGS / "openai-reasoning-tool-2.request.json").read_text("utf-8"))
    assert sent_back(result) == theirs["input"][1:3]


def test_a_stream_gives_the_same_when_split_at_any_byte():
    body = stream(events(reasoning("想", encrypted="S"), message("雨🌧"), call("a", "f", "{}")))
    whole = read(body)
    assert (whole.words, whole.calls) == (("想", "雨🌧"), [("a", "f", "{}")])
    assert all(read(body[:at], body[at:]) == whole for at in range(len(body)))


FORMS = {
    "as OpenAI sends it": stream(EVENTS),
    "no event lines, and [DONE]": b"".join(streams.frame(**e) for e in EVENTS) + streams.DONE,
    "no deltas": without("delta"),
    "no added": without("added"),
    "only whole items": without("delta", "added", "text.done", "part.done", "arguments.done"),
    "only the last event": stream(EVENTS[-1:]),
    "no done events": without("done"),
    "rotating ids": rotated(),
    "one index for all": with_field("output_index", lambda n: 0),
    "no index": with_field("output_index", lambda n: None),
    "nothing in the last event": last_lists(()),
    "no reasoning in the last event": last_lists(ITEMS[1:]),
    "one JSON object": json.dumps(EVENTS[-1]["response"]).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_word_comes_once_and_each_item_goes_back_in_order(form):
    result = read(FORMS[form])
    assert result.words == ("先查天气\n\nThen add.", "我查一下 🌧")
    assert result.ending == Done(StopReason.TOOL_USE, USAGE)
    is_from_last = form in ("only the last event", "no done events", "one JSON object")
    assert sent_back(result) == [
        {
            "type": "reasoning",
            "summary": ITEMS[0]["summary"],
            "encrypted_content": "ANOTHER" if is_from_last else "SEALED",
        },
        {"type": "message", "role": "assistant", "content": "我查一下 🌧", "phase": "commentary"},
        *ITEMS[2:],
    ]


def test_reasoning_that_is_only_in_the_last_event_keeps_its_place():
    found = events(message("Hi"))[:-1] + events(reasoning(encrypted="S"), message("Hi"))[-1:]
    assert [item["type"] for item in sent_back(read(stream(found)))] == ["reasoning", "message"]


def test_each_message_keeps_its_own_phase():
    result = read(stream(events(message("Wait.", "commentary"), message("Done.", "final_answer"))))
    phases = [(item["content"], item["phase"]) for item in sent_back(result)]
    assert phases == [("Wait.", "commentary"), ("Done.", "final_answer")]
    assert result.message.content == "Wait.Done."  # as the official SDK's `output_text`


def test_a_structured_answer_is_found_after_commentary_with_braces():
    items = message("I will fill in {city}.", "commentary"), message('{"a":1}', "final_answer")
    assert json_in(read(stream(events(*items))).message.content) == '{"a":1}'


def test_messages_without_a_phase_are_one_text():
    assert read(stream(events(message("Clo"), message("udy.")))).message.content == "Cloudy."


@pytest.mark.parametrize("subject", [b"response.reasoning_text.", b"response.reasoning."])
def test_raw_reasoning_is_shown_and_goes_back(subject):
    body = stream(events(reasoning(raw=["Let me see."]), message("Hi")))
    result = read(body.replace(b"response.reasoning_text.", subject))
    assert result.words == ("Let me see.", "Hi")
    assert sent_back(result)[0]["content"] == [{"type": "reasoning_text", "text": "Let me see."}]


def test_reasoning_with_nothing_after_it_or_nothing_in_it_does_not_go_back():
    result = read(stream(events(reasoning("Hm"), message("Hi"), reasoning(encrypted="S"))))
    assert sent_back(result) == [{"type": "message", "role": "assistant", "content": "Hi"}]


def test_a_refusal_and_a_filter_keep_their_words():
    refused = read(stream(events(message("I cannot.", kind="refusal"))))
    assert (refused.words[1], refused.ending) == (
        "I cannot.",
        Done(StopReason.OTHER, USAGE, REFUSED),
    )
    details = {"reason": "content_filter"}
    cut = read(stream(events(message("So"), status="incomplete", incomplete_details=details)))
    assert (cut.words[1], cut.ending) == ("So", Done(StopReason.OTHER, USAGE, FILTERED))


@pytest.mark.parametrize(
    ("reason", "stop"),
    [("max_output_tokens", StopReason.MAX_TOKENS), ("steered", StopReason.OTHER)],
)
def test_the_calls_of_an_incomplete_reply_do_not_run(reason, stop):
    found = events(
        call("a", "f", '{"x'), status="incomplete", incomplete_details={"reason": reason}
    )
    assert read(stream(found)).ending.reason is stop


@pytest.mark.parametrize("end", [b"", streams.DONE])
def test_a_stream_that_stops_inside_a_call_fails(end):
    assert isinstance(read(stream(events(ITEMS[2])[:3]) + end).ending, Failure)


@pytest.mark.parametrize(
    ("code", "status", "kind"),
    [
        ("server_error", 500, FailureKind.TRANSIENT),
        ("rate_limit_exceeded", 429, FailureKind.TRANSIENT),
        ("context_length_exceeded", 400, FailureKind.OVERFLOW),
        ("insufficient_quota", 429, FailureKind.FINAL),
    ],
)
def test_an_error_means_the_same_in_each_of_its_forms(code, status, kind):
    error = {"code": code, "message": "Their words."}
    failed = events(status="failed", error=error)
    for result in (
        read(stream(failed)),
        read(stream([{"type": "error", **error}])),
        read(stream([{"type": "error", "error": error}])),
        read(json.dumps(failed[-1]["response"]).encode()),
        read(json.dumps({"error": error}).encode(), status=status),
    ):
        assert (result.ending.kind, "Their words." in result.ending.message) == (kind, True)


def test_hosted_tools_and_unknown_events_are_passed_over():
    found = events({"type": "web_search_call"}, message("Hi"))
    result = read(stream([event("something.new", delta=3), *found]))
    assert (result.words, result.ending) == (("", "Hi"), Done(StopReason.END_TURN, USAGE))


def test_no_value_of_the_wrong_type_raises():
    def spoiled(value):
        yield from (None, 1.5, "x", [[]], {"a": {}})
        if isinstance(value, dict):
            yield from (value | {key: odd} for key in value for odd in spoiled(value[key]))
        elif isinstance(value, list):
            yield from ([odd] for each in value for odd in spoiled(each))

    found = events(reasoning("a", encrypted="S"), message("b"), call("c", "f", "{}"))
    frames = [streams.frame(**each) for each in found]
    for at, each in enumerate(found):
        for odd in spoiled(each):
            read(*frames[:at], b"data: %b\n\n" % json.dumps(odd).encode(), *frames[at + 1 :])

"""A provider's stream, through our events, as the official SDK reads it."""

import json

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from chat.agent.accumulator import Accumulator
from chat.agent.messages import AssistantMessage
from chat.providers.profiles import PROFILES
from chat.providers.reader import Reader
from chat.providers.relay.errors import RelayError
from chat.providers.relay.reply import ChunkWriter, completion
from chat.providers.tape import Closed, Opened
from tests.providers.streams import DONE, call, delta, finish, frame, text
from tests.providers.test_recordings import STREAMS, Recording

USAGE = frame(choices=[], usage={"prompt_tokens": 3, "completion_tokens": 2})


def events_of(*chunks, profile="compatible", status=200):
    reader = Reader(PROFILES[profile])
    pieces = (Opened(status, "text/event-stream"), *chunks, Closed())
    return [event for piece in pieces for event in reader.feed(piece)]


def frames_of(events, include_usage=True):
    stream = b"".join(map(ChunkWriter("id", "model", 1, include_usage).write, events))
    return [each.removeprefix("data: ") for each in stream.decode().splitlines() if each]


def summary(answer):
    (choice,) = answer.choices
    message = choice.message
    return {
        "role": message.role,
        "text": message.content or "",
        "refusal": message.refusal,
        "reasoning": getattr(message, "reasoning_content", ""),
        "calls": [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ()],
        "finish": choice.finish_reason,
        "logprobs": choice.logprobs and [each.token for each in choice.logprobs.content],
        "usage": answer.usage and (answer.usage.prompt_tokens, answer.usage.completion_tokens),
    }


def accumulated(events):
    """Also checks each chunk against OpenAI's types, and that the whole completion agrees."""
    *frames, last = frames_of(events)
    state = ChatCompletionStreamState()
    for each in frames:
        state.handle_chunk(ChatCompletionChunk.model_validate_json(each))
    whole = ChatCompletion.model_validate(completion("id", "model", 1, events))
    assert last == "[DONE]"
    assert summary(state.current_completion_snapshot) == summary(whole)
    return summary(whole)


@pytest.mark.parametrize("path", sorted(STREAMS.glob("*.sse")), ids=lambda path: path.stem)
def test_a_recording_accumulates_to_its_answer(path):
    recording = Recording(path)
    expected, usage = recording.expected, recording.usage()
    events = events_of(recording.body, profile=recording.profile, status=recording.about["status"])
    if expected["error"]:
        said = json.loads(frames_of(events)[-1])["error"]["message"]
        assert expected["error"]["message"] in said
        return
    words = recording.extra.get("think_split") or expected
    is_cut = expected["finish_reason"] == "length"
    assert accumulated(events) == {
        "role": "assistant",
        "text": words["text"],
        "refusal": recording.extra.get("refusal"),
        "reasoning": words["reasoning"],
        "calls": [
            (each["id"] or f"call_{number}", each["name"], each["arguments"] or "{}")
            for number, each in enumerate(expected["tool_calls"], 1)
        ],
        "finish": "length" if is_cut else "tool_calls" if expected["tool_calls"] else "stop",
        "logprobs": None,
        "usage": usage and (usage.input, usage.output),
    }


def logprob(token):
    logprobs = {"content": [{"token": token, "logprob": -0.5, "top_logprobs": []}]}
    return frame(choices=[{"delta": {"content": token}, "logprobs": logprobs}])


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (
            delta(reasoning="想") + text("你\u2028", '"好') + finish() + USAGE,
            {"reasoning": "想", "text": '你\u2028"好', "finish": "stop", "usage": (3, 2)},
        ),
        (
            call("", "f", id="a", index=1) + call('{"x":1}', "g", id="b", index=2) + finish(),
            {"calls": [("a", "f", "{}"), ("b", "g", '{"x":1}')], "finish": "tool_calls"},
        ),
        (call("", "f", id="a") + finish("length"), {"calls": [("a", "f", "")], "finish": "length"}),
        (call("{", "f", id="a") + finish("safety"), {"finish": "content_filter"}),
        (text("I") + finish("refusal"), {"text": "I", "finish": "content_filter"}),
        (delta(refusal="No") + finish(), {"text": "", "refusal": "No", "finish": "stop"}),
        (logprob("a") + logprob("b") + finish(), {"text": "ab", "logprobs": ["a", "b"]}),
        (finish(), {"role": "assistant", "text": "", "usage": None}),
    ],
    ids=["words", "calls", "cut", "filtered", "declined", "refusal", "logprobs", "empty"],
)
def test_a_stream_accumulates_to_its_answer(stream, expected):
    answer = accumulated(events_of(stream, DONE))
    assert {key: answer[key] for key in expected} == expected


def test_logprobs_are_no_part_of_the_message():
    """Or a reply that 0.1.0 stored would differ from its recording."""
    reply = Accumulator()
    for event in events_of(logprob("a"), finish(), DONE):
        reply.add(event)
    assert reply.message() == AssistantMessage("a")


def test_the_role_comes_first_and_usage_only_if_asked_for():
    frames = frames_of(events_of(text("Hi"), finish(), USAGE, DONE), include_usage=False)
    deltas = [json.loads(each)["choices"][0]["delta"] for each in frames[:-1]]
    assert deltas == [{"role": "assistant", "content": None}, {"content": "Hi"}, {}]
    assert "usage" not in "".join(frames)


def test_a_stream_that_breaks_ends_with_an_error():
    *_, words, last = frames_of(events_of(text("Hi")))
    assert "Hi" in words
    assert openai.types.ErrorObject.model_validate(json.loads(last)["error"]).type == "server_error"


@pytest.mark.parametrize(
    ("status", "words", "expected"),
    [
        (400, "maximum context length is 8", (400, "context_length_exceeded")),
        (422, "Bad field", (400, "request_refused")),
        (401, "Bad key", (502, "key_refused")),
        (429, "Slow down", (429, "rate_limit_exceeded")),
        (503, "Busy", (502, "server_fault")),
    ],
)
def test_a_providers_error_gets_the_status_that_clients_expect(status, words, expected):
    events = events_of(json.dumps({"error": {"message": words}}).encode(), status=status)
    with pytest.raises(RelayError, match=words) as raised:
        completion("id", "model", 1, events)
    assert (raised.value.status, raised.value.code) == expected

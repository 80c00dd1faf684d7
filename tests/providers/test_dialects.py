"""Each kind of quirk in OpenAI-style streams, in a stream made by hand."""

import pytest

from chat.agent.events import Done, Failure, Passback, StopReason, Usage
from chat.providers.emitter import CUT_OFF, EMPTY, FILTERED, NOT_RUN, REFUSED, WINDOW_FULL
from tests.providers.streams import DONE, call, delta, finish, frame, read, text

HM = {"type": "reasoning.text", "text": "hm"}
THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
SUMMARY = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]}
COUNTS = {"prompt_tokens": 10, "completion_tokens": 5}


@pytest.mark.parametrize(
    "body",
    [
        delta(reasoning_content="hm") + text("好"),
        delta(reasoning="hm", reasoning_content="", content="好", refusal="", tool_calls=None),
        delta(reasoning="hm", reasoning_content="hm", reasoning_details=[HM]) + text("好"),
        delta(reasoning_details=[HM, {"type": "reasoning.encrypted", "data": "x"}]) + text("好"),
        delta(reasoning_details=[{"type": "reasoning.summary", "summary": "hm"}]) + text("好"),
        delta(content=[THINKING, {"type": "reference"}, {"type": "text", "text": "好"}]),
        delta(content=[THINKING], reasoning="hm") + text("好"),
        delta(content=[SUMMARY]) + text("好"),
        frame(choices=[{"message": {"reasoning": "hm", "content": "好"}}]),
        frame(choices=[{"text": "<think>hm</think>好"}]),
        delta(reasoning="hm", content="好") + finish(message={"content": "好"}, text="好"),
        frame(choices=[], prompt_filter_results=[{}])
        + delta(reasoning="hm", content="好")
        + frame(choices=[{"content_filter_results": {}}]),
        b": waiting\r\n\r\n" + delta(reasoning="hm", content="好").replace(b"\n", b"\r\n"),
        frame(choices=[{"delta": {"reasoning": "hm", "content": "好"}, "finish_reason": "eos"}]),
    ],
)
def test_words_are_read_once_wherever_they_are(body):
    result = read(body, DONE)
    assert (result.words, result.ending) == (("hm", "好"), Done(StopReason.END_TURN))


@pytest.mark.parametrize(
    ("body", "usage"),
    [
        (frame(choices=[], usage=COUNTS), Usage(10, 5)),
        (frame(x_groq={"usage": COUNTS}), Usage(10, 5)),
        (finish(usage=COUNTS | {"cached_tokens": 4}), Usage(10, 5, cached=4)),
        (frame(usage=COUNTS | {"prompt_cache_hit_tokens": 4}), Usage(10, 5, cached=4)),
        (
            frame(usage=COUNTS | {"prompt_tokens_details": {"cache_write_tokens": 3}}),
            Usage(10, 5, cache_written=3),
        ),
        (
            frame(usage=COUNTS | {"cache_read_input_tokens": 4, "cache_creation_input_tokens": 3}),
            Usage(10, 5, cached=4, cache_written=3),
        ),
        (frame(usage=COUNTS | {"reasoning_tokens": 2, "total_tokens": 15}), Usage(10, 5, 0, 2)),
        (frame(usage=COUNTS | {"reasoning_tokens": 2, "total_tokens": 17}), Usage(10, 7, 0, 2)),
        (frame(usage=COUNTS | {"total_tokens": 17}), Usage(10, 7, 0, 2)),
        (frame(usage=COUNTS | {"total_tokens": 99, "prompt_audio_seconds": 3}), Usage(10, 5)),
        (
            frame(usage=COUNTS) + frame(usage={"prompt_tokens": None, "completion_tokens": 6}),
            Usage(10, 6),
        ),
        (frame(usage={"prompt_tokens": None}) + frame(usage="none"), None),
    ],
)
def test_usage_has_one_meaning(body, usage):
    assert read(text("a"), finish(), body).ending == Done(StopReason.END_TURN, usage)


A, B = '{"a":1}', '{"b":2}'
ONE, TWO = [("x", "f", A)], [("x", "f", A), ("y", "f", B)]


@pytest.mark.parametrize(
    ("frames", "calls"),
    [
        ([call('{"a"', "f", id="x", index=1), call(":1}", index=1)], ONE),
        ([call('{"a"', "f", id="x", index=1), call(":1}")], ONE),
        ([call('{"a"', "f", id="x", index=0), call(":1}", "", id="", index=0)], ONE),
        ([call('{"a"', "f", id="x", index=0), call(":1}", "f", id="x", index=0)], ONE),
        ([call('{"a"', "f", id="x", index=0), call(":1}", id="fresh", index=0)], ONE),
        ([call('{"a"', id="x", index=0), call(":1}", "f", index=0)], ONE),
        ([call('{"a"', "f", id="x"), call(":1}"), call(A, "f", id="x")], ONE),
        ([call({"a": "杭"}, "f", id=7)], [("7", "f", '{"a": "杭"}')]),
        ([call({}, "f", id="x"), call("", "", index=1)], [("x", "f", "{}")]),
        ([call(A, "f", id="x"), call(B, "f", id="y")], TWO),
        ([call(A, "f", id="x"), call(id="y"), call(B, "f")], TWO),
        ([call("", "f", id="x"), call("", "f", id="y"), call(A, id="x"), call(B, id="y")], TWO),
        ([call(A, "f", id=""), call(A, "f", id="")], [("call_1", "f", A), ("call_2", "f", A)]),
        ([call(A, "f", id="x"), call(B, "f", id="x")], [*ONE, ("call_2", "f", B)]),
        ([call(A, "f", id="x"), call("", "g"), call(B)], [*ONE, ("call_2", "g", B)]),
        ([call(A, "f", id="x"), call(A, "f", id="x", index=1)], [*ONE, ("call_2", "f", A)]),
        (
            [call('{"a":', "f", id="x"), call(B, "f", id="x"), call("}", "f", id="x")],
            [("x", "f", '{"a":{"b":2}}')],
        ),
        (
            [delta(function_call={"name": "f"}), delta(function_call={"arguments": A})],
            [("call_1", "f", A)],
        ),
    ],
)
@pytest.mark.parametrize("end", [finish("stop"), DONE], ids=["stop", "no reason"])
def test_fragments_find_their_call(frames, calls, end):
    result = read(*frames, end)
    assert (result.calls, result.ending) == (calls, Done(StopReason.TOOL_USE))


@pytest.mark.parametrize(
    ("frames", "reason", "notice"),
    [
        ([DONE], "END_TURN", EMPTY),
        ([delta(reasoning="hm"), text(" \n"), finish("tool_calls")], "END_TURN", EMPTY),
        ([text("a"), finish("length"), finish("stop")], "MAX_TOKENS", CUT_OFF),
        ([text("a"), finish("model_context_window_exceeded")], "MAX_TOKENS", WINDOW_FULL),
        (
            [call("{", "f"), finish("tool_calls", native_finish_reason="max_tokens")],
            "MAX_TOKENS",
            f"{CUT_OFF} {NOT_RUN}",
        ),
        ([text("a"), finish("stop"), finish("content_filter")], "OTHER", FILTERED),
        ([finish("content_filter: PROHIBITED_CONTENT")], "OTHER", FILTERED),
        ([call(A, "f"), finish("sensitive")], "OTHER", f"{FILTERED} {NOT_RUN}"),
        ([text("a"), finish("something new")], "OTHER", ""),
    ],
)
def test_an_ending_is_shown_for_what_it_is(frames, reason, notice):
    assert read(*frames).ending == Done(StopReason[reason], None, notice)


def test_a_refusal_is_shown_with_a_notice():
    result = read(delta(refusal="No, "), text([{"type": "refusal", "refusal": "sorry."}]), finish())
    assert result.words == ("", "No, sorry.")
    assert result.ending == Done(StopReason.OTHER, None, REFUSED)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (finish() + frame(error={"message": "boom", "code": 502}), "boom"),
        (frame(error="boom"), "boom"),
        (frame(object="error", message="boom"), "boom"),
        (frame(detail="boom"), "boom"),
        (frame(x_groq={"error": "boom"}), "boom"),
        (finish("error", error={"message": "boom"}), "boom"),
        (b"event: error\n" + frame(message="boom"), "boom"),
        (b'error: {"code": 500, "message": "boom"}\n\n', "boom"),
        (finish("error"), "interrupted"),
        (finish("network_error"), "network_error"),
        (finish("aborted"), "aborted"),
        (call('{"a": "Par', "f"), "cut off"),
    ],
)
def test_a_fault_fails_the_call_and_keeps_its_words(body, said):
    result = read(text("so far"), body, DONE)
    assert isinstance(result.ending, Failure)
    assert said in result.ending.message
    assert result.words == ("", "so far")


def test_reasoning_details_are_joined_into_their_blocks():
    def block(kind, **fields):
        return {"type": f"reasoning.{kind}", "format": "v1", "index": 0, **fields}

    fragments = [
        block("text", text="a\ud83d", signature=""),
        block("text", text="\ude00"),
        block("text", signature="first"),
        block("text", text="b"),
        block("text", text="", signature="second"),
        block("summary", summary="c"),
        block("summary", summary="d"),
        block("encrypted", data="one", id="r1"),
        block("encrypted", data="two", id="r1"),
        block("text", text="e", index=1),
        block("text", text="f", index=2),
    ]
    items = [
        block("text", text="a😀", signature="first"),
        block("text", text="b", signature="second"),
        block("summary", summary="cd"),
        *fragments[-4:],
    ]
    result = read(*(delta(reasoning_details=[each]) for each in fragments), text("ok"), finish())
    assert result.words == ("a😀bcdef", "ok")
    assert result.message.passback == (Passback("reasoning_details", {"items": items}),)


SIGNED = {"google": {"thought_signature": "abc"}}


@pytest.mark.parametrize(
    "frames",
    [
        [call(A, "f", extra_content=SIGNED), call(B, "f")],
        [call(A, "f", extra_content=SIGNED), delta(tool_calls=[{"extra_content": SIGNED}])],
        [call(A, "f"), delta(tool_calls=[{"extra_content": SIGNED}]), call(B, "f")],
        [delta(tool_calls=[{"extra_content": SIGNED}]), call(A, "f"), call(B, "f")],
        [call(A, "f"), delta(tool_calls=[{"index": 1, "extra_content": SIGNED}])],
        [call(A, "f"), call(B, "f"), delta(extra_content=SIGNED)],
    ],
)
def test_a_gemini_signature_stays_with_its_call(frames):
    result = read(*frames, finish())
    assert result.ending == Done(StopReason.TOOL_USE)
    assert result.calls[0] == ("call_1", "f", A)
    assert result.message.passback == (
        Passback("extra_content", {"id": "call_1", "value": SIGNED}),
    )


def test_a_ping_need_not_hold_json():
    ping = b"event: ping\r\ndata: 2026-01-01 10:00:00.123\r\n\r\n"
    result = read(ping, text("a"), ping, text("b"), finish())
    assert (result.message.content, result.ending) == ("ab", Done(StopReason.END_TURN))


def test_the_word_null_is_no_finish_reason():
    assert isinstance(read(text("The total is"), finish("null")).ending, Failure)


@pytest.mark.parametrize("reason", ["PROHIBITED_CONTENT", "guardrail_intervened"])
def test_a_filter_behind_a_gateway_is_named(reason):
    assert read(text("a"), finish(reason)).ending.notice == FILTERED


def test_counts_of_zero_are_unknown_and_replace_nothing():
    zeros = frame(usage=dict.fromkeys(COUNTS, 0) | {"prompt_tokens_details": {"cached_tokens": 0}})
    assert read(text("a"), zeros, DONE).ending.usage is None
    assert read(text("a"), frame(usage=COUNTS), zeros, DONE).ending.usage == Usage(10, 5)

"""Writes our events as OpenAI's chunks, or as one whole completion."""

import json
from collections.abc import Iterable
from typing import Any

from chat.agent.events import (
    LOGPROBS,
    Done,
    Event,
    Failure,
    Passback,
    ReasoningDelta,
    RefusalDelta,
    StopReason,
    TextDelta,
    ToolUseArgsDelta,
    ToolUseStart,
    Usage,
    Warned,
)
from chat.providers.relay.errors import RelayError, cause_of, failure_error

Json = dict[str, Any]

DONE = b"data: [DONE]\n\n"
NO_ARGUMENTS = "{}"  # some providers send nothing, which clients cannot parse

# In ASCII, since some clients take U+2028 or U+0085 for the end of a line.
_encode = json.JSONEncoder(separators=(",", ":")).encode


class ChunkWriter:
    """Turns the events of one answer into the bytes of a stream. The role precedes the first."""

    def __init__(self, id: str, model: str, created: int, include_usage: bool = False) -> None:
        head = {"id": id, "object": "chat.completion.chunk", "created": created, "model": model}
        self._head = f"data: {_encode(head)[:-1]},"
        self._open = self._head + '"choices":[{"index":0,"delta":'
        self._close = "}]" + (',"usage":null' if include_usage else "") + "}\n\n"
        self._include_usage = include_usage
        self._has_begun = self._has_refusal = False
        self._indexes: dict[str, int] = {}
        self._without_arguments: set[int] = set()
        self._warnings: list[str] = []  # they go with the next chunk

    def write(self, event: Event) -> bytes:
        """Empty for an event that the caller is not told of. `Done` and `Failure` end it."""
        match event:
            case RefusalDelta(text):
                self._has_refusal = True
                return self._chunk(f'{{"refusal":{_encode(text)}}}')
            case TextDelta(text):
                return self._chunk(f'{{"content":{_encode(text)}}}')
            case ReasoningDelta(text):
                return self._chunk(f'{{"reasoning_content":{_encode(text)}}}')
            case ToolUseArgsDelta(id, text):
                if not text.isspace():
                    self._without_arguments.discard(self._indexes[id])
                return self._arguments(self._indexes[id], text)
            case ToolUseStart(id, name):
                index = self._indexes[id] = len(self._indexes)
                self._without_arguments.add(index)
                call = {"index": index, **_call(id, name, "")}
                return self._chunk(_encode({"tool_calls": [call]}))
            case Passback(kind, data) if kind == LOGPROBS:
                return self._chunk("{}", logprobs=_encode(data))
            case Warned(message):
                self._warnings.append(message)
            case Done():
                return self._finish(event)
            case Failure():
                return self.error(failure_error(event))
        return b""

    def error(self, error: RelayError) -> bytes:
        """Ends a stream that has begun. No `[DONE]` follows, which would say that it is whole."""
        return f"data: {_encode(error.body())}\n\n".encode()

    def _chunk(self, delta: str, reason: str = "null", logprobs: str = "null") -> bytes:
        role = b""
        if not self._has_begun:
            self._has_begun = True
            role = self._chunk('{"role":"assistant","content":null}')
        chunk = f'{self._open}{delta},"logprobs":{logprobs},"finish_reason":{reason}{self._close}'
        if self._warnings:
            chunk = chunk.replace("{", f'{{"warnings":{_encode(self._warnings)},', 1)
            self._warnings = []
        return role + chunk.encode()

    def _arguments(self, index: int, text: str) -> bytes:
        function = f'{{"arguments":{_encode(text)}}}'
        return self._chunk(f'{{"tool_calls":[{{"index":{index},"function":{function}}}]}}')

    def _finish(self, done: Done) -> bytes:
        reason = _finish_reason(done, bool(self._indexes), self._has_refusal)
        empty = sorted(self._without_arguments) if reason == "tool_calls" else []
        chunks = [self._arguments(index, NO_ARGUMENTS) for index in empty]
        chunks.append(self._chunk("{}", _encode(reason)))
        if self._include_usage:
            usage = _encode(_usage(done.usage))
            chunks.append(f'{self._head}"choices":[],"usage":{usage}}}\n\n'.encode())
        return b"".join([*chunks, DONE])


def completion(id: str, model: str, created: int, events: Iterable[Event]) -> Json:
    """Raises `RelayError` unless the events end with `Done`."""
    words: dict[type, list[str]] = {TextDelta: [], RefusalDelta: [], ReasoningDelta: []}
    calls: dict[str, tuple[str, list[str]]] = {}
    warnings: list[str] = []
    done = logprobs = None
    for event in events:
        match event:
            case TextDelta(text) | ReasoningDelta(text):
                words[type(event)].append(text)
            case ToolUseStart(call_id, name):
                calls[call_id] = (name, [])
            case ToolUseArgsDelta(call_id, text):
                calls[call_id][1].append(text)
            case Passback(kind, data) if kind == LOGPROBS:
                logprobs = data
            case Warned(warning):
                warnings.append(warning)
            case Done():
                done = event
            case Failure():
                raise failure_error(event)
    if done is None:
        raise RelayError("The call was stopped before its end.", status=502, code="stopped")
    content, refusal, reasoning = map("".join, words.values())
    reason = _finish_reason(done, bool(calls), bool(refusal))
    message: Json = {
        "role": "assistant",
        "content": content or (None if calls or refusal else ""),
        "refusal": refusal or None,
    }
    if reasoning:
        message["reasoning_content"] = reasoning
    for call_id, (name, fragments) in calls.items():
        arguments = "".join(fragments)
        if reason == "tool_calls" and not arguments.strip():
            arguments += NO_ARGUMENTS
        message.setdefault("tool_calls", []).append(_call(call_id, name, arguments))
    choice = {"index": 0, "message": message, "logprobs": logprobs, "finish_reason": reason}
    head = {"id": id, "object": "chat.completion", "created": created, "model": model}
    whole = head | {"choices": [choice], "usage": _usage(done.usage)}
    return whole | {"warnings": warnings} if warnings else whole


def _call(id: str, name: str, arguments: str) -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish_reason(done: Done, has_calls: bool, has_refusal: bool) -> str:
    if done.reason is StopReason.MAX_TOKENS:
        return "length"
    # OpenAI's own refusal has its words in `refusal`, and stops as any answer does.
    if cause_of(done.notice) in ("filtered", "model_refused") and not has_refusal:
        return "content_filter"
    return "tool_calls" if has_calls and done.reason is StopReason.TOOL_USE else "stop"


def _usage(usage: Usage | None) -> Json | None:
    """None where the provider gave no counts."""
    if usage is None:
        return None
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {
            "cached_tokens": usage.cached,
            "cache_write_tokens": usage.cache_written,
        },
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }

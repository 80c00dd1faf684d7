"""Our messages and events in OpenAI's shapes, whichever provider they came from.

Clients index these without checks: every frame has `choices`, every choice a `delta`,
`tool_calls` is never null, each of its items has `function`, and a finish reason has `usage`.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from chat.agent.accumulator import Accumulator
from chat.agent.events import (
    Done,
    Event,
    Failure,
    ReasoningDelta,
    Stopped,
    StopReason,
    TextDelta,
    ToolResult,
    ToolUseArgsDelta,
    ToolUseStart,
    Usage,
    Waiting,
    Warned,
)
from chat.agent.messages import AssistantMessage, Node, ToolUse, UserMessage
from chat.models import Run
from chat.providers.emitter import FILTERED, REFUSED
from chat.runs.file_links import file_links
from chat.runs.settle import STOPPED

Json = dict[str, Any]

FINISH_REASONS = {StopReason.TOOL_USE: "tool_calls", StopReason.MAX_TOKENS: "length"}


def history(conversation_id: UUID, messages: Iterable[Node]) -> Iterator[Json]:
    for message in messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.content}
        elif isinstance(message, AssistantMessage) and (
            message.content or message.reasoning_content or message.tool_calls
        ):
            yield _assistant(message)
            for call in message.tool_calls:
                if call.result:
                    said = {"role": "tool", "tool_call_id": call.id, "content": call.result.content}
                    yield said | _files(conversation_id, call.result)


def completion(run: Run, answer: AssistantMessage, events: list[Event], notice: str) -> Json:
    """The run's last message, with the usage and the returned files of all its steps."""
    endings = [event for event in events if isinstance(event, Done)]
    reason = _finish_reason(events[-1]) if isinstance(events[-1], Done) else "stop"
    state: Json = {}
    if isinstance(events[-1], Waiting):
        reason, state = "tool_calls", waiting(events[-1].ids)
    body = _head(run, "chat.completion") | {
        "choices": [{"index": 0, "message": _assistant(answer), "finish_reason": reason}],
        "usage": _usage(sum((done.usage for done in endings if done.usage), Usage())),
        **_files(run.conversation_id, *(each for each in events if isinstance(each, ToolResult))),
        **any_notice(notice),
        **state,
    }
    return warn(body, [event.message for event in events if isinstance(event, Warned)])


def warn(body: Json, warnings: Sequence[str]) -> Json:
    return body | {"warnings": [*warnings, *body.get("warnings", ())]} if warnings else body


def waiting(call_ids: Iterable[str]) -> Json:
    return {"state": "waiting", "waiting": list(call_ids)}


def any_notice(notice: str) -> Json:
    return {"notice": notice} if notice else {}


class Chunks:
    """Turns the events of one run into `chat.completion.chunk` objects.

    A warning goes with the next chunk, so `warnings` go with the first.
    """

    def __init__(self, run: Run, warnings: Iterable[str] = ()) -> None:
        self._warnings = list(warnings)
        self._conversation_id = run.conversation_id
        self._head = _head(run, "chat.completion.chunk")
        self._reply = Accumulator()
        self._call_ids: list[str] = []
        self._role: Json = {"role": "assistant"}

    def chunk(self, event: Event) -> Json | None:
        if isinstance(event, Warned):
            self._warnings.append(event.message)
        if (chunk := self._convert(event)) and self._warnings:
            chunk, self._warnings = warn(chunk, self._warnings), []
        return chunk

    def _convert(self, event: Event) -> Json | None:
        if self._reply.ending and not isinstance(event, ToolResult | Waiting):
            self._reply, self._call_ids, self._role = Accumulator(), [], {"role": "assistant"}
        self._reply.add(event)
        match event:
            case TextDelta(text):
                return self._delta({"content": text})
            case ReasoningDelta(text):
                return self._delta({"reasoning_content": text})
            case ToolUseStart(id, name):
                self._call_ids.append(id)
                return self._call(id, _call(ToolUse(id, name, "")))
            case ToolUseArgsDelta(id, partial_json):
                return self._call(id, {"function": {"arguments": partial_json}})
            case ToolResult(id, content, is_error):
                call = self._reply.message().tool_calls[self._call_ids.index(id)]
                result = {"type": "function_result", "content": content, "is_error": is_error}
                return self._call(id, _call(call) | result | _files(self._conversation_id, event))
            case Done(_, usage, notice):
                return self._finish(_finish_reason(event), usage or Usage(), notice)
            case Waiting(ids):
                return self._delta({}) | waiting(ids)
            case Stopped():
                return self._finish("stop", Usage(), STOPPED.notice)
            case Failure(message):
                return self._head | {"choices": [], "error": {"message": message}}
        return None

    def _delta(self, delta: Json, finish_reason: str | None = None) -> Json:
        delta, self._role = self._role | delta, {}
        return self._head | {
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        }

    def _finish(self, reason: str, usage: Usage, notice: str) -> Json:
        return self._delta({}, reason) | {"usage": _usage(usage)} | any_notice(notice)

    def _call(self, id: str, fields: Json) -> Json:
        return self._delta({"tool_calls": [{"index": self._call_ids.index(id), **fields}]})


def _head(run: Run, kind: str) -> Json:
    return {
        "id": f"chatcmpl-{run.pk}",
        "object": kind,
        "created": int(run.created_at.timestamp()),
        "model": run.model.partition(":")[2] or run.model.rstrip(":"),
    }


def _assistant(message: AssistantMessage) -> Json:
    calls = {"tool_calls": list(map(_call, message.tool_calls))} if message.tool_calls else {}
    return {
        "role": "assistant",
        "content": message.content,
        "reasoning_content": message.reasoning_content,
        **calls,
    }


def _call(call: ToolUse) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


def _files(conversation_id: UUID, *results: ToolResult) -> Json:
    links = [link for result in results for link in file_links(conversation_id, result)]
    return {"files": links} if links else {}


def _finish_reason(done: Done) -> str:
    if done.notice.startswith((FILTERED, REFUSED)):
        return "content_filter"
    return FINISH_REASONS.get(done.reason, "stop")


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }

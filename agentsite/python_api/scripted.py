"""A model that says what a test tells it to. It stands in for the network and nothing else."""

import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import httpx
from django.test import override_settings

from chat.agent.events import Usage
from chat.providers.catalog import Provider
from chat.providers.profiles import PROFILES

PROFILE = replace(PROFILES["deepseek"], pictures=True)  # it stands in for any model
PROVIDER = Provider("scripted", PROFILE, "http://scripted.invalid", "scripted")


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call. Arguments that are a string are sent as they are, valid or not."""

    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reply:
    """One reply of the model, for when a string or a `Call` alone is not enough."""

    text: str = ""
    reasoning: str = field(default="", kw_only=True)
    calls: Sequence[Call] = field(default=(), kw_only=True)
    usage: Usage | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class Fail:
    """The provider answers with an HTTP error."""

    message: str = "The scripted model failed."
    status: int = 500


AnyReply = str | Call | Reply | Fail


@contextmanager
def scripted_model(*replies: AnyReply) -> Iterator[list[dict[str, Any]]]:
    """In this block, each model call gets the next reply. It yields the list of request bodies.

    The block fails if the model is called more or less often than it has replies.
    """
    from chat.runtime import runtime  # only now need Django be set up

    script = ReplyScript(replies)
    client = httpx.AsyncClient(transport=httpx.MockTransport(script.answer))
    provider = replace(PROVIDER, client=client)
    # A title or another try would use up a reply.
    with override_settings(AGENT_SCRIPTED_PROVIDER=provider, AGENT_TITLES="off", AGENT_RETRIES=0):
        try:
            yield script.requests
        finally:
            runtime.wait()  # PostgreSQL cannot drop a test database that is in use
    if (calls := len(script.requests)) != len(replies):
        raise AssertionError(f"Replies in the script: {len(replies)}. Calls of the model: {calls}.")


class ReplyScript:
    def __init__(self, replies: Sequence[AnyReply]) -> None:
        for reply in replies:
            if not isinstance(reply, AnyReply):
                raise TypeError(f"A reply is a string, Call, Reply or Fail, not {reply!r}.")
        self.requests: list[dict[str, Any]] = []
        self._left = deque(replies)

    def answer(self, request: httpx.Request) -> httpx.Response:
        if request.method == "GET":
            return httpx.Response(200, json={"data": [{"id": PROVIDER.model}]})
        self.requests.append(json.loads(request.content))
        reply = self._left.popleft() if self._left else Fail("The script has no reply left.", 400)
        if isinstance(reply, Fail):
            return httpx.Response(reply.status, json={"error": {"message": reply.message}})
        if not isinstance(reply, Reply):
            reply = Reply(reply) if isinstance(reply, str) else Reply(calls=[reply])
        frames = [*map(json.dumps, _chunks(reply, len(self.requests))), "[DONE]"]
        body = "".join(f"data: {frame}\n\n" for frame in frames)
        return httpx.Response(200, text=body, headers={"Content-Type": "text/event-stream"})


def _chunks(reply: Reply, number: int) -> Iterator[dict[str, Any]]:
    deltas: list[dict[str, Any]] = [{"reasoning_content": reply.reasoning}, {"content": reply.text}]
    for index, call in enumerate(reply.calls):
        text = call.arguments
        text = text if isinstance(text, str) else json.dumps(dict(text), ensure_ascii=False)
        function = {"name": call.name, "arguments": text}
        item = {"index": index, "id": f"call_{number}_{index}", "function": function}
        deltas.append({"tool_calls": [item]})
    for delta in deltas:
        yield {"choices": [{"delta": delta}]}
    yield {"choices": [{"delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}]}
    if usage := reply.usage:
        counts = {"prompt_tokens": usage.input, "completion_tokens": usage.output}
        yield {"choices": [], "usage": counts | {"prompt_cache_hit_tokens": usage.cached}}

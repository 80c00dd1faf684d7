"""Sends an answer's events as a stream or as one completion, and a failure with its status."""

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from uuid import UUID, uuid4

from django.http import HttpResponseBase, JsonResponse

from chat.agent.events import Event, Failure, Stopped
from chat.api.v1.errors import error_response
from chat.providers.relay.errors import RelayError, cause_of, failure_error
from chat.providers.relay.reply import ChunkWriter, completion
from chat.providers.relay.request import CallerRequest
from chat.views.http import sse

# A stream's status waits for the first output, but not until a proxy gives up on the silence.
STATUS_SECONDS = 30.0
EVENTS_AT_ONCE = 1000
# Without the provider's own words, which quote a part of that key.
KEY_REFUSED = (
    "Your token is valid, but the provider refused the key that this agentsite server has for it. "
    "Whoever runs the server has to correct that key."
)

Batches = AsyncGenerator[Sequence[Event], None]


@dataclass(frozen=True, slots=True)
class Answer:
    """`batches` goes on through a silence with empty ones, and is closed if the client leaves."""

    conversation_id: UUID
    batches: Batches
    failure_headers: Callable[[], dict[str, str]] = dict
    headers: dict[str, str] = field(default_factory=dict)


async def respond(asked: CallerRequest, answer: Answer) -> HttpResponseBase:
    head = f"chatcmpl-{uuid4().hex}", asked.model, int(time.time())
    response: HttpResponseBase
    try:
        if asked.stream:
            frames = _frames(answer.batches, ChunkWriter(*head, asked.include_usage))
            await anext(frames)
            response = sse.response(frames)
        else:
            events = [_for_caller(event) async for batch in answer.batches for event in batch]
            response = JsonResponse(completion(*head, events))
    except RelayError as error:
        response = error_response(error, answer.failure_headers())
    response["Agentsite-Conversation"] = str(answer.conversation_id)
    for name, value in answer.headers.items():
        response[name] = value
    return response


async def _frames(batches: Batches, writer: ChunkWriter) -> AsyncGenerator[bytes, None]:
    """First comes an empty one, once the status is 200. Otherwise that raises `RelayError`."""
    began = sent_at = time.monotonic()
    has_status = False
    async with aclosing(batches):
        async for batch in batches:
            # A reader that has fallen behind catches up in parts, so the server can wait between.
            for first in range(0, len(batch) or 1, EVENTS_AT_ONCE):
                data = _write(writer, batch[first : first + EVENTS_AT_ONCE], has_status)
                now = time.monotonic()
                if not has_status and (data or now - began >= STATUS_SECONDS):
                    has_status = True
                    yield b""
                if has_status and (data or now - sent_at >= sse.HEARTBEAT_SECONDS / 2):
                    sent_at = now
                    yield data or sse.HEARTBEAT


def _write(writer: ChunkWriter, events: Sequence[Event], has_status: bool) -> bytes:
    data = b""
    for event in map(_for_caller, events):
        if isinstance(event, Failure) and not (has_status or data):
            raise failure_error(event)
        data += writer.write(event)
    return data


def _for_caller(event: Event) -> Event:
    match event:
        case Stopped():
            return Failure("The answer was stopped in agentsite before its end.")
        case Failure(message) if cause_of(message) == "key_refused":
            return replace(event, message=KEY_REFUSED)
    return event

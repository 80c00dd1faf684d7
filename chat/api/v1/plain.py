"""Answers with one call to a model, or from the recording of one."""

from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

from chat.agent.events import Done, Event, Failure, FailureKind, Retrying
from chat.api.v1.errors import NO_RETRY
from chat.api.v1.models import find_provider
from chat.api.v1.responses import Answer, Batches
from chat.models import ApiToken
from chat.providers.relay.errors import RelayError
from chat.providers.relay.request import CallerRequest
from chat.runs.live import LiveRun
from chat.runs.relay.call import relay
from chat.runs.relay.replay import NoRecording, replayed
from chat.runs.settle import STOPPED
from chat.runtime import runtime
from chat.views.http import sse


async def call_model(token: ApiToken, asked: CallerRequest) -> Answer:
    provider = await runtime.read(find_provider, asked.model)
    live = await relay(token, asked, provider)
    return Answer(live.run.conversation_id, _follow(live), partial(_retry_headers, live))


async def replay(token: ApiToken, asked: CallerRequest) -> Answer:
    try:
        found = await runtime.read(replayed, token.user_id, asked)
    except NoRecording as miss:
        raise RelayError(str(miss), status=404, code="recording_not_found") from None
    return Answer(found.conversation_id, _at_once(found.events))


async def _at_once(events: Sequence[Event]) -> Batches:
    yield events


async def _follow(live: LiveRun) -> Batches:
    try:
        async with aclosing(live.progress.follow(sse.HEARTBEAT_SECONDS)) as batches:
            async for batch in batches:
                if batch and isinstance(batch[-1], Done | Failure):
                    await live.wait()  # so that the next request finds the conversation free
                yield batch
    finally:
        if not live.progress.ended:
            live.end_early(STOPPED)


def _retry_headers(live: LiveRun) -> dict[str, str]:
    """A client may try again only what may well work then, and we have not tried again."""
    events, wait = live.progress.events, live.opened.retry_after if live.opened else ""
    is_transient = isinstance(events[-1], Failure) and events[-1].kind is FailureKind.TRANSIENT
    may_retry = is_transient and not any(isinstance(event, Retrying) for event in events)
    headers = {"Retry-After": wait} if wait and wait.isascii() and wait.isprintable() else {}
    return headers if may_retry else headers | NO_RETRY

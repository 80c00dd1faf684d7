"""Sends a caller's own request to a provider, as a run of one call."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.db.models.functions import Now

from chat.agent.context import Request
from chat.agent.messages import AssistantMessage, ToolSchema
from chat.agent.tree import Tree
from chat.agent.window import request_tokens
from chat.calls.call import Call, Relayed
from chat.calls.providers import connect
from chat.models import ApiToken, Conversation, Message, Run
from chat.models.message import ids_among
from chat.models.run import LEASE
from chat.providers.catalog import Provider
from chat.providers.frames import storable
from chat.providers.local import LocalModelError
from chat.providers.protocols import relay_parts
from chat.providers.relay.history import History, read_history
from chat.providers.relay.request import CallerRequest
from chat.runs.live import LiveRun, OneCall
from chat.runs.opening import admit
from chat.runs.progress import Stored
from chat.runs.recorder import Recorder
from chat.runs.refusals import NotStored
from chat.runs.relay.history import place_history
from chat.runs.relay.prefixes import scope_of
from chat.runs.settle import STOPPED
from chat.runs.start import launch
from chat.runs.writes import add_reply
from chat.runtime import Worker, runtime


@dataclass(frozen=True, slots=True)
class _Prepared:
    """All that takes no query, so that a large body does not hold up the writer."""

    asked: CallerRequest
    history: History
    request: Request
    tokens: int
    parts: list[bytes]
    digest: str


async def relay(token: ApiToken, asked: CallerRequest, provider: Provider) -> LiveRun:
    """Raises `Refused`, or `RelayError` if it cannot be translated. Then nothing is stored."""
    try:
        provider = await connect(provider)
    except LocalModelError as error:
        raise NotStored(str(error)) from None
    prepared = await runtime.read(_prepare, asked, provider)
    return await _stopped_if_cancelled(launch(partial(_begin, token, prepared, provider)))


def replies_of(
    model: str, history: History, path: Sequence[Message]
) -> Mapping[int, AssistantMessage]:
    """What this model wrote on the path, by the places among the caller's messages."""
    pairs = zip(reversed(history.turns), reversed(path), strict=False)
    return {turn.index: row.as_reply(None) for turn, row in pairs if row.model == model}


async def _stopped_if_cancelled(launching: Awaitable[LiveRun | None]) -> LiveRun:
    """A caller who leaves while the request is stored never gets the run, and cannot end it."""

    def stop(started: "asyncio.Future[LiveRun | None]") -> None:
        if not (started.cancelled() or started.exception()) and (live := started.result()):
            live.end_early(STOPPED)

    starting = asyncio.ensure_future(launching)
    try:
        live = await asyncio.shield(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(stop)
        raise
    assert live is not None
    return live


def _prepare(asked: CallerRequest, provider: Provider) -> _Prepared:
    history = read_history(asked)
    messages = tuple(turn.message for turn in history.turns)
    request = Request(history.system, messages, tuple(_tools(asked)), provider.options(False, ""))
    return _Prepared(
        asked, history, request, request_tokens(request), asked.parts(), asked.digest()
    )


def _tools(asked: CallerRequest) -> Iterator[ToolSchema]:
    for tool in asked.body.get("tools") or ():
        match storable(tool):
            case {"function": {"name": str(name), **rest}}:
                words, schema = rest.get("description"), rest.get("parameters")
                yield ToolSchema(
                    name,
                    words if isinstance(words, str) else "",
                    schema if isinstance(schema, dict) else {"type": "object", "properties": {}},
                )


@transaction.atomic
def _begin(
    token: ApiToken, prepared: _Prepared, provider: Provider, worker: Worker, holder: str
) -> OneCall:
    history, model = prepared.history, provider.model_name
    fresh = Conversation(system_prompt=history.system, model=model, tools_allowed=[])
    conversation, path = place_history(token, scope_of(token.pk), history, fresh, model)
    replies = replies_of(model, history, path)
    sent = relay_parts(provider.profile, provider.model, prepared.asked, replies)
    questions = (each for each in reversed(path) if each.role == Message.Role.USER)
    run = Run.objects.create(
        conversation=conversation,
        question=next(questions, path[-1]),
        model=model,
        thinking=False,
        max_steps=1,
        holder=holder,
        lease_expires_at=Now() + LEASE,
    )
    admit(conversation)
    conversation.leaf = reply = add_reply(run, path[-1].pk, model=model, is_archived=False)
    sibling_ids, taken_ids = [reply.pk], ids_among(path)
    if conversation is not fresh:
        sibling_ids = list(Message.objects.filter(parent=path[-1]).values_list("pk", flat=True))
    recorder = Recorder(worker, run, Stored([reply], sibling_ids), taken_ids, raw=False)
    call = Call(
        provider,
        prepared.request,
        frozenset(taken_ids),
        Relayed(prepared.parts, sent),
        conversation=conversation,
        run=run,
        estimated_tokens=prepared.tokens,
        request_digest=prepared.digest,
    )
    recorder.open_now(call)
    return OneCall(recorder, call, Tree([*path, reply]))

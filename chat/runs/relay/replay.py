"""Answers a request from the recording of an equal one, or says how the nearest one differs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from chat.agent.difference import first_difference
from chat.agent.events import Event
from chat.agent.notices import Notice
from chat.calls.recording import Recordings, Unreadable, reading
from chat.calls.response import Response
from chat.models import Conversation, ModelCall, Recording, RequestPart
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.relay.history import read_history
from chat.providers.relay.request import CallerRequest, Json
from chat.runs.refusals import Refused
from chat.runs.relay.prefixes import longest_match, scope_of

# What a miss may read, however much is recorded.
LATEST_TOKENS = 5
LATEST_CONVERSATIONS = 30
CALLS_OF_EACH = 3
MAX_BYTES = 16 * 1024 * 1024


class NoRecording(Refused):
    status = 404


@dataclass(frozen=True, slots=True)
class Replayed:
    conversation_id: UUID
    model: str
    events: list[Event]


def replayed(user_id: Any, asked: CallerRequest) -> Replayed:
    """Of the user's latest finished call with an equal request. Nothing is written."""
    equal = _recorded(user_id).filter(request_digest=asked.digest())
    if (call := equal.order_by("-started_at").first()) is None:
        raise NoRecording(_why_none(user_id, asked))
    response = Response.of(call)
    try:
        pieces = Recordings.of_calls(call).response(call)
    except Unreadable as error:
        raise NoRecording(str(error)) from None
    events = [event for piece in pieces for event in response.feed(*piece)]
    return Replayed(call.conversation_id, call.model, events)


def _recorded(user_id: Any) -> QuerySet[ModelCall]:
    # The exclusion repeats the index's condition, so that it is used.
    return ModelCall.objects.exclude(request_digest="").filter(
        state=ModelCall.State.FINISHED,
        profile__in=RECORDED_PROFILES,
        recording__isnull=False,
        conversation__owner=user_id,
        conversation__hidden_at=None,
    )


def _why_none(user_id: Any, asked: CallerRequest) -> str:
    wanted = asked.compared()
    bodies = _bodies(user_id, asked)
    if not (nearest := max(bodies, key=lambda each: _likeness(each[1], wanted), default=None)):
        return Notice("nothing_recorded")
    call, body = nearest
    # Python takes 1, 1.0 and true for equal, which a provider need not.
    old, new = (json.dumps(each, sort_keys=True) for each in (body, wanted))
    where = first_difference(body, wanted, "now") or first_difference(old, new, "now")
    return Notice("not_recorded", conversation=str(call.conversation_id), difference=where)


def _bodies(user_id: Any, asked: CallerRequest) -> Iterator[tuple[ModelCall, Json]]:
    left = MAX_BYTES
    for call in _candidates(user_id, asked):
        with suppress(Unreadable), reading(call):
            body = _caller_body(call)
            left -= len(body)
            request = CallerRequest(dict(json.loads(body)))
            yield call, request.compared() | {"messages": list(request.messages)}
        if left <= 0:
            return


def _caller_body(call: ModelCall) -> bytes:
    """Only its own parts are read: the conversation may have many branches."""
    recordings = Recording.objects.filter(call=call).defer("response")
    parts = RequestPart.objects.filter(conversation=call.conversation_id)
    spans = (span for each in recordings for span in each.caller_spans)
    own = (part for first, last in spans for part in parts.filter(number__range=(first, last)))
    return Recordings(recordings, own).caller_body(call)


def _candidates(user_id: Any, asked: CallerRequest) -> Iterator[ModelCall]:
    """The calls that went on from the longest stored part of the history, and the latest ones."""
    recorded, turns = _recorded(user_id).order_by("-pk"), read_history(asked).turns
    own = Conversation.objects.filter(owner=user_id, kind=Conversation.Kind.RELAY)
    latest = list(own.values_list("pk", "token")[:LATEST_CONVERSATIONS])
    tokens = list(dict.fromkeys(token for _, token in latest if token))[:LATEST_TOKENS]
    for match in filter(None, (longest_match(scope_of(token), turns) for token in tokens)):
        later = recorded.filter(
            conversation=match.message.conversation_id, leaf__gte=match.message.pk
        )
        yield from later.order_by("pk")[:CALLS_OF_EACH]
    for id, _ in latest:
        calls = recorded.filter(conversation=id)
        # A history that matches nothing differs early, so the first call says most.
        yield from {*calls.order_by("pk")[:1], *calls[: CALLS_OF_EACH - 1]}


def _likeness(body: Json, wanted: Json) -> tuple[int, int, int, int]:
    same = [a == b for a, b in zip(body["messages"], wanted["messages"], strict=False)]
    surplus = abs(len(body["messages"]) - len(wanted["messages"]))
    others = sum(body.get(key) != wanted.get(key) for key in body | wanted)
    return sum(same), sum(takewhile(bool, same)), -surplus, -others

"""Finds stored messages by the digests of a caller's history, and indexes new ones."""

import json
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import Max

from chat.agent.messages import AnyMessage, AssistantMessage, UserMessage
from chat.models import Message, Prefix
from chat.models.bulk import batches
from chat.providers.relay.history import History, Turn


@dataclass(frozen=True, slots=True)
class Match:
    """`message` stands for the turn at `place`, though perhaps with other results."""

    place: int
    message: Message
    has_results: bool


def scope_of(token_id: int, agent_id: int | None = None) -> str:
    """What each of a token's digests begins with. Every agent has conversations of its own."""
    return f"{token_id}/{agent_id or ''}:"


def longest_match(scope: str, turns: Sequence[Turn]) -> Match | None:
    """Of those that include a reply, and the latest among equals.

    Each prefix of a stored history is stored too, so this is a bisection. A step reads one row
    of the index, however many conversations begin alike.
    """
    replies = [place for place, turn in enumerate(turns) if turn.role == "assistant"]
    if not replies:
        return None
    steps = [
        (place, digest)
        for place, turn in enumerate(turns[replies[0] :], replies[0])
        for digest in digests_of(turn)
    ]

    @cache
    def stored(step: int) -> int | None:
        rows = Prefix.objects.filter(digest=scope + steps[step][1])
        visible = rows.filter(message__conversation__hidden_at=None).order_by("-pk")
        return visible.values_list("message", flat=True).first()

    # Most requests go on from their last reply.
    last = steps.index((replies[-1], turns[replies[-1]].digest))
    low, high = (last + 1, len(steps)) if stored(last) else (0, last)
    end = bisect_left(range(len(steps)), True, low, high, key=lambda step: not stored(step))
    if not (end and (message := Message.objects.filter(pk=stored(end - 1) or 0).first())):
        return None
    place, digest = steps[end - 1]
    return Match(place, message, digest != turns[place].digest)


def digests_of(turn: Turn) -> list[str]:
    return list(dict.fromkeys([turn.digest, turn.digest_with_results]))


def index_reply(message: Message, owner_id: Any) -> None:
    """Let later requests find the reply to a relayed call, whole or not."""
    if not (message.content or message.tool_call_list):
        return
    # A message's last row is the one with its results. An import has none.
    rows = Prefix.objects.filter(message=message.parent_id or 0).select_related("message")
    if (before := rows.order_by("pk").last()) is None:
        return
    scope, colon, digest = before.digest.partition(":")
    reply = message.as_reply(None)
    row = Prefix(
        message=message, digest=scope + colon + History("", (), digest).reply_digest(reply)
    )
    if reply.reasoning_content or reply.passback:
        answered = None if reply.tool_calls else _as_context(before.message)
        row.reply_digest = _reply_digest(owner_id, reply, answered)
    row.save(force_insert=True)


def recorded_replies(
    owner_id: Any, turns: Sequence[Turn], places: Sequence[int], model: str
) -> Mapping[int, Message]:
    """By place, the user's latest recording of each reply, wherever it stood. `model`'s first."""
    digests = {
        place: _reply_digest(owner_id, reply, turns[place - 1].message if place else None)
        for place in places
        if isinstance(reply := turns[place].message, AssistantMessage)
    }
    found: dict[str, Message] = {}
    for batch in batches((digest, 0) for digest in set(digests.values())):
        rows = Prefix.objects.filter(reply_digest__in=batch, message__conversation__owner=owner_id)
        latest = rows.values("reply_digest", "message__model").annotate(latest=Max("message"))
        by_id = {row["latest"]: row["reply_digest"] for row in latest}
        messages = Message.objects.in_bulk(by_id).values()
        for message in sorted(messages, key=lambda each: (each.model == model, each.pk)):
            found[by_id[message.pk]] = message
    return {place: found[digest] for place, digest in digests.items() if digest in found}


def _as_context(message: Message) -> AnyMessage:
    is_question = message.role == Message.Role.USER
    return UserMessage(message.content) if is_question else message.as_reply(None)


def _reply_digest(owner_id: Any, reply: AssistantMessage, answered: AnyMessage | None) -> str:
    """Tool calls have ids. Words alone, such as "Yes.", are known by what they answered too."""
    context: list[str] = []
    if answered and not reply.tool_calls:
        calls = answered.tool_calls if isinstance(answered, AssistantMessage) else ()
        context = [answered.content.strip(), *(c.result.content if c.result else "" for c in calls)]
    return History("", (), json.dumps([str(owner_id), context])).reply_digest(reply)

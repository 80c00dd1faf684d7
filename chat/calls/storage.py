"""Stores a model call with its recording, prices it, and counts that against its user's limit.

A call belongs to a conversation. It need not belong to a run or a reply.
"""

from decimal import Decimal

from django.db import transaction

from chat.agent.events import Done, Failure, Usage
from chat.calls.call import Call
from chat.calls.response import Response
from chat.conf import limits
from chat.models import JournalEntry, ModelCall, Quota, Recording
from chat.providers.prices import list_cost, own_cost

OUTCOME = (
    *("state", "status", "stop_reason", "error", "warning", "retry_in_ms", "cost"),
    *("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"),
    *("cache_written_tokens", "first_token_ms", "duration_ms"),
)


def store_request(call: Call, response: Response) -> None:
    response.row.save(force_insert=True)
    Recording.objects.begin(response.row, call.request, call.parts)


def store_response(response: Response, cut_short: str = "") -> None:
    """`cut_short` is the state of a call that has not ended."""
    row, ending = response.row, response.reply.ending
    match ending:
        case Done(reason):
            row.state, row.stop_reason = ModelCall.State.FINISHED, reason
        case Failure(error):
            row.state, row.error = ModelCall.State.FAILED, error
        case None:
            row.state = cut_short
    if ending and ending.usage:
        row.usage, row.cost = ending.usage, _cost(response, ending.usage)
        if row.cost and limits.daily_dollars():
            Quota.objects.charge(row.conversation.owner_id, row.cost)
    row.status = response.reader.opened.status if response.reader.opened else None
    row.first_token_ms, row.duration_ms = response.first_token_ms, response.duration_ms
    row.save(update_fields=OUTCOME)
    Recording.objects.end(row, bytes(response.tape))
    if response.has_journal:
        JournalEntry.objects.filter(call=row).delete()


@transaction.atomic(savepoint=False)
def store_whole(call: Call, cut_short: str = "") -> None:
    """For a call that was sent with no `Log`. It then leaves nothing for recovery to find."""
    for response in call.tries:
        store_request(call, response)
        store_response(response, cut_short)


def _cost(response: Response, usage: Usage) -> Decimal | None:
    if response.price:
        return own_cost(usage, response.price)
    row = response.row
    return list_cost(usage, row.profile, row.url, row.options["model"], row.started_at)

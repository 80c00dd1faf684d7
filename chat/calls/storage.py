"""Stores a model call with its recording, prices it, and enters it in the ledger.

A call belongs to a conversation, whose owner pays for it. It need not belong to a run or a reply.
"""

from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction

from chat.agent.events import Done, Failure, Usage
from chat.agent.window import request_tokens
from chat.calls.call import Call
from chat.calls.estimate import estimate_usage
from chat.calls.response import Response
from chat.models import JournalEntry, LedgerEntry, ModelCall, Recording
from chat.providers.prices import list_cost, own_cost
from chat.providers.profiles import vendor_of

OUTCOME = (
    *("state", "status", "stop_reason", "error", "warning", "retry_in_ms", "cost"),
    *("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"),
    *("cache_written_tokens", "first_token_ms", "duration_ms"),
)


def store_request(call: Call, response: Response) -> None:
    response.row.save(force_insert=True)
    Recording.objects.begin(response.row, call.request, call.parts, call.caller_parts)


def store_response(response: Response, cut_short: str = "", call: Call | None = None) -> None:
    """`cut_short` is the state of a call that has not ended.

    If that leaves its usage unknown, the estimate needs the row's `estimated_tokens`, or `call`.
    """
    row = _concluded(response, cut_short)
    row.save(update_fields=OUTCOME)
    Recording.objects.end(row, bytes(response.tape))
    if response.has_journal:
        JournalEntry.objects.filter(call=row).delete()
    if not row.is_imported:
        _enter(response, row.conversation.owner_id, call)


@transaction.atomic(savepoint=False)
def store_whole(call: Call, cut_short: str = "") -> None:
    """For a call that was sent with no `Log`. It then leaves nothing for recovery to find."""
    for response in call.tries:
        store_request(call, response)
        store_response(response, cut_short, call)


def store_cost_only(response: Response, cut_short: str, call: Call | None = None) -> None:
    """For a call that cannot be stored any more, as its conversation was deleted meanwhile."""
    owner_id = _concluded(response, cut_short).conversation.owner_id
    is_kept = owner_id is not None and get_user_model()._base_manager.filter(pk=owner_id).exists()
    _enter(response, owner_id if is_kept else None, call)


def store_unreadable(row: ModelCall, state: str) -> None:
    """End a call whose response cannot be read back. What it cost stays unknown."""
    row.state = state
    row.save(update_fields=["state"])
    if not row.is_imported:
        LedgerEntry.objects.enter(row, row.conversation.owner_id, usage=None, cost=None)


def _concluded(response: Response, cut_short: str) -> ModelCall:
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
    row.status = response.reader.opened.status if response.reader.opened else None
    row.first_token_ms, row.duration_ms = response.first_token_ms, response.duration_ms
    return row


def _enter(response: Response, user_id: Any, call: Call | None) -> None:
    row, enter = response.row, LedgerEntry.objects.enter
    has_begun = row.usage is not None or row.first_token_ms is not None
    if row.status not in (None, 200) or (row.state == ModelCall.State.FAILED and not has_begun):
        enter(row, user_id, Usage(), Decimal(0))  # refused, or never reached a model
    elif row.state == ModelCall.State.FINISHED and row.usage:
        enter(row, user_id, row.usage, row.cost)
    else:
        tokens = request_tokens(call.request) if call else row.estimated_tokens
        usage = estimate_usage(response, tokens)
        enter(row, user_id, usage, _cost(response, usage), is_estimate=True)


def _cost(response: Response, usage: Usage) -> Decimal | None:
    if response.price:
        return own_cost(usage, response.price)
    row = response.row
    return list_cost(usage, vendor_of(row.profile), row.url, row.options["model"], row.started_at)

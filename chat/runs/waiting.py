"""A run that waits for approval is rows alone: it keeps the live slot, and has no task or lease."""

from collections.abc import Collection
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from chat.agent.notices import Notice
from chat.models import Conversation, Run, ToolCall
from chat.runs.settle import Ending, settle

DENIED = "The user denied this call, so it was not run."
UNASKED = "This call was denied, so it was not run. "
MOVED_ON = Ending(Run.State.STOPPED, Notice("calls_passed_over"))


def pause(run: Run, call_ids: Collection[str]) -> bool:
    """Let a run that the caller holds wait, unless someone has asked it to stop."""
    if not Run.objects.filter(pk=run.pk, stop_requested=False).update(
        state=Run.State.WAITING, holder="", lease_expires_at=None
    ):
        return False
    calls = ToolCall.objects.filter(message__run=run, call_id__in=call_ids)
    calls.update(state=ToolCall.State.WAITING)
    run.state = Run.State.WAITING
    return True


def waiting_calls(conversation: Conversation) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(message__conversation=conversation, state=ToolCall.State.WAITING)


def store_decision(calls: QuerySet[ToolCall], decision: str, user: Any, reason: str = "") -> None:
    Run.objects.filter(replies__tool_calls__in=calls).update(revision=F("revision") + 1)
    outcome: dict[str, str] = {"state": ToolCall.State.PENDING}
    if decision == ToolCall.Decision.DENIED:
        result = f"{DENIED} They said: {reason}" if reason else DENIED
        outcome = {"state": ToolCall.State.DENIED, "result": result if user else UNASKED + reason}
    calls.update(decision=decision, decided_by=user, decided_at=timezone.now(), **outcome)


def end_wait(conversation: Conversation, ending: Ending) -> None:
    """Deny what waits in a conversation that the caller has locked, and end its run."""
    if run := conversation.runs.filter(state=Run.State.WAITING).first():
        store_decision(waiting_calls(conversation), ToolCall.Decision.DENIED, conversation.owner)
        settle(run, ending)

"""The right to run an evaluation, which one task in one process has at a time."""

import time
from collections import defaultdict
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from chat.agent.notices import Notice
from chat.models import Conversation, Evaluation, ModelCall, Result
from chat.models.model_call import Cost
from chat.models.run import LEASE
from chat.runs.deletion import delete_conversations
from chat.runs.refusals import Refused

PENDING = Result.Outcome.PENDING
STORED = ("digest", "outcome", "reasons", "cost", "is_cost_whole", "duration_ms", "ended_at")


class Running(Refused):
    status = 409

    def __init__(self) -> None:
        super().__init__(Notice("evaluation_is_running"))


class Lease:
    """Each method queries, and all that it writes depends on the lease."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._holder = evaluation, uuid4().hex
        self._row = Evaluation.objects.filter(pk=evaluation.pk, holder=self._holder)
        self._pending = Result.objects.filter(evaluation=evaluation, outcome=PENDING)
        self._began = time.monotonic()

    def take(self) -> None:
        row = Evaluation.objects.filter(pk=self._evaluation.pk)
        values = {"holder": self._holder, "lease_expires_at": Now() + LEASE}
        if not row.idle().update(stop_requested=False, **values):
            raise Running if row.exists() else Refused(Notice("evaluation_deleted"))
        self._evaluation.refresh_from_db(from_queryset=row.select_related("owner"))
        self._began = time.monotonic() - self._evaluation.duration.total_seconds()

    def pending(self) -> list[Result]:
        """What is left to ask. Of errors and attempts that were cut short, only the cost stays."""
        if (errors := self._evaluation.results.filter(outcome=Result.Outcome.ERROR)).exists():
            self._reopen(errors)
        left = Conversation.objects.filter(result__in=self._pending)
        if left.exists():
            self._discard(left)
        return list(self._pending.all())

    def renew(self) -> bool:
        """Whether to go on."""
        wanted = self._row.filter(stop_requested=False)
        return bool(wanted.update(lease_expires_at=Now() + LEASE, duration=self._duration()))

    def store(self, result: Result) -> bool:
        """False if the lease is lost, or the result was deleted with its rating."""
        result.ended_at = timezone.now()
        if not Conversation.objects.filter(pk=result.conversation_id).exists():
            result.conversation = None
            delete_conversations(result.conversations.all())  # a history that was asked nothing
        row = self._pending.filter(pk=result.pk, evaluation__holder=self._holder)
        values = {name: getattr(result, name) for name in STORED}
        return bool(row.update(conversation=result.conversation_id, **values))

    def release(self) -> None:
        evaluation = self._evaluation
        values: dict[str, Any] = {"holder": "", "lease_expires_at": None}
        if not evaluation.ended_at:
            values["duration"] = self._duration()
            values["ended_at"] = None if self._pending.exists() else timezone.now()
        if self._row.update(stop_requested=False, **values):
            vars(evaluation).update(values)

    def _duration(self) -> timedelta:
        return timedelta(seconds=time.monotonic() - self._began)

    @transaction.atomic
    def _reopen(self, errors: QuerySet[Result]) -> None:
        if self._row.update(ended_at=None):
            self._evaluation.ended_at = None
            delete_conversations(Conversation.objects.filter(result__in=errors))
            cleared = dict.fromkeys(["conversation", "duration_ms", "ended_at"])
            errors.update(outcome=PENDING, reasons=[], **cleared)

    @transaction.atomic
    def _discard(self, conversations: QuerySet[Conversation]) -> None:
        results = dict(conversations.values_list("pk", "result"))
        delete_conversations(conversations)  # this ends their open calls, which gives those a cost
        calls = defaultdict(list)
        for call in ModelCall.objects.filter(conversation__in=results):
            calls[results[call.conversation_id]].append(call)
        for result in self._pending.filter(pk__in=calls):
            result.add_cost(Cost.of(calls[result.pk]))
            result.save(update_fields=["cost", "is_cost_whole"])


def request_stop(evaluation: Evaluation) -> None:
    """Whichever process runs it stops within a second. Its finished cases stay."""
    Evaluation.objects.running().filter(pk=evaluation.pk).update(stop_requested=True)

"""The limits on one user: runs at once, runs in a minute and dollars in a day."""

import math
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.db.models import F, Func, OuterRef, Subquery
from django.utils import timezone

from chat.agent.notices import Notice
from chat.conf import limits
from chat.models import Conversation, LedgerEntry, Quota, Run
from chat.models.ledger import during, spending_day
from chat.models.quota import MINUTE

LOOK_AGAIN_SECONDS = 5  # nobody knows when a run will end

Day = tuple[datetime, datetime]


@dataclass(frozen=True, slots=True)
class Excess:
    why: str
    seconds: int


def count_run(user_id: Any) -> Excess | None:
    """Count a run that this transaction has set running. On an excess, roll it back.

    Call this after locking the run and its conversation, or two starts can deadlock.
    """
    day = spending_day() if limits.daily_dollars() else None
    quota = next(iter(_with_use(day).filter(pk=user_id)), None)
    if quota is None or not Quota.objects.count_run(quota):
        Quota.objects.begin(user_id)
        Quota.objects.select_for_update().get(pk=user_id)
        # A statement of its own, to see the runs of those who held the lock before.
        Quota.objects.count_run(quota := _with_use(day).get(pk=user_id), is_locked=True)
    if day and (excess := _overspent(quota.spent, day)):
        return excess
    if quota.runs > (limit := limits.runs_per_minute()):
        seconds = _seconds_until(quota.minute_began_at + MINUTE)
        return Excess(Notice("runs_per_minute_limit", limit=limit, seconds=seconds), seconds)
    if quota.running > (limit := limits.live_runs()):
        return Excess(Notice("live_runs_limit", limit=limit), LOOK_AGAIN_SECONDS)
    return None


def overspent(user_id: Any) -> Excess | None:
    if limits.daily_dollars() is None:
        return None
    return _overspent(LedgerEntry.objects.spent_today(user_id), spending_day())


@lru_cache(maxsize=2)
def _with_use(day: Day | None) -> Any:
    """Quotas with their users' live runs, and what they spent on `day`.

    Building this query costs more than running it.
    """
    running = Run.objects.leased().filter(conversation__owner=OuterRef("pk"))
    running = running.exclude(conversation__kind=Conversation.Kind.EVALUATION)
    count = running.order_by().values(count=Func(F("pk"), function="COUNT"))
    quotas = Quota.objects.annotate(running=Subquery(count))
    if day is None:
        return quotas
    entries = LedgerEntry.objects.filter(during(*day), user=OuterRef("pk"))
    return quotas.annotate(spent=Subquery(entries.values(sum=Func(F("cost"), function="SUM"))))


def _overspent(spent: Decimal | None, day: Day) -> Excess | None:
    limit = limits.daily_dollars()
    if limit is None or (spent or 0) < limit:
        return None
    return Excess(Notice("daily_limit", limit=f"{limit:f}"), _seconds_until(day[1]))


def _seconds_until(moment: datetime) -> int:
    return max(1, math.ceil((moment - timezone.now()).total_seconds()))

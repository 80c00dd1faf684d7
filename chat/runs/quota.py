"""The limits on one user: runs at once, runs in a minute and dollars in a day."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Any

from django.db.models import F, Func, OuterRef, Subquery
from django.db.models.functions import Now

from chat.agent.notices import Notice
from chat.conf import limits
from chat.models import Quota, Run
from chat.models.fields import with_zone
from chat.models.quota import MINUTE, today

LOOK_AGAIN_SECONDS = 5  # nobody knows when a run will end


@dataclass(frozen=True, slots=True)
class Excess:
    why: str
    seconds: int


def count_run(user_id: Any) -> Excess | None:
    """Count a run that this transaction has set running. On an excess, roll it back.

    Call this after locking the run and its conversation, as a charge is, or the two can deadlock.
    """
    quota = next(iter(_with_running().filter(pk=user_id)), None)
    if quota is None or not Quota.objects.count_run(quota):
        Quota.objects.begin(user_id)
        Quota.objects.select_for_update().get(pk=user_id)
        # A statement of its own, to see the runs of those who held the lock before.
        Quota.objects.count_run(quota := _with_running().get(pk=user_id), is_locked=True)
    if excess := _overspent(quota):
        return excess
    if quota.runs > (limit := limits.runs_per_minute()):
        seconds = _seconds_until(quota.minute_began_at + MINUTE)
        return Excess(Notice("runs_per_minute_limit", limit=limit, seconds=seconds), seconds)
    if quota.running > (limit := limits.live_runs()):
        return Excess(Notice("live_runs_limit", limit=limit), LOOK_AGAIN_SECONDS)
    return None


@cache
def _with_running() -> Any:
    """Quotas with their users' live runs. Building this query costs more than running it."""
    running = Run.objects.filter(
        state=Run.State.RUNNING, lease_expires_at__gte=Now(), conversation__owner=OuterRef("pk")
    )
    count = running.order_by().values(count=Func(F("pk"), function="COUNT"))
    return Quota.objects.annotate(running=Subquery(count))


def overspent(user_id: Any) -> Excess | None:
    quota = Quota.objects.filter(pk=user_id).first()
    return _overspent(quota) if quota else None


def _overspent(quota: Quota) -> Excess | None:
    limit, day = limits.daily_dollars(), today()
    if limit is None or quota.day != day or quota.dollars < limit:
        return None
    midnight = datetime.combine(day + timedelta(days=1), time(), UTC)
    return Excess(Notice("daily_limit", limit=f"{limit:f}"), _seconds_until(midnight))


def _seconds_until(moment: datetime) -> int:
    return max(1, math.ceil((with_zone(moment) - datetime.now(UTC)).total_seconds()))

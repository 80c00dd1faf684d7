"""What a user has lately started and spent. It outlives the conversations that it counts."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Case, F, Value, When
from django.utils import timezone

MINUTE = timedelta(minutes=1)


def today() -> date:
    return datetime.now(UTC).date()


class QuotaQuerySet(models.QuerySet["Quota"]):
    def count_run(self, seen: "Quota", is_locked: bool = False) -> bool:
        """Count one more in `seen` and in its row, unless another start has been counted since.

        The row stays locked until the transaction ends, so a user's starts take turns.
        """
        as_seen = {} if is_locked else {"runs": seen.runs, "minute_began_at": seen.minute_began_at}
        if seen.minute_began_at <= (now := timezone.now()) - MINUTE:
            seen.runs, seen.minute_began_at = 0, now
        seen.runs += 1
        row = self.filter(pk=seen.pk, **as_seen)
        return bool(row.update(runs=seen.runs, minute_began_at=seen.minute_began_at))

    def begin(self, user_id: Any) -> None:
        self.bulk_create([self.model(user_id=user_id)], ignore_conflicts=True)

    def charge(self, user_id: Any, dollars: Decimal) -> None:
        day = today()
        total = Case(When(day=day, then=F("dollars") + dollars), default=Value(dollars))
        while not self.filter(pk=user_id).update(dollars=total, day=day):
            self.begin(user_id)


class Quota(models.Model):
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="chat_quota"
    )
    minute_began_at = models.DateTimeField(default=timezone.now)
    runs = models.PositiveIntegerField(default=0, help_text="Started in that minute.")
    day = models.DateField(null=True, blank=True, help_text="In UTC.")
    dollars = models.DecimalField(
        max_digits=20, decimal_places=10, default=0, help_text="Spent on that day."
    )

    objects = QuotaQuerySet.as_manager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"quota of user {self.pk}"

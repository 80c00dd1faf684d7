"""The right to work on a row, which one process has for as long as it shows life.

The row's model has the columns `holder` and `held_at`.
"""

from datetime import timedelta
from typing import Any, TypeVar
from uuid import uuid4

from django.db.models import QuerySet
from django.utils import timezone

from chat.models.clock import near_now

Rows = TypeVar("Rows", bound=QuerySet[Any])

LEASE = timedelta(seconds=10)
RENEW_SECONDS = 2


def unheld(rows: Rows) -> Rows:
    return rows.exclude(near_now("held_at", LEASE))


class Lease:
    """Each method makes one query, and says whether the row was this holder's to write."""

    def __init__(self, row: QuerySet[Any]) -> None:
        self._row, self._holder = row, uuid4().hex

    def take(self) -> bool:
        return bool(unheld(self._row).update(holder=self._holder, held_at=timezone.now()))

    def renew(self) -> bool:
        return self._update(held_at=timezone.now())

    def release(self, **values: Any) -> bool:
        return self._update(holder="", held_at=None, **values)

    def _update(self, **values: Any) -> bool:
        return bool(self._row.filter(holder=self._holder).update(**values))

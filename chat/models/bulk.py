"""Bulk work that holds nobody up: rows in small batches, each written in a short transaction."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Length

T = TypeVar("T")

MAX_ROWS = 500
MAX_BYTES = 2**20
# SQLite has no queue: a writer that waits looks again only every 100 ms.
WRITE_SECONDS, PAUSE_SECONDS = 0.1, 0.11


def batches(sized: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    """A row of more than `MAX_BYTES` is a batch by itself."""
    batch: list[T] = []
    total = 0
    for row, size in sized:
        if batch and (len(batch) == MAX_ROWS or total + size > MAX_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(row)
        total += size
    if batch:
        yield batch


def sizes(rows: QuerySet[Any]) -> QuerySet[Any, tuple[Any, int]]:
    """The primary key of each, and roughly how much it holds."""
    lengths = (
        Coalesce(Length(field.name), 0)
        for field in rows.model._meta.concrete_fields
        if field.get_internal_type() in ("BinaryField", "TextField")
    )
    size: Any = Value(0)
    return rows.values_list("pk", sum(lengths, size))


def in_batches(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """The rows that match now, newest first, so that a message goes before its parent."""
    for batch in batches(sizes(rows.order_by("-pk"))):
        yield rows.model._base_manager.filter(pk__in=batch).only("pk")


def link(field: Any, links: Iterable[tuple[int, int]]) -> None:
    """Set a foreign key, given (target, row) pairs. `bulk_update` takes many times as long."""
    update = f'UPDATE "{field.model._meta.db_table}" SET "{field.column}" = %s WHERE id = %s'
    with connection.cursor() as cursor:
        cursor.executemany(update, list(links))


@contextmanager
def short_transaction() -> Iterator[None]:
    """For one batch. It may sleep first, so it is not for the runtime's writer thread."""
    is_shared = connection.vendor == "sqlite" and connection.settings_dict["NAME"] != ":memory:"
    if is_shared and not connection.in_atomic_block:
        with _pauses.turn(), transaction.atomic():
            yield
    else:
        with transaction.atomic():
            yield


class _Pauses:
    """All bulk work of a process pauses together, or one job would fill another's pauses."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._written_seconds = self._ended_at = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            if self._written_seconds > WRITE_SECONDS:
                time.sleep(max(self._ended_at + PAUSE_SECONDS - time.monotonic(), 0))
                self._written_seconds = 0
            began = time.monotonic()
            try:
                yield
            finally:
                self._ended_at = time.monotonic()
                self._written_seconds += self._ended_at - began


_pauses = _Pauses()
if hasattr(os, "register_at_fork"):  # the thread that held the lock does not come along
    os.register_at_fork(after_in_child=_pauses.reset)

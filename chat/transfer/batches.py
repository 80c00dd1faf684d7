"""Divides rows into batches that take little memory, and little time to write."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Length

T = TypeVar("T")

MAX_ROWS = 500
MAX_BYTES = 2**20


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

"""Reads and writes a row's `data` in pieces. The ORM would hold it three to five times over."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from django.db import connection
from django.db.models import BinaryField, Func
from django.db.models.functions import Substr

# Each read makes PostgreSQL unpack the value from its start, so fewer are much quicker.
READ_BYTES = 2**22


def read(model: Any, pk: int, size: int) -> Iterator[bytes]:
    for offset in range(0, size, READ_BYTES):
        if connection.vendor == "sqlite":  # whose `substr` loads the whole value
            with _open(model, pk, readonly=True) as blob:
                piece = blob[offset : offset + READ_BYTES]
        else:
            part = Substr("data", offset + 1, READ_BYTES, output_field=BinaryField())
            piece = model.objects.values_list(part, flat=True).get(pk=pk)
        yield bytes(piece)


def insert(
    instance: Any,
    size: int,
    pieces: Iterable[bytes],
    atomic: Callable[[], AbstractContextManager[None]],
) -> None:
    """Store a new row with these pieces as its `data`, in transactions that `atomic` makes."""
    if connection.vendor == "sqlite":
        instance.data = Func(size, function="zeroblob", output_field=BinaryField())
        with atomic():
            instance.save(force_insert=True)
        with atomic(), _open(type(instance), instance.pk, readonly=False) as blob:
            for piece in pieces:
                blob.write(piece)
        return
    with atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT lo_create(0)")
        [draft], offset = cursor.fetchone(), 0
        for piece in pieces:
            cursor.execute("SELECT lo_put(%s, %s, %s)", [draft, offset, piece])
            offset += len(piece)
        instance.data = Func(draft, function="lo_get", output_field=BinaryField())
        instance.save(force_insert=True)
        cursor.execute("SELECT lo_unlink(%s)", [draft])


def _open(model: Any, pk: int, *, readonly: bool) -> Any:
    return connection.connection.blobopen(model._meta.db_table, "data", pk, readonly=readonly)

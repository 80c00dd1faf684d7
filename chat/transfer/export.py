"""Writes conversations, with their recordings, as JSON. Only a few rows are in memory at a time."""

import json
import logging
import re
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.db import connection
from django.db.models.functions import Length

from chat.models import Conversation
from chat.models.bulk import MAX_BYTES, batches, sizes
from chat.transfer.markdown import as_markdown
from chat.transfer.streaming import blobs
from chat.transfer.streaming.spool import PIECE_BYTES, no_room
from chat.transfer.tables import (
    CONVERSATION,
    FORMAT,
    RECORDINGS,
    ROWS,
    VERSION,
    Row,
    Table,
    key_of,
)
from chat.transfer.values import write_long_bytes, write_tape, write_value

logger = logging.getLogger(__name__)

# JSON lets these through, but a terminal obeys them and UTF-8 cannot hold the surrogates.
_UNSAFE = re.compile("[\x7f-\x9f\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False).encode

# For each model, the id that a row has in the file by its primary key.
Ids = Mapping[Any, Mapping[Any, int]]


def write_export(
    conversations: Iterable[Conversation], stream: IO[bytes], markdown: bool = False
) -> None:
    stream.writelines((as_markdown if markdown else as_json)(conversations))


def as_json(conversations: Iterable[Conversation]) -> Iterator[bytes]:
    """The file, in pieces. A conversation that was deleted in the meantime is left out."""
    yield f'{{"format": "{FORMAT}", "version": {VERSION}, "conversations": ['.encode()
    separator = b"\n"
    for conversation in conversations:
        # It waits on disk, so that a slow reader keeps nothing open in the database.
        with SpooledTemporaryFile(PIECE_BYTES) as draft:
            if _write(conversation.pk, separator, draft):
                draft.seek(0)
                yield from iter(partial(draft.read, PIECE_BYTES), b"")
                separator = b",\n"
    yield b"\n]}\n"


def _write(id: Any, separator: bytes, draft: IO[bytes]) -> bool:
    with _snapshot(id):
        if not (conversation := Conversation.objects.filter(pk=id).first()):
            return False
        try:
            draft.write(separator)
            for text in _conversation(conversation):
                draft.write(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())
            draft.flush()
        except OSError as error:
            raise OSError(error.errno, no_room(error).rstrip(".")) from None
    return True


@contextmanager
def _snapshot(id: Any) -> Iterator[None]:
    """Every query in the block sees the same moment, and no writer has to wait."""
    if connection.in_atomic_block:  # the caller's, whose kind cannot be changed any more
        Conversation.objects.filter(pk=id).lock()
        yield
        return
    # `atomic` would take SQLite's write lock.
    kind = "DEFERRED" if connection.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {kind}")
        try:
            yield
        finally:
            connection.rollback()


def _conversation(conversation: Conversation) -> Iterator[str]:
    sized = {
        table: dict(sizes(table.model.objects.filter(**{table.within: conversation.pk})))
        for table in ROWS
    }
    # Rows are numbered by position, so a file says the same whichever database it came from.
    ids = {table.model: {pk: n for n, pk in enumerate(sorted(sized[table]), 1)} for table in ROWS}
    key = conversation.import_key or key_of(conversation.pk)
    yield _encode(_row(CONVERSATION, conversation, ids) | {"import_key": key})[:-1]
    for table in ROWS:
        yield f',\n "{table.name}": ['
        for place, row in enumerate(_rows(table, sized[table], ids)):
            yield ",\n  " if place else "\n  "
            yield from row
        yield "]"
    yield "}"


def _rows(table: Table, sized: Mapping[Any, int], ids: Ids) -> Iterator[Iterable[str]]:
    """The text of each row, in pieces."""
    for batch in batches(sorted(sized.items())):
        found = table.model.objects.filter(pk__in=batch).order_by("pk")
        if "data" in table.exported and sized[batch[0]] > MAX_BYTES:
            yield _long_row(table, found.defer("data").annotate(size=Length("data")).get(), ids)
        elif table is RECORDINGS:
            yield from ([_encode(row)] for row in _recordings(found, ids))
        else:
            yield from ([_encode(_row(table, instance, ids))] for instance in found)


def _long_row(table: Table, instance: Any, ids: Ids) -> Iterator[str]:
    yield _encode(_row(table, instance, ids, but="data"))[:-1] + ', "data": '
    yield from write_long_bytes(partial(blobs.read, table.model, instance.pk, instance.size))
    yield "}"


def _recordings(recordings: Iterable[Any], ids: Ids) -> Iterator[Row]:
    for recording in recordings:
        try:
            response = write_tape(recording.tape())
        except (zlib.error, struct.error, ValueError):
            # One bad row must not stand in the way of saving all the rest.
            logger.warning("The %s is damaged and is left out. Its messages are not.", recording)
        else:
            yield _row(RECORDINGS, recording, ids, but="response") | {"response": response}


def _row(table: Table, instance: Any, ids: Ids, but: str = "") -> Row:
    row = {}
    for field in table.fields:
        if field.name != but:
            value = getattr(instance, field.attname)
            target = field.related_model or (field.primary_key and table.model)
            is_id = target in ids and value is not None
            row[field.name] = ids[target][value] if is_id else write_value(value)
    return row

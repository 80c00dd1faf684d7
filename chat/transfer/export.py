"""Writes conversations, with their recordings, as JSON. Only a few rows are in memory at a time."""

import json
import logging
import re
import struct
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from uuid import uuid5

from django.db import connection
from django.db.models.functions import Length

from chat.models import Attachment, Conversation, Folder, Message, Run
from chat.models.bulk import MAX_BYTES, batches, sizes
from chat.transfer.markdown import as_markdown
from chat.transfer.streaming import blobs
from chat.transfer.streaming.spool import PIECE_BYTES, no_room
from chat.transfer.tables import (
    ATTACHMENTS,
    CONVERSATION,
    FORMAT,
    MESSAGES,
    RECORDINGS,
    ROWS,
    TOOL_CALLS,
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
_OPENING = f'{{"format": "{FORMAT}", "version": {VERSION}, "conversations": ['.encode()

# For each model, the id that a row has in the file by its primary key.
Ids = Mapping[Any, Mapping[Any, int | None]]
# For each table, how much each row to write holds, by its primary key.
Sizes = Mapping[Table, Mapping[Any, int]]


def write_export(
    conversations: Iterable[Conversation],
    stream: IO[bytes],
    markdown: bool = False,
    folders: Collection[str] = (),
) -> None:
    stream.writelines(as_markdown(conversations) if markdown else as_json(conversations, folders))


def as_json(
    conversations: Iterable[Conversation], folders: Collection[str] = ()
) -> Iterator[bytes]:
    """The file, in pieces. A conversation that was deleted in the meantime is left out."""
    yield _OPENING
    separator = b"\n"
    for conversation in conversations:
        # It waits on disk, so that a slow reader keeps nothing open in the database.
        with SpooledTemporaryFile(PIECE_BYTES) as draft:
            if _write(conversation.pk, separator, draft):
                draft.seek(0)
                yield from iter(partial(draft.read, PIECE_BYTES), b"")
                separator = b",\n"
    yield _ending(folders)


def branch_as_json(leaf: Message) -> Iterator[bytes]:
    """A file with the messages up to this one, their tool calls and their files.

    It has no title, settings, runs or recordings, as those hold more than the branch does.
    """
    path = leaf.conversation.tree().path(leaf.pk)
    digests = {label.digest for message in path for label in message.all_labels}
    files = Attachment.objects.filter(conversation=leaf.conversation_id, digest__in=digests)
    sized: dict[Table, dict[Any, int]] = {table: {} for table in ROWS}
    sized[MESSAGES] = {message.pk: len(message.content) for message in path}
    sized[TOOL_CALLS] = {c.pk: len(c.result) for each in path for c in each.tool_call_list}
    sized[ATTACHMENTS] = dict(sizes(files))
    bare = Conversation(
        id=uuid5(leaf.conversation_id, str(leaf.pk)),
        system_prompt="",
        leaf=leaf,
        created_at=path[0].created_at,
        updated_at=leaf.created_at,
    )
    ids = _numbered(sized) | {Run: dict.fromkeys(message.run_id for message in path)}
    yield _OPENING + b"\n"
    yield from map(_safe, _document(bare, sized, ids))
    yield _ending()


def _ending(folders: Collection[str] = ()) -> bytes:
    return _safe(f'\n], "folders": {_encode(list(folders))}}}\n' if folders else "\n]}\n")


def _write(id: Any, separator: bytes, draft: IO[bytes]) -> bool:
    with _snapshot(id):
        if not (conversation := Conversation.objects.filter(pk=id).first()):
            return False
        try:
            draft.write(separator)
            for text in _conversation(conversation):
                draft.write(_safe(text))
            draft.flush()
        except OSError as error:
            raise OSError(error.errno, no_room(error).rstrip(".")) from None
    return True


def _safe(text: str) -> bytes:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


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
    return _document(conversation, sized, _numbered(sized))


def _numbered(sized: Sizes) -> dict[Any, Mapping[Any, int | None]]:
    """By position, so that a file says the same whichever database it came from."""
    return {table.model: {pk: n for n, pk in enumerate(sorted(sized[table]), 1)} for table in ROWS}


def _document(conversation: Conversation, sized: Sizes, ids: Ids) -> Iterator[str]:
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
        if field.related_model is Folder:
            row[field.name] = instance.folder and instance.folder.name
        elif field.name != but:
            value = getattr(instance, field.attname)
            target = field.related_model or (field.primary_key and table.model)
            is_id = target in ids and value is not None
            row[field.name] = ids[target][value] if is_id else write_value(value)
    return row

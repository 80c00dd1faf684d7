"""Reads the files that `export.py` writes. Files, requests and responses wait in a spool."""

import math
import reprlib
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import ijson
import pydantic
from django.core.exceptions import ValidationError

from chat.models import Conversation
from chat.models.folder import MAX_FOLDERS
from chat.transfer.checks import check
from chat.transfer.errors import BadFile
from chat.transfer.streaming.source import MAX_VALUE_BYTES, Source, too_large
from chat.transfer.streaming.spool import Spool, Spooled
from chat.transfer.tables import CONVERSATION, ROWS, VERSION, Chat, Folders, Row, Table, key_of
from chat.transfer.values import reader

_TABLES = {table.name: table for table in ROWS}
# The fields, of attachments, request parts and recordings, that make a conversation large.
_BULKY = {"text", "data", "response"}
_ENDS = ("end_map", "end_array")


def documents(source: Source) -> Iterator[Any]:
    """Each conversation, for `read`, and the `Folders` if the file lists them."""
    header = source.members(["version", "conversations"])
    version = header.get("version")
    if type(version) is int and version > VERSION:
        raise BadFile(
            f"a newer agentsite wrote it (format {reprlib.repr(version)}; this one reads "
            f"{VERSION}). Upgrade to read it."
        )
    if type(version) is not int or version < 1:
        raise BadFile("its 'version' should be a whole number from 1.")
    if header.get("conversations") is not list:
        raise BadFile("its 'conversations' should be a list.")
    # Whatever we exported must come back, however large. A zip can hide its size, though.
    return _Parser(source, MAX_VALUE_BYTES if source.name else math.inf).conversations()


def read(document: Any) -> Chat:
    if not isinstance(document, dict):
        raise BadFile("each of its conversations should be an object.")
    lists = {table: document.pop(table.name, []) for table in ROWS}
    conversation = _row(CONVERSATION, document, "a conversation")
    for table, rows in lists.items():
        if not isinstance(rows, list):
            fault = rows if isinstance(rows, BadFile) else f"{table.name} should be a list."
            raise BadFile(f"conversation {conversation['id']}, {fault}")
    check(chat := Chat({CONVERSATION: [conversation], **lists}, key_of(conversation["id"])))
    return chat


class _Parser:
    """Checks each row as it arrives. A list with a bad row becomes the `BadFile` for that row."""

    def __init__(self, source: Source, limit: float) -> None:
        self._source, self._limit = source, limit
        self._events = source.events(self._keep, limit)
        self._spool = Spool()
        self._long: dict[str, Spooled] = {}
        self._held = 0  # roughly the bytes of this conversation that are in memory

    def conversations(self) -> Iterator[Any]:
        next(self._events)
        for name in self._names():
            event, value = next(self._events)
            if name != "conversations" or event != "start_array":
                value = self._value(event, value)
                if name == "folders":
                    yield _folders(value)
                continue
            for event, value in self._items():
                self._source.value_ended()
                self._spool, self._held = Spool(), 0
                yield self._conversation() if event == "start_map" else self._value(event, value)
        next(self._events, None)  # whatever follows is a fault

    def _conversation(self) -> dict[str, Any]:
        document = {}
        for name in self._names():
            event, value = next(self._events)
            is_rows = name in _TABLES and event == "start_array"
            document[name] = self._rows(_TABLES[name]) if is_rows else self._value(event, value)
        return document

    def _rows(self, table: Table) -> list[Row] | BadFile:
        rows, fault = [], None
        for number, (event, value) in enumerate(self._items(), 1):
            self._source.value_ended()
            values = self._fields() if event == "start_map" else self._value(event, value)
            try:
                row = _row(table, values, f"{table.name} {number}")
            except BadFile as error:
                fault = fault or error
            else:
                rows.append(row | {name: self._spooled(row[name]) for name in row.keys() & _BULKY})
        return fault or rows

    def _fields(self) -> Row:
        values = {}
        for name in self._names():
            held = self._held
            values[name] = self._value(*next(self._events), loads=name != "data")
            if name in _BULKY:  # it is about to be spooled
                self._held = held
        return values

    def _value(self, event: str, value: Any, loads: bool = True) -> Any:
        """The value that begins with this event. With `loads`, its long strings are read back."""
        builder, depth = ijson.ObjectBuilder(), 0
        while True:
            if event == "string" and value in self._long:
                value = self._long.pop(value)
                if loads:
                    self._hold(len(value))
                    value = bytes(value).decode()
            else:
                self._hold(len(value) + 3 if isinstance(value, str) else 3)
            builder.event(event, value)
            depth += event.startswith("start") - (event in _ENDS)
            if not depth:
                return builder.value
            event, value = next(self._events)

    def _names(self) -> Iterator[str]:
        """The keys of the object that has begun. The caller reads the value of each."""
        while (token := next(self._events))[0] != "end_map":
            self._hold(len(token[1]))
            yield token[1]

    def _items(self) -> Iterator[tuple[str, Any]]:
        """The first event of each item of the array that has begun. The caller reads the rest."""
        while (token := next(self._events))[0] != "end_array":
            yield token

    def _hold(self, size: int) -> None:
        self._held += size
        if self._held > self._limit:
            raise too_large(self._limit)

    def _keep(self, pieces: Iterator[bytes]) -> str:
        self._long[mark := uuid4().hex] = self._spool.keep(pieces)
        return mark

    def _spooled(self, value: str | bytes | Spooled) -> Spooled:
        if isinstance(value, Spooled):
            return value
        return self._spool.keep([value.encode() if isinstance(value, str) else value])


def _folders(names: Any) -> Folders:
    if not isinstance(names, list) or None in names or len(names) > MAX_FOLDERS:
        raise BadFile(f"its 'folders' should be a list of up to {MAX_FOLDERS:,} names.")
    field = Conversation._meta.get_field("folder")
    return Folders([_value(field, name, f"folders {n}") for n, name in enumerate(names, 1)])


def _row(table: Table, values: Any, where: str) -> Row:
    if not isinstance(values, dict):
        raise BadFile(f"{where} should be an object.")
    if unknown := values.keys() - table.exported:
        raise BadFile(
            f"{where} has the unknown field {reprlib.repr(min(unknown))}. "
            "If a newer agentsite wrote the file, upgrade."
        )
    row = {}
    for field in table.fields:
        if field.name in values:
            row[field.name] = _value(field, values[field.name], f"{where}, {field.name!r}")
        elif field.primary_key or not (field.has_default() or field.blank):
            raise BadFile(f"{where} has no {field.name!r}.")
    return row


def _value(field: Any, value: Any, where: str) -> Any:
    try:
        return reader(field)(value)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        inner = "".join(f" {reprlib.repr(key)}" for key in first["loc"] if isinstance(key, str))
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise BadFile(f"{where}{inner}: {reason}.") from None
    except ValidationError as error:
        raise BadFile(f"{where}: {error.messages[0]}") from None
